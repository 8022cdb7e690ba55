"""The vectors of the pictures under review: search, and groups of near-duplicates."""

import threading
from collections.abc import Iterator

import numpy as np

from cutline.server.review.items import Item

NEAR_DUPLICATE_COSINE = 0.95


class VectorIndex:
    def __init__(self) -> None:
        self._items: list[Item] = []
        self._vectors = np.empty((0, 0), np.float32)  # [room for items, dimensions]
        self._lock = threading.Lock()

    def add(self, item: Item, vector: np.ndarray) -> None:
        """It joins a group only if it is near that group's first, so no chain drifts apart."""
        firsts = (i for i in self.nearest(vector, least=NEAR_DUPLICATE_COSINE) if i.group == i.id)
        item.group = next(firsts, item).id
        with self._lock:
            if (count := len(self._items)) == len(self._vectors):
                self._vectors = np.resize(self._vectors, (2 * count + 64, len(vector)))
            self._vectors[count] = vector
            self._items.append(item)

    def nearest(self, vector: np.ndarray, least: float = -1) -> Iterator[Item]:
        """Those with at least this cosine, nearest first."""
        with self._lock:
            vectors = self._vectors[: len(self._items)]
        if not len(vectors):
            return iter(())
        cosines = np.einsum("id,d->i", vectors, vector)  # BLAS would wake threads that then spin
        near = np.flatnonzero(cosines >= least)
        ranked = (self._items[at] for at in near[np.argsort(-cosines[near])].tolist())
        return (item for item in ranked if not item.is_gone)
