"""A library at one moment: what methods search and read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cutline.encoders import Picture, pixels
from cutline.runtime.devices import Device
from cutline.store import matrices
from cutline.store.crops import is_crop
from cutline.store.database import AMONG, Database, listed
from cutline.store.manifest import FITTED_PARTS, Part
from cutline.store.parts import Parts, StoredPart
from cutline.store.search import Index

P = TypeVar("P", bound=Part)
_COPY_COSINE = 0.8  # halving a JPEG and saving it again keeps about 0.93
_COPY_CANDIDATES, _CROP_CANDIDATES = 20, 2


class Hit(NamedTuple):
    """An example that was found, with those of its captions that count."""

    example: int
    key: str
    cosine: float
    captions: list[tuple[int, str]]  # id and text
    pixel_hash: int | None = None


@dataclass(frozen=True, eq=False)
class View:
    """Searches see no later addition; an example that was since removed is passed over."""

    db: Database
    encoder: str
    revision: int
    forgettings: int
    last_example: int
    images: Index
    captions: Index
    parts: Mapping[str, StoredPart]
    is_starter: bool

    @classmethod
    def load(cls, db: Database, parts: Parts) -> "View":
        with db.transaction():
            return cls(
                db,
                db.get("encoder"),
                db.get("revision", 0),
                db.get("forgettings", 0),
                db.one("SELECT max(id) FROM examples") or 0,
                matrices.load_index(db, "examples"),
                matrices.load_index(db, "captions"),
                parts.load(),
                db.get("starter", False),
            )

    @property
    def is_fitted(self) -> bool:
        """Whether it has every part that `refit` makes, in the version that this Cutline reads."""
        return all(name in self.parts for name in FITTED_PARTS)

    def part(self, kind: type[P]) -> P | None:
        stored = self.parts.get(kind.PART)
        return None if stored is None else stored.get(kind)

    def ids_after(self, example: int) -> set[int]:
        """An example that replaced another counts as being as old as that one."""
        sql = "SELECT id FROM examples WHERE coalesce(since, id) > ?"
        return {id for (id,) in self.db.run(sql, example)}

    def with_parts(self, *parts: Part) -> "View":
        """The view as it would be with these parts fitted to it."""
        added = {p.PART: StoredPart.of(p, self.last_example) for p in parts}
        return replace(self, parts={**self.parts, **added})

    def without(self, examples: Collection[int]) -> "View":
        """The view with these examples hidden from searches."""
        return replace(
            self, images=self.images.without(examples), captions=self.captions.without(examples)
        )

    def similar_images(
        self, vectors: np.ndarray, count: int, device: Device = "cpu"
    ) -> list[list[Hit]]:
        """For each vector, the nearest images with all their captions."""
        return self._hits(self.images.search(vectors, count, device), "example")

    def similar_captions(
        self, vectors: np.ndarray, count: int, device: Device = "cpu"
    ) -> list[list[Hit]]:
        """For each image vector, the captions whose text vectors lie nearest, one to a hit."""
        return self._hits(self.captions.search(vectors, count, device), "captions.id")

    def _hits(self, results: list[tuple[np.ndarray, np.ndarray]], column: str) -> list[list[Hit]]:
        """From a search's cosines, and its ids in this column."""
        rows = self.db.run(
            f"""SELECT {column}, example, key, pixel_hash, captions.id, text FROM captions
            JOIN examples ON examples.id = example WHERE {column} {AMONG} ORDER BY captions.id""",
            listed({id for ids, _ in results for id in ids.tolist()}),
        )
        known: dict[int, Any] = {}
        for found, example, key, pixel_hash, id, text in rows:
            known.setdefault(found, (example, key, [], pixel_hash))[2].append((id, text))
        return [
            [
                Hit(row[0], row[1], cosine, row[2], row[3])
                for id, cosine in zip(ids.tolist(), cosines.tolist(), strict=True)
                if (row := known.get(id))
            ]
            for ids, cosines in results
        ]

    def captions_containing(self, text: str, limit: int) -> list[Hit]:
        sql = """SELECT example, key, captions.id, text FROM captions JOIN examples
            ON examples.id = example WHERE instr(lower(text), lower(?)) LIMIT ?"""
        return [Hit(e, key, 0, [(id, text)]) for e, key, id, text in self.db.run(sql, text, limit)]

    def thumbnail(self, example: int) -> bytes | None:
        return self.db.one("SELECT jpeg FROM thumbnails WHERE example = ?", example)

    def copies(self, picture: Picture, neighbours: list[Hit]) -> list[Hit]:
        """Those neighbours that the pixels show to be this very picture, or else its whole."""
        small = picture.thumbnail
        near = [
            (hit, hit.pixel_hash)
            for hit in neighbours[:_COPY_CANDIDATES]
            if hit.cosine >= _COPY_COSINE and hit.pixel_hash is not None
        ]
        if small is None or not near:
            return []
        own = pixels.perceptual_hash(small)
        return [
            hit
            for hit, other in near
            if pixels.hashes_agree(own, other)
            and (jpeg := self.thumbnail(hit.example))
            and pixels.same_picture(small, jpeg)
        ] or [
            hit
            for hit, _ in near[:_CROP_CANDIDATES]
            if (jpeg := self.thumbnail(hit.example)) and is_crop(small, pixels.from_jpeg(jpeg))
        ]
