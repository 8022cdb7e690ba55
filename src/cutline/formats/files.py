"""Text in, and whole files out."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cutline.errors import FormatError
from cutline.formats.encoding import to_text

MAX_TEXT_BYTES = 1024**3
MAX_SIDECAR_BYTES = 16 * 1024**2  # develop settings with masks run to megabytes
MAX_CAPTION_CHARS = 20_000


def read_bytes(path: Path, limit: int) -> bytes:
    if (size := path.stat().st_size) > limit:
        raise FormatError(f"{size:,} bytes is over the limit of {limit >> 20:,} MiB for this file")
    return path.read_bytes()


def decode(data: bytes, encoding: str | None = None) -> str:
    """For a field or a message, where a doubtful reading is better than none."""
    try:
        return to_text(data, encoding)
    except FormatError:
        return data.decode("cp1252", "replace")


def read_text(path: Path, encoding: str | None = None, limit: int = MAX_TEXT_BYTES) -> str:
    return to_text(read_bytes(path, limit), encoding)


def lines(text: str) -> Iterator[str]:
    """With their ends. Unlike `str.splitlines`, lazy, and U+2028 ends nothing."""
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def one_line(text: str) -> str:
    """Line breaks, and what XML or UTF-8 cannot hold, as single spaces; the rest unchanged."""
    return re.sub(r"[\x00-\x20\x7f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]+", " ", text).strip()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden name to write to, which takes the place of `path` only if the block succeeds."""
    path = Path(os.path.realpath(path))  # write through a link, and keep it
    partial = path.with_name(f".cutline-{secrets.token_hex(6)}.part")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def cause(error: Exception) -> str:
    """For a message that names the file already."""
    return getattr(error, "strerror", None) or str(error)
