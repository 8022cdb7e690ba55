"""Exact nearest-neighbour search over int8 rows, which may be mapped from disk."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numkong
import numpy as np
from numpy.typing import ArrayLike

from cutline.encoders import ordered_map, unit
from cutline.errors import LibraryError
from cutline.runtime.devices import Device

LABELS = np.dtype([("id", np.int64), ("example", np.int64), ("scale", np.float32)])
_CHUNK_ROWS = 16_384  # a chunk's scores stay in the processor's cache
_THREADS = min(os.cpu_count() or 1, 8)
_SPARE = 28  # extra rows that make up for rounding the query to int8


@dataclass(frozen=True, eq=False)
class Block:
    """Rows in order of id. A row times its label's scale has length 1."""

    rows: np.ndarray  # int8 [n, dimensions]
    labels: np.ndarray  # LABELS [n]
    hidden: np.ndarray | None = None  # places in `rows`, sorted
    _resident: dict[Device, Any] = field(default_factory=dict)  # shared with `without`'s copies

    def without(self, examples: Collection[int]) -> "Block":
        if not len(examples):
            return self
        places = np.flatnonzero(np.isin(self.labels["example"], list(examples)))
        return replace(
            self, hidden=places if self.hidden is None else np.union1d(self.hidden, places)
        )

    def __len__(self) -> int:
        return len(self.rows) - (0 if self.hidden is None else len(self.hidden))

    @cached_property
    def ids(self) -> np.ndarray:
        return np.ascontiguousarray(self.labels["id"])

    def vectors(self, places: np.ndarray) -> np.ndarray:
        return self.rows[places] * self.labels["scale"][places, None]

    def shortlist(self, queries: np.ndarray, count: int, device: Device) -> list[np.ndarray]:
        """For each query, the places of its `count` best rows by int8 products."""
        if (held := self.rows.shape[1]) != queries.shape[1]:
            raise LibraryError(
                f"the library holds {held:,}-number vectors, but its encoder makes "
                f"{queries.shape[1]:,}; start a new library with the encoder that made them"
            )
        queries = quantise(queries)[0]
        if device == "cpu":
            return self._scan(queries, count)
        if device not in self._resident:
            from cutline.runtime.torch_backend import ResidentRows

            where = device.removeprefix("torch-")
            self._resident[device] = ResidentRows(self.rows, self.labels["scale"], where)
        return list(self._resident[device].best(queries, min(count, len(self)), self.hidden))

    def _scan(self, queries: np.ndarray, count: int) -> list[np.ndarray]:
        packed = numkong.dots_pack(queries, dtype="int8")

        def scored(start: int) -> np.ndarray:
            chunk = slice(start, start + _CHUNK_ROWS)
            scores = np.asarray(numkong.dots_packed(self.rows[chunk], packed)).astype(np.float32)
            scores *= self.labels["scale"][chunk, None]  # [rows, queries]
            if self.hidden is not None:
                first, last = np.searchsorted(self.hidden, [chunk.start, chunk.stop])
                scores[self.hidden[first:last] - start] = -np.inf
            return scores

        starts = range(0, len(self.rows), _CHUNK_ROWS)
        chunks = ordered_map(scored, starts, _THREADS, 2 * _THREADS) if starts[1:] else [scored(0)]
        floor, found = np.full(len(queries), -np.inf, np.float32), []
        for start, scores in zip(starts, chunks, strict=True):
            if start & (start - 1) == 0 and len(scores) > count:  # a few chunks set a good floor
                floor = np.maximum(floor, np.partition(scores.T.copy(), -count)[:, -count])
            cells = np.flatnonzero(scores >= floor)
            found.append((cells + start * len(queries), scores.ravel()[cells]))
        cells, values = (np.concatenate(part) for part in zip(*found, strict=True))
        places, asker = np.divmod(cells, len(queries))
        mine = (
            np.flatnonzero((asker == query) & (values > -np.inf)) for query in range(len(queries))
        )
        return [places[at[np.argsort(-values[at], kind="stable")[:count]]] for at in mine]


def block(ids: ArrayLike, examples: ArrayLike, rows: np.ndarray) -> Block:
    labels = np.zeros(len(rows), LABELS)
    labels["id"], labels["example"] = ids, examples
    labels["scale"] = 1 / np.sqrt(np.maximum(np.einsum("ij,ij->i", rows, rows, dtype=np.int32), 1))
    return Block(rows, labels)


@dataclass(frozen=True, eq=False)
class Index:
    """The cached rows, then those added since."""

    blocks: tuple[Block, ...]

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    def without(self, examples: Collection[int]) -> "Index":
        return Index(tuple(part.without(examples) for part in self.blocks))

    def search(
        self, queries: np.ndarray, count: int, device: Device = "cpu"
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each unit query, ids and cosines, best first. Of equal rows the older leads."""
        if not len(queries):
            return []
        shortlists = [
            (b, b.shortlist(queries, count + _SPARE, device)) for b in self.blocks if len(b)
        ]
        if not shortlists:
            return [(np.zeros(0, np.int64), np.zeros(0, np.float32))] * len(queries)
        results = []
        for at, query in enumerate(queries):
            ids = np.concatenate([b.labels["id"][places[at]] for b, places in shortlists])
            cosines = np.concatenate(
                [np.einsum("ij,j->i", b.vectors(places[at]), query) for b, places in shortlists]
            )
            best = np.lexsort((ids, -cosines))[:count]
            results.append((ids[best], cosines[best]))
        return results

    def mean(self) -> np.ndarray:
        return np.sum([b.labels["scale"] @ b.rows for b in self.blocks if len(b)], 0) / len(self)

    def vectors(self, ids: Sequence[int] | np.ndarray) -> np.ndarray:
        """Unit vectors by id; zeros for an id that has none."""
        wanted = np.asarray(ids, np.int64)
        found = np.zeros(
            (len(wanted), self.blocks[0].rows.shape[1] if self.blocks else 0), np.float32
        )
        for part in self.blocks:
            places = np.minimum(np.searchsorted(part.ids, wanted), len(part.rows) - 1)
            here = part.ids[places] == wanted
            found[here] = part.vectors(places[here])
        return found


def to_blob(vector: np.ndarray) -> bytes:
    """Only a vector's direction is kept."""
    return quantise(vector)[0].tobytes()


def from_blob(blob: bytes) -> np.ndarray:
    return unit(np.frombuffer(blob, np.int8))


def quantise(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[n, d] -> int8 [n, d], and the [n, 1] steps that multiply it back."""
    steps = np.maximum(np.abs(rows).max(-1, keepdims=True, initial=0), 1e-12) / 127
    return np.rint(rows / steps).astype(np.int8), steps.astype(np.float32)
