"""A library at one moment: what methods search and read."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cutline.encoders import Picture, pixels
from cutline.runtime import Device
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
    group: str | None = None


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
        results = self.images.search(vectors, count, device)
        rows = self.db.run(
            f"""SELECT example, key, pixel_hash, grouping, captions.id, text FROM captions
            JOIN examples ON examples.id = example WHERE example {AMONG} ORDER BY captions.id""",
            _all_ids(results),
        )
        known: dict[int, Any] = {}
        for example, key, pixel_hash, group, id, text in rows:
            known.setdefault(example, (key, [], pixel_hash, group))[1].append((id, text))
        return [
            [
                Hit(id, known[id][0], cosine, *known[id][1:])
                for id, cosine in zip(ids.tolist(), cosines.tolist(), strict=True)
                if id in known
            ]
            for ids, cosines in results
        ]

    def similar_captions(
        self, vectors: np.ndarray, count: int, device: Device = "cpu"
    ) -> list[list[Hit]]:
        """For each image vector, the captions whose text vectors lie nearest, one to a hit."""
        results = self.captions.search(vectors, count, device)
        rows = self.db.run(
            f"""SELECT captions.id, example, key, text, grouping FROM captions
            JOIN examples ON examples.id = example WHERE captions.id {AMONG}""",
            _all_ids(results),
        )
        known = {row[0]: row for row in rows}
        return [
            [
                Hit(row[1], row[2], cosine, [(id, row[3])], None, row[4])
                for id, cosine in zip(ids.tolist(), cosines.tolist(), strict=True)
                if (row := known.get(id))
            ]
            for ids, cosines in results
        ]

    def captions_containing(self, text: str, limit: int) -> list[Hit]:
        sql = """SELECT example, key, captions.id, text FROM captions JOIN examples
            ON examples.id = example WHERE instr(lower(text), lower(?)) LIMIT ?"""
        return [Hit(e, key, 0, [(id, text)]) for e, key, id, text in self.db.run(sql, text, limit)]

    def caption_ids(self, examples: Iterable[int]) -> list[list[int]]:
        ids: dict[int, list[int]] = {example: [] for example in examples}
        sql = f"SELECT example, id FROM captions WHERE example {AMONG} ORDER BY id"
        for example, id in self.db.run(sql, listed(ids)):
            ids[example].append(id)
        return list(ids.values())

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


def _all_ids(results: list[tuple[np.ndarray, np.ndarray]]) -> str:
    return listed({id for ids, _ in results for id in ids.tolist()})
