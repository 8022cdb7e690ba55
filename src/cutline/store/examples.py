"""Add, replace, find and forget a library's examples."""

import hashlib
import os
import re
import shutil
import unicodedata
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cutline.errors import LibraryError
from cutline.store import matrices
from cutline.store.database import AMONG, Database, listed, storable
from cutline.store.forgetting import UnfinishedForget
from cutline.store.manifest import Manifest, check_encoder, migrate
from cutline.store.parts import Parts
from cutline.store.search import to_blob
from cutline.store.view import View
from cutline.text.sentences import sentences

_COLUMNS = "id, key, source, grouping, stamp, digest, pixel_hash, vector"


@dataclass(frozen=True)
class Example:
    """Captions, with a picture's vector and thumbnail, a vector alone, or neither."""

    key: str
    captions: tuple[str, ...]
    source: str = ""  # the file or folder that it was learnt from
    group: str | None = None
    stamp: str | None = field(default=None, repr=False)  # the image file's size and time
    digest: bytes | None = field(default=None, repr=False)  # of the image file's bytes
    pixel_hash: int | None = field(default=None, repr=False)
    vector: bytes | None = field(default=None, repr=False)  # int8
    thumbnail: bytes | None = field(default=None, repr=False, compare=False)  # read on request
    id: int = field(default=0, compare=False)

    @property
    def name(self) -> str:
        return short_name(self.key)


def short_name(key: str) -> str:
    """A key without its folders."""
    return key.replace("\\", "/").rpartition("/")[2]


def sentence_texts(captions: Iterable[str]) -> dict[int, str]:
    """What the text tower reads of these captions, by hash. Case and full stops do not count."""
    plain = (" ".join(s.lower().split()).rstrip(" .") + "." for c in captions for s in sentences(c))
    return {
        int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True): text
        for text in plain
    }


def _unaccented(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


def _new_meta(encoder: str) -> dict[str, Any]:
    manifest = asdict(Manifest.current(encoder))
    return {"encoder": encoder, "manifest": manifest, "id": uuid.uuid4().hex}


class Store:
    """A library's folder."""

    def __init__(self, folder: Path, create_for: str | None = None, read_only: bool = False):
        self.folder = folder
        self.checkpoints = folder / "training"  # where training keeps its progress
        self.snapshots = folder / "snapshots"  # the copies that a cluster's workers are reading
        self.db = Database(folder, _new_meta(create_for) if create_for else None, read_only)
        try:
            check_encoder(self.db)
            migrate(self.db)
        except BaseException:
            self.db.close()
            raise
        self._id: str | None = self.db.get("id")
        self.encoder: str = self.db.get("encoder")
        self.parts = Parts(self.db)
        self._view: View | None = None

    def view(self) -> View:
        """The library as it stands, other processes' changes included. Cheap if nothing changed."""
        if self._view is None:
            matrices.tidy(self.db)
        with self.db.transaction():
            if self.db.get("id") != self._id:  # another library was copied over this one's file
                raise self.db.replaced()
            if self._view is None or self._view.revision != self.db.get("revision", 0):
                self._view = View.load(self.db, self.parts)
            return self._view

    def counts(self) -> dict[str, int]:
        tables = {
            "examples": "examples",
            "images": "examples WHERE vector IS NOT NULL",
            "captions": "captions",
        }
        return {name: self.db.one(f"SELECT count(*) FROM {t}") for name, t in tables.items()}

    def is_empty(self) -> bool:
        return not self.db.one("SELECT 1 FROM examples LIMIT 1")

    def count_up_to(self, example: int) -> int:
        return self.db.one("SELECT count(*) FROM examples WHERE id <= ?", example)

    def count_captions_after(self, example: int) -> int:
        return self.db.one("SELECT count(*) FROM captions WHERE example > ?", example)

    def _select(self, condition: str, *values: object) -> list[Example]:
        with self.db.transaction():
            rows = self.db.run(f"SELECT {_COLUMNS} FROM examples WHERE {condition}", *values)
            captions: dict[int, list[str]] = {row[0]: [] for row in rows}
            sql = f"SELECT example, text FROM captions WHERE example {AMONG} ORDER BY id"
            for example, text in self.db.run(sql, listed(captions)):
                captions[example].append(text)
        return [
            Example(key, tuple(captions[id]), source, group, stamp, digest, pixels, vector, id=id)
            for id, key, source, group, stamp, digest, pixels, vector in rows
        ]

    def by_keys(self, keys: Iterable[str]) -> dict[str, Example]:
        return {example.key: example for example in self._select(f"key {AMONG}", listed(keys))}

    def by_id(self, id: int) -> Example | None:
        return next(iter(self._select("id = ?", id)), None)

    def by_name(self, name: str) -> list[Example]:
        return self._select("name = ?", name)

    def by_row_id(self, id: str) -> list[Example]:
        """Those that came from a set's row with this id, and not from an image file."""
        return self._select("stamp IS NULL AND substr(key, -length(?1)) = ?1", f"#{id}")

    def within(self, path: str) -> list[Example]:
        """Those learnt from this file or folder, or whose pictures lie below it."""
        return self._select("source = ?1 OR substr(key, 1, length(?2)) = ?2", path, path + os.sep)

    def by_source(self, source: str) -> list[Example]:
        return self._select("source = ? ORDER BY id", source)

    def by_groups(self, groups: Iterable[str | None]) -> list[Example]:
        return self._select(f"grouping {AMONG}", listed(groups))

    def by_digest(self, digest: bytes | None, limit: int = -1) -> list[Example]:
        """Newest first."""
        return self._select("digest = ? ORDER BY id DESC LIMIT ?", digest, limit)

    def newest(self, limit: int) -> list[Example]:
        return self._select("1 ORDER BY id DESC LIMIT ?", limit)

    def __iter__(self) -> Iterator[Example]:
        after = 0
        while page := self._select("id > ? ORDER BY id LIMIT 4096", after):
            yield from page
            after = page[-1].id

    def browse(
        self, containing: str = "", offset: int = 0, limit: int = 50, before: int = 2**63 - 1
    ) -> list[Example]:
        """Newest first, those below the id `before` that hold every one of these words.

        A word may stand in a caption or in the name, in any case and with or without accents.
        """
        wanted, found = _unaccented(storable(containing)).split(), list[int]()
        sql = """SELECT id, name || ' ' ||
            (SELECT coalesce(group_concat(text, ' '), '') FROM captions WHERE example = examples.id)
            FROM examples WHERE id < ? ORDER BY id DESC LIMIT 4096"""
        while len(found) < offset + limit and (page := self.db.run(sql, before)):
            found += [id for id, text in page if all(map(_unaccented(text).__contains__, wanted))]
            before = page[-1][0]
        return self._select(f"id {AMONG} ORDER BY id DESC", listed(found[offset : offset + limit]))

    def thumbnail(self, example: int) -> bytes | None:
        return self.db.one("SELECT jpeg FROM thumbnails WHERE example = ?", example)

    def unembedded(self, texts: Mapping[int, str]) -> dict[int, str]:
        """Those of `sentence_texts` that have no vector yet."""
        known = self.db.run(f"SELECT hash FROM text_vectors WHERE hash {AMONG}", listed(texts))
        return {hash: texts[hash] for hash in texts.keys() - {hash for (hash,) in known}}

    def put_text_vectors(self, vectors: Mapping[int, np.ndarray]) -> None:
        with self.db.change():
            self._check_dimensions(map(len, vectors.values()))
            rows = [(hash, to_blob(vector)) for hash, vector in vectors.items()]
            self.db.run_many("INSERT OR IGNORE INTO text_vectors VALUES (?, ?)", rows)

    def put(self, examples: Sequence[Example], renamed: Mapping[str, str] | None = None) -> None:
        """Add examples, each in place of any with its key, or with the key `renamed` gives it."""
        db = self.db
        with db.change():
            self._check_dimensions(len(e.vector) for e in examples if e.vector)
            for e in examples:
                keys = e.key, (renamed or {}).get(e.key)
                old = db.run(
                    "SELECT id, coalesce(since, id) FROM examples WHERE key IN (?, ?)", *keys
                )
                if old:
                    self._delete([id for id, _ in old])
                id = db.one(
                    "INSERT INTO examples VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                    min((since for _, since in old), default=None),
                    *(e.key, e.name, e.source, e.group, e.stamp, e.digest, e.pixel_hash, e.vector),
                )
                if e.thumbnail:
                    db.run("INSERT INTO thumbnails VALUES (?, ?)", id, e.thumbnail)
                for text in e.captions:
                    row = db.one("INSERT INTO captions VALUES (NULL, ?, ?) RETURNING id", id, text)
                    links = [(row, hash) for hash in sentence_texts([text])]
                    db.run_many("INSERT INTO sentences VALUES (?, ?)", links)

    def forget(self, examples: Sequence[int], keys: Iterable[str] = ()) -> UnfinishedForget:
        """Erase examples, and every fitted part that saw one. `keys` is how they were asked for.

        Clear the note that is returned once the library is fitted again.
        """
        with self.db.change():
            sql = f"SELECT min(coalesce(since, id)) FROM examples WHERE id {AMONG}"
            dropped = self.parts.drop_those_that_saw(self.db.one(sql, listed(examples)))
            self._delete(examples)
            self.db.run("DELETE FROM text_vectors WHERE hash NOT IN (SELECT hash FROM sentences)")
            self.db.set("unscrubbed", True)
            note = UnfinishedForget.read(self.db)
            note.add(self.db, keys, len(examples), dropped)
        self.scrub()
        return note

    def scrub(self) -> None:
        """Rid every file of what was forgotten. If this is cut short, the next call finishes it."""
        if not self.db.get("unscrubbed"):
            return
        forgettings = self.db.get("forgettings")
        for folder in (self.checkpoints, self.snapshots):
            if folder.exists():
                shutil.rmtree(folder)
        matrices.tidy(self.db, wait=True)
        self.db.run("VACUUM")  # `secure_delete` misses copies that rebalancing left inside pages
        with self.db.transaction("IMMEDIATE"):
            self.db.set("unscrubbed", forgettings != self.db.get("forgettings"))

    def restamp(self, stamps: Mapping[int, str | None]) -> None:
        """Note that these examples' files were touched but hold the same bytes."""
        with self.db.transaction("IMMEDIATE"):
            self.db.run_many("UPDATE examples SET stamp = ?2 WHERE id = ?1", stamps.items())

    def _delete(self, examples: Sequence[int]) -> None:
        self.db.run(f"DELETE FROM examples WHERE id {AMONG}", listed(examples))
        self.db.run_many("INSERT OR IGNORE INTO removed VALUES (?)", [(id,) for id in examples])

    def _check_dimensions(self, lengths: Iterable[int]) -> None:
        for length in set(lengths):
            if (held := self.db.get("dimensions", length)) != length:
                raise LibraryError(
                    f"this library holds {held:,}-number vectors of {self.encoder}, but these have "
                    f"{length:,}; start a new library for them"
                )
            self.db.set("dimensions", length)

    def close(self) -> None:
        self._view = None
        self.db.close()
