"""Vectors and words, kept under a digest of the pixels that they came from.

A file's name, time and metadata play no part. So a picture that was moved or given a caption is
still known, and one that was edited or took another's place is not.
"""

import functools
import hashlib
import threading
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from PIL import Image

from cutline.encoders import Encoder
from cutline.store.cache.database import CacheError, Database

_probing = threading.Lock()


class Results:
    """Bytes by picture and maker. A failing cache costs time, and never a result."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, digest: bytes, maker: str) -> bytes | None:
        query = "SELECT value, checksum FROM results WHERE digest = ? AND maker = ?"
        with suppress(CacheError):
            for value, checksum in self._db.run(query, digest, maker):
                if isinstance(value, bytes) and checksum == _checksum(digest, maker, value):
                    return value
        return None

    def put(self, digest: bytes, maker: str, value: bytes) -> None:
        row = digest, maker, value, _checksum(digest, maker, value)
        with suppress(CacheError):
            self._db.run("REPLACE INTO results VALUES (?, ?, ?, ?)", *row)


class Vectors:
    """One encoder's vectors, bit for bit as it would make them now."""

    def __init__(self, db: Database, encoder: Encoder) -> None:
        self._results, self._encoder = Results(db), encoder
        # In a batch, a vector's last bits may depend on the other pictures.
        self._is_on = db.is_kept and encoder.batch_size == 1

    def get(self, digest: bytes) -> np.ndarray | None:
        value = self._results.get(digest, self._maker()) if self._is_on else None
        return None if value is None else np.frombuffer(value, np.float32).copy()

    def put(self, digest: bytes, vector: np.ndarray) -> None:
        if self._is_on:
            self._results.put(digest, self._maker(), vector.tobytes())

    def _maker(self) -> str:
        with _probing:
            return _fingerprint(self._encoder.name, self._encoder.encode)


@functools.lru_cache(maxsize=4)
def _fingerprint(name: str, encode: Callable[[Sequence[Image.Image]], np.ndarray]) -> str:
    """An encoder is known by its vector for one picture of noise.

    That follows its weights, precision, processor and runtime, with no list of them to keep up.
    """
    size = 331, 257
    noise = hashlib.shake_128(b"cutline").digest(3 * size[0] * size[1])
    vector = np.asarray(encode([Image.frombytes("RGB", size, noise)]))
    return hashlib.sha256(name.encode(errors="replace") + vector.tobytes()).hexdigest()[:32]


def _checksum(digest: bytes, maker: str, value: bytes) -> int:
    return zlib.crc32(digest + maker.encode() + value)
