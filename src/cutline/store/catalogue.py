"""What search knows of each folder's files. Paths are stored as the system's bytes."""

import os
import secrets
import time
from collections.abc import Container, Iterable
from typing import NamedTuple

from cutline.store.cache import Database

# How long a vanished picture's vector and words stay: it may have moved, or its disk be unplugged.
GRACE_S = 30 * 24 * 3600
UNSURE = b""  # in place of a stamp, so that the file is looked at again


class Entry(NamedTuple):
    name: bytes
    stamp: bytes  # of the picture's file
    text_stamp: bytes  # of all else that `terms` came from
    digest: bytes | None  # of its pixels; None, like `vector`, if they cannot be read
    terms: str
    vector: bytes | None  # float16


class Catalogue:
    """A folder's signature says that its entries are of that state of it, or marked `UNSURE`."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._claim = secrets.token_bytes(16)  # stands for the signature while we change a folder

    def read(self, folder: str) -> tuple[bytes | None, list[Entry]]:
        """The folder's signature and entries."""
        key = os.fsencode(folder)
        with self._db.transaction(writes=False):
            signed = self._db.run("SELECT signature FROM folders WHERE path = ?", key)
            rows = self._db.run(f"SELECT {_COLUMNS} FROM files WHERE folder = ? ORDER BY name", key)
        return signed[0][0] if signed else None, list(map(Entry._make, rows))

    def begin(self, folder: str) -> None:
        self._db.run("REPLACE INTO folders VALUES (?, ?)", os.fsencode(folder), self._claim)

    def put(self, folder: str, entries: Iterable[Entry], gone: Iterable[bytes] = ()) -> None:
        key, run = os.fsencode(folder), self._db.run
        with self._db.transaction():
            run("INSERT OR IGNORE INTO folders VALUES (?, NULL)", key)
            run(
                "UPDATE folders SET signature = NULL WHERE path = ? AND signature != ?",
                key,
                self._claim,
            )
            for name in gone:
                self._delete("folder = ? AND name = ?", key, name)
            for entry in entries:
                self._delete("folder = ? AND name = ?", key, entry.name)
                run("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", key, *entry)
                run("DELETE FROM orphans WHERE digest = ?", entry.digest)

    def sign(self, folder: str, signature: bytes) -> None:
        """Unless another process has changed the folder's entries since `begin`."""
        statement = "UPDATE folders SET signature = ? WHERE path = ? AND signature = ?"
        self._db.run(statement, signature, os.fsencode(folder), self._claim)

    def prune(self, top: str, present: Container[str]) -> None:
        """Forget the vanished folders under `top`, and what has been of no file for long."""
        run, below = self._db.run, os.fsencode(top.rstrip(os.sep) + os.sep)
        for (key,) in run("SELECT path FROM folders WHERE instr(path, ?) = 1", below):
            if os.fsdecode(key) not in present and not os.path.isdir(key):  # noqa: PTH112
                with self._db.transaction():
                    self._delete("folder = ?", key)
                    run("DELETE FROM folders WHERE path = ?", key)
        expired, then = "orphans WHERE since_s < ?", time.time() - GRACE_S
        if run(f"SELECT 1 FROM {expired} LIMIT 1", then):
            with self._db.transaction():
                run(
                    f"DELETE FROM results WHERE digest IN (SELECT digest FROM {expired}) "
                    "AND NOT EXISTS (SELECT 1 FROM files WHERE files.digest = results.digest)",
                    then,
                )
                run(f"DELETE FROM {expired}", then)

    def _delete(self, where: str, *values: bytes) -> None:
        orphaned = f"SELECT digest, ? FROM files WHERE {where} AND digest IS NOT NULL"
        self._db.run(f"REPLACE INTO orphans {orphaned}", int(time.time()), *values)
        self._db.run(f"DELETE FROM files WHERE {where}", *values)


_COLUMNS = ", ".join(Entry._fields)
