"""The SQLite file: its schema, its transactions, and its failures in plain words."""

import json
import os
import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from cutline.errors import LibraryError

FORMAT_VERSION = 2
FILE_NAME = "library.sqlite"
_APPLICATION_ID = int.from_bytes(b"Cutl")
_WAIT_S = 120  # for another process's transaction

# Rows of `examples` and `captions` are never updated, but for `stamp`, and their ids never reused,
# so "everything up to id n, less `removed`" describes any cache or fitted part.
_SCHEMA = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE examples (
    id INTEGER PRIMARY KEY AUTOINCREMENT, since INTEGER, key TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL, source TEXT NOT NULL, grouping TEXT, stamp TEXT, digest BLOB,
    pixel_hash INTEGER, vector BLOB);
CREATE INDEX examples_by_name ON examples (name);
CREATE INDEX examples_by_digest ON examples (digest) WHERE digest IS NOT NULL;
CREATE INDEX examples_with_vectors ON examples (id) WHERE vector IS NOT NULL;
CREATE TABLE thumbnails (
    example INTEGER PRIMARY KEY REFERENCES examples ON DELETE CASCADE, jpeg BLOB NOT NULL);
CREATE TABLE captions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    example INTEGER NOT NULL REFERENCES examples ON DELETE CASCADE, text TEXT NOT NULL);
CREATE INDEX captions_by_example ON captions (example);
CREATE TABLE sentences (
    caption INTEGER NOT NULL REFERENCES captions ON DELETE CASCADE, hash INTEGER NOT NULL,
    PRIMARY KEY (caption, hash)) WITHOUT ROWID;
CREATE TABLE text_vectors (hash INTEGER PRIMARY KEY, vector BLOB NOT NULL);
CREATE TABLE parts (
    name TEXT PRIMARY KEY, generation INTEGER NOT NULL, seen INTEGER NOT NULL, data BLOB NOT NULL,
    version INTEGER NOT NULL DEFAULT 1);
CREATE TABLE removed (example INTEGER PRIMARY KEY)
"""
AMONG = "IN (SELECT value FROM json_each(?))"  # takes `listed(...)`, of any length


def listed(values: Iterable[Any]) -> str:
    return json.dumps(list(values))


def storable(text: str) -> str:
    """Text that UTF-8 can hold: a file name's undecodable byte becomes U+FFFD and its hex."""
    return re.sub("[\ud800-\udfff]", lambda bad: f"\ufffd{ord(bad[0]) & 0xFF:02X}", text)


def sqlite_uri(file: PurePath) -> str:
    """`Path.as_uri` makes a Windows share's server the URI's host, which SQLite refuses."""
    path = quote(os.fsencode(file.as_posix()), safe="/:")
    return f"file://{path}" if path.startswith("/") else f"file:///{path}"


class Database:
    """One connection, shared by threads in turn.

    It uses the rollback journal: unlike the write-ahead log, that works on read-only and shared
    disks and keeps no deleted text.
    """

    def __init__(
        self, folder: Path, create_with: Mapping[str, Any] | None = None, read_only: bool = False
    ):
        """Open the library in `folder`; if there is none, start one with these rows of `meta`."""
        self.folder = folder
        self._lock = threading.RLock()
        self._file = file = folder.absolute() / FILE_NAME
        with self._explained():
            if not file.exists():
                self._check_room(bool(create_with))
                folder.mkdir(parents=True, exist_ok=True)
            self.writable = not read_only and all(
                os.access(path, os.W_OK) for path in (folder, file) if path.exists()
            )
            self._connection = sqlite3.connect(
                f"{sqlite_uri(file.resolve())}?mode={'rwc' if self.writable else 'ro'}",
                _WAIT_S,
                uri=True,
                isolation_level=None,
                check_same_thread=False,
            )
            self._opened = file.stat()
            self._connection.executescript(
                "PRAGMA trusted_schema = OFF; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
                "PRAGMA page_size = 16384; PRAGMA cache_size = -32768"
            )
        if create_with and self.writable and self._is_empty():
            self._create(create_with)
        self._check_format()

    def _check_room(self, may_create: bool) -> None:
        if not may_create:
            raise self._absent()
        if self.folder.exists() and not (
            self.folder.is_dir()
            and all(p.name.startswith((".", FILE_NAME)) for p in self.folder.iterdir())
        ):
            raise LibraryError(
                f"{self.folder} holds other files and no library; name a new or empty folder"
            )

    def _absent(self) -> LibraryError:
        return LibraryError(
            f"there is no library at {self.folder}; "
            f"make one with: cutline learn SOURCE --library {self.folder}"
        )

    def _is_empty(self) -> bool:
        return not self.one("SELECT count(*) FROM sqlite_master WHERE name NOT LIKE 'sqlite%'")

    def _create(self, meta: Mapping[str, Any]) -> None:
        with self.transaction("IMMEDIATE"):
            if self._is_empty():  # another process may have come first
                for statement in _SCHEMA.split(";"):
                    self.run(statement)
                self.run(f"PRAGMA application_id = {_APPLICATION_ID}")
                self.run(f"PRAGMA user_version = {FORMAT_VERSION}")
                for name, value in meta.items():
                    self.set(name, value)

    @property
    def format(self) -> int:
        """Read each time, as another process may migrate a library that this one only reads."""
        return int(self.one("PRAGMA user_version"))

    def _check_format(self) -> None:
        if self._is_empty():
            raise self._absent()
        if self.one("PRAGMA application_id") != _APPLICATION_ID:
            raise LibraryError(f"{self.folder / FILE_NAME} is not a Cutline library")
        if not 1 <= (found := self.format) <= FORMAT_VERSION:
            raise LibraryError(
                f"the library {self.folder} has format {found}, but this Cutline reads formats "
                f"1 to {FORMAT_VERSION}; upgrade Cutline"
            )

    def damaged(self, cause: object) -> LibraryError:
        return LibraryError(
            f"the library {self.folder} is damaged ({cause}); restore it from a copy, "
            "or learn its sources into a new one"
        )

    def replaced(self) -> LibraryError:
        return LibraryError(
            f"the library {self.folder} was deleted, moved or replaced while it was open; "
            "open it again, or restart the program that uses it"
        )

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        """Take the connection. A deleted file would go on answering it, so that is looked for."""
        with self._lock, self._explained():
            if not self._connection.in_transaction:
                try:
                    if not os.path.samestat(self._opened, self._file.stat()):
                        raise self.replaced()
                except FileNotFoundError:
                    raise self.replaced() from None
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except (sqlite3.DatabaseError, OSError) as error:
            if getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise self.damaged(error) from error
            raise LibraryError(
                f"cannot use the library {self.folder}: {error}. What was saved before is kept; "
                "mend the cause and run the command again"
            ) from error

    @contextmanager
    def transaction(self, kind: str = "DEFERRED") -> Iterator[None]:
        """Everything read inside comes from one moment. Transactions nest."""
        with self._in_use():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute(f"BEGIN {kind}")
            try:
                yield
                self._connection.commit()
            finally:
                self._connection.rollback()

    @contextmanager
    def change(self) -> Iterator[None]:
        """All of it is written or none, and readers then see a new revision."""
        self.check_writable()
        with self.transaction("IMMEDIATE"):
            self.set("revision", self.get("revision", 0) + 1)
            yield

    def check_writable(self) -> None:
        if not self.writable:
            raise LibraryError(f"the library {self.folder} is read-only; copy it, or name another")

    def run(self, sql: str, *values: Any) -> list[Any]:
        with self._in_use():
            return self._connection.execute(sql, values).fetchall()

    def run_many(self, sql: str, rows: Iterable[Any]) -> None:
        with self._in_use():
            self._connection.executemany(sql, rows)

    def one(self, sql: str, *values: Any) -> Any:
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    def get(self, name: str, default: Any = None) -> Any:
        value = self.one("SELECT value FROM meta WHERE name = ?", name)
        return default if value is None else json.loads(value)

    def set(self, name: str, value: Any) -> None:
        self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", name, json.dumps(value))

    def discard_if_empty(self) -> None:
        """Close and delete a library with no example. Another writer in it gets an error."""
        with self.transaction("IMMEDIATE"):
            if self.one("SELECT 1 FROM examples LIMIT 1"):
                return
            for table in re.findall(r"CREATE TABLE (\w+)", _SCHEMA)[::-1]:
                self.run(f"DROP TABLE {table}")
        self.close()
        with suppress(OSError):
            (self.folder / FILE_NAME).unlink()
            self.folder.rmdir()

    def copy_to(self, folder: Path) -> None:
        with self._in_use():
            folder.mkdir(parents=True)
            with closing(sqlite3.connect(folder / FILE_NAME)) as target:
                self._connection.backup(target)

    def close(self) -> None:
        with self._lock:
            self._connection.close()
