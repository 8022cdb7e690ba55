"""Vector matrices: caches of the database, mapped from `cache/` and rebuilt when they lag."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from filelock import FileLock, Timeout

from cutline.errors import LibraryError
from cutline.store.database import Database
from cutline.store.search import LABELS, Block, Index, block, quantise

Kind = Literal["examples", "captions"]
_TOLERATED_LAG = 2_000  # rows that every reader fetches from SQLite before a rebuild pays
_PAGE = 8_192
_KINDS: tuple[Kind, Kind] = "examples", "captions"
_ROWS = {
    "examples": """SELECT id, id, vector FROM examples
        WHERE id > ? AND id <= ? AND vector IS NOT NULL""",
    "captions": """SELECT id, example, vector FROM captions JOIN sentences ON caption = id
        JOIN text_vectors USING (hash) WHERE id > ? AND id <= ? ORDER BY id""",
}


def load_index(db: Database, kind: Kind) -> Index:
    """The cache, less what was removed, plus what was added. Call it inside a transaction."""
    cached = _mapped(db, kind)
    parts = [] if cached is None else [cached.without(_removed(db))]
    if newer := list(_pages(db, kind, _last(cached))):
        rows, labels = zip(*((page.rows, page.labels) for page in newer), strict=True)
        parts.append(Block(np.concatenate(rows), np.concatenate(labels)))
    return Index(tuple(parts))


def tidy(db: Database, wait: bool = False) -> None:
    """Wipe removed rows, delete what an interrupted run left, and rebuild caches that lag.

    Without a cache the library is only slower, so nothing is raised, unless a caller who chose to
    `wait` would be left with removed rows on the disk.
    """
    folder = db.folder / "cache"
    if not db.writable or not (folder.exists() or any(_lags(db, kind) for kind in _KINDS)):
        return
    with contextlib.suppress(*() if wait else (Timeout, OSError)):
        folder.mkdir(exist_ok=True)
        with FileLock(folder / "lock", timeout=-1 if wait else 0):
            with contextlib.suppress(OSError, LibraryError):
                for kind in _KINDS:
                    if _lags(db, kind):
                        _rebuild(db, kind)
            strays = set(folder.glob("*.bin"))
            for kind in _KINDS:
                if (cached := _mapped(db, kind, "r+")) is not None:
                    strays -= set(_files(db, db.get(f"cache of {kind}")))
                    if removed := _removed(db):
                        cached.rows[cached.without(removed).hidden] = 0
            for stray in strays:
                stray.unlink()


def _files(db: Database, token: str | None) -> tuple[Path, Path]:
    stem = Path(str(token)).name
    return db.folder / "cache" / f"{stem}.rows.bin", db.folder / "cache" / f"{stem}.labels.bin"


def _mapped(db: Database, kind: Kind, mode: Literal["r", "r+"] = "r") -> Block | None:
    """The database names its cache, so one that it does not know of is never read."""
    rows, labels = _files(db, db.get(f"cache of {kind}"))
    try:
        known = np.asarray(np.memmap(labels, LABELS, "r"))
        shape = len(known), db.get("dimensions")
        matrix = np.asarray(np.memmap(rows, np.int8, mode).reshape(shape))
    except (OSError, ValueError):  # deleted, or cut short by a copy
        return None
    return Block(matrix, known)


def _last(cached: Block | None) -> int:
    return 0 if cached is None else int(cached.labels["id"][-1])


def _removed(db: Database) -> list[int]:
    return [example for (example,) in db.run("SELECT example FROM removed")]


def _has_no_rows(db: Database, kind: Kind) -> bool:
    """Spares a library whose encoder reads no text a pass over all its captions."""
    return kind == "captions" and not db.one("SELECT 1 FROM text_vectors LIMIT 1")


def _lags(db: Database, kind: Kind) -> bool:
    if _has_no_rows(db, kind):
        return False
    newer = f"SELECT count(*) FROM ({_ROWS[kind]} LIMIT {_TOLERATED_LAG})"
    return bool(db.one(newer, _last(_mapped(db, kind)), 2**62) == _TOLERATED_LAG)


def _pages(db: Database, kind: Kind, after: int) -> Iterator[Block]:
    """Rows with a larger id. A caption of several sentences gets the mean of their vectors."""
    if _has_no_rows(db, kind):
        return
    for start in range(after, db.one(f"SELECT max(id) FROM {kind}") or 0, _PAGE):
        if found := db.run(_ROWS[kind], start, start + _PAGE):
            ids, examples, blobs = zip(*found, strict=True)
            page = block(
                ids, examples, np.frombuffer(b"".join(blobs), np.int8).reshape(len(ids), -1)
            )
            firsts = np.flatnonzero(np.diff(ids, prepend=-1))
            if len(firsts) == len(ids):
                yield page
                continue
            rows, stops = page.rows[firsts], np.append(firsts[1:], len(ids))
            for at in np.flatnonzero(stops - firsts > 1):
                rows[at] = quantise(page.vectors(np.arange(firsts[at], stops[at])).sum(0))[0]
            yield block(page.labels["id"][firsts], page.labels["example"][firsts], rows)


def _rebuild(db: Database, kind: Kind) -> None:
    token = uuid.uuid4().hex
    paths = _files(db, token)
    with paths[0].open("wb") as rows, paths[1].open("wb") as labels:
        for page in _pages(db, kind, 0):
            rows.write(page.rows.tobytes())
            labels.write(page.labels.tobytes())
        for file in (rows, labels):
            file.flush()
            os.fsync(file.fileno())
    with db.change():
        db.set(f"cache of {kind}", token)
