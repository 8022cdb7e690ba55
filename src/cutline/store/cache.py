"""What was worked out about the user's pictures, kept so that nothing is encoded or read twice.

Vectors and words are kept under a digest of the pixels that they came from. A file's name, time and
metadata play no part. So a picture that was moved or given a caption is still known, and one that
was edited or took another's place is not.
"""

import functools
import getpass
import hashlib
import os
import sqlite3
import stat
import sys
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cutline.encoders import Encoder
from cutline.errors import CutlineError
from cutline.paths import cache_folder

# Raise it when the schema or the meaning of a stored value changes. It is in the file's name.
_VERSION = 1
_WAIT_S = 30  # for another process's transaction
# With a write-ahead log, a commit for each picture does not wait for the disk.
_SCHEMA = """
PRAGMA page_size = 16384; PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL;
PRAGMA mmap_size = 2000000000;
CREATE TABLE IF NOT EXISTS results (
    digest BLOB, maker TEXT, value BLOB NOT NULL, checksum INTEGER NOT NULL,
    PRIMARY KEY (digest, maker));
CREATE TABLE IF NOT EXISTS folders (path BLOB PRIMARY KEY, signature BLOB);
CREATE TABLE IF NOT EXISTS files (
    folder BLOB, name BLOB, stamp BLOB NOT NULL, text_stamp BLOB NOT NULL, digest BLOB,
    terms TEXT NOT NULL, vector BLOB, PRIMARY KEY (folder, name));
CREATE INDEX IF NOT EXISTS files_by_digest ON files (digest);
CREATE TABLE IF NOT EXISTS orphans (digest BLOB PRIMARY KEY, since_s INTEGER NOT NULL);
"""
_probing = threading.Lock()


class CacheError(CutlineError):
    """The cache cannot be read or written."""


def cache_file() -> Path | None:
    """None if the cache is switched off. Each user has a folder, as the one above may be shared."""
    chosen = os.environ.get("CUTLINE_PICTURE_CACHE")
    if chosen == "off":
        return None
    user = getpass.getuser() if sys.platform == "win32" else os.geteuid()
    return Path(chosen or cache_folder(), f"pictures-{user}", f"cache-{_VERSION}.sqlite")


class Database:
    """One connection, shared by threads in turn. If the file cannot be used, it is in memory."""

    def __init__(self) -> None:
        self.trouble: str | None = None  # why the file is not used
        self._lock = threading.RLock()
        self._file, connection = cache_file(), None
        if self._file:
            try:
                connection = _open(self._file)
            except (OSError, sqlite3.Error) as error:
                self.trouble = f"cannot use the cache in {self._file.parent}: {error}"
        self.is_kept = connection is not None
        self._connection = connection or _connect(":memory:")

    def run(self, statement: str, *values: Any) -> list[Any]:
        with self._lock, self._explained():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[None]:
        with self._lock, self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield

    def get(self, digest: bytes, maker: str) -> bytes | None:
        """A result, by picture and maker. A failing cache costs time, and never a result."""
        query = "SELECT value, checksum FROM results WHERE digest = ? AND maker = ?"
        with suppress(CacheError):
            for value, checksum in self.run(query, digest, maker):
                if isinstance(value, bytes) and checksum == _checksum(digest, maker, value):
                    return value
        return None

    def put(self, digest: bytes, maker: str, value: bytes) -> None:
        row = digest, maker, value, _checksum(digest, maker, value)
        with suppress(CacheError):
            self.run("REPLACE INTO results VALUES (?, ?, ?, ?)", *row)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise CacheError(
                f"cannot use the cache {self._file}: {error}; "
                "to start it afresh, run: cutline cache --clear"
            ) from error


def clear_cache() -> None:
    """Erase every cached vector, path, caption and word. Models and compiled graphs stay."""
    file = cache_file()
    if file is None or not file.parent.exists():
        return
    _make_private(file.parent)
    log = file.with_name(f"{file.name}-wal")
    if log.exists():  # a running server must lose the contents too, so they are erased in place
        with (
            suppress(sqlite3.DatabaseError),  # a damaged file is only removed
            closing(_connect(":memory:")) as empty,
            closing(sqlite3.connect(file, _WAIT_S)) as full,
        ):
            empty.backup(full)
            full.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            full.close()
            if log.exists():  # it is still open elsewhere
                return
    _remove(file.parent, "cache-*.sqlite")


def _open(file: Path) -> sqlite3.Connection:
    _make_private(file.parent)
    try:
        return _connect(_created(file))
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise
    _remove(file.parent, file.name)
    return _connect(_created(file))


def _created(file: Path) -> Path:
    """SQLite gives its log the file's mode. Closing a file would drop this process's locks."""
    with suppress(FileExistsError):
        file.touch(0o600, exist_ok=False)
    return file


def _connect(file: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(file, _WAIT_S, isolation_level=None, check_same_thread=False)
    try:
        connection.executescript(_SCHEMA)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _make_private(folder: Path) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if sys.platform == "win32":  # the user's profile is private already
        return
    status = folder.lstat()
    if status.st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode):
        raise PermissionError(f"{folder.name} is a link, or belongs to another user")
    if status.st_mode & 0o077:
        folder.chmod(0o700)
        if folder.stat().st_mode & 0o077:
            raise PermissionError("its disk cannot keep it from other users")


def _remove(folder: Path, pattern: str) -> None:
    for file in folder.glob(f"{pattern}*"):  # with its log
        file.unlink(missing_ok=True)


class Vectors:
    """One encoder's vectors, bit for bit as it would make them now."""

    def __init__(self, db: Database, encoder: Encoder) -> None:
        self._db, self._encoder = db, encoder
        # In a batch, a vector's last bits may depend on the other pictures.
        self._is_on = db.is_kept and encoder.batch_size == 1

    def get(self, digest: bytes) -> np.ndarray | None:
        value = self._db.get(digest, self._maker()) if self._is_on else None
        return None if value is None else np.frombuffer(value, np.float32).copy()

    def put(self, digest: bytes, vector: np.ndarray) -> None:
        if self._is_on:
            self._db.put(digest, self._maker(), vector.tobytes())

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
