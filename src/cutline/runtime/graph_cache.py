"""Compiled graphs on disk. OpenVINO would run one with damaged weights, so each has a checksum."""

import contextlib
import mmap
import os
from pathlib import Path

import numpy as np
import xxhash

from cutline.formats.files import replacing

_CHECKSUM_BYTES = 8
# Linux caches a file in folios as large as its writes or its read-ahead, and maps a folio whole.
# The biases that each call reads lie between the matrices, so large folios keep 250 MB resident.
_WRITE_BYTES = 1 << 16
_CHUNK_BYTES = 1 << 20


def keep(path: Path, blob: memoryview) -> None:
    with contextlib.suppress(OSError):  # a read-only or full disk costs the next run a few seconds
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial, partial.open("wb") as file:
            file.writelines(
                blob[at : at + _WRITE_BYTES] for at in range(0, len(blob), _WRITE_BYTES)
            )
            file.write(xxhash.xxh3_64_digest(blob))


def intact(path: Path) -> np.ndarray | None:
    """The graph, mapped; None if it is absent or damaged."""
    try:
        with path.open("rb") as file:
            if hasattr(os, "posix_fadvise"):
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)  # no read-ahead
            kept = np.memmap(file, np.uint8, "c")
            blob, checksum = kept[:-_CHECKSUM_BYTES], xxhash.xxh3_64()
            file.seek(0)
            for start in range(0, len(blob), _CHUNK_BYTES):  # through the map, all would stay
                checksum.update(file.read(min(_CHUNK_BYTES, len(blob) - start)))
            return blob if len(blob) and checksum.digest() == file.read() else None
    except (OSError, ValueError):  # absent or empty
        return None


def page_out(mapped: np.ndarray) -> None:
    """Give a mapped file's pages back. Any that are needed again are read again."""
    if hasattr(mmap, "MADV_DONTNEED"):  # not on Windows
        mapped._mmap.madvise(mmap.MADV_DONTNEED)  # type: ignore[attr-defined]
