"""The key-value caches of pictures that are read in step. They lie in one array."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cutline.writer.decoder import HEAD_WIDTH, Shape


class KvCache(NamedTuple):
    """One picture's. Those that share an array must stay in one thread."""

    shared: np.ndarray  # [2 * layers, pictures, kv_heads, room, 64]
    order: list[int]  # whose cache lies at each place in `shared`
    number: int

    @property
    def place(self) -> int:
        return self.order.index(self.number)

    @property
    def array(self) -> np.ndarray:
        """[2 * layers, kv_heads, room, 64], until the next `side_by_side`."""
        return self.shared[:, self.place]

    @property
    def room(self) -> int:
        return self.shared.shape[3]


def empty_caches(shape: Shape, count: int, room: int) -> list[KvCache]:
    shared = np.zeros((2 * shape.layers, count, shape.kv_heads, room, HEAD_WIDTH), np.float32)
    order = list(range(count))
    return [KvCache(shared, order, number) for number in range(count)]


def side_by_side(caches: Sequence[KvCache]) -> tuple[np.ndarray, list[int]]:
    """These caches as [2 * layers, caches, kv_heads, room, 64], and the place of each in that.

    Where others lie between them, they change places with those.
    """
    shared, order, _ = caches[0]
    if any(cache.shared is not shared for cache in caches):
        return np.stack([cache.array for cache in caches], 1), list(range(len(caches)))
    places = {cache.place for cache in caches}
    run = range(min(places), min(places) + len(caches))
    for gap, beyond in zip(set(run) - places, places - set(run), strict=True):
        order[gap], order[beyond] = order[beyond], order[gap]
        for layer in shared:  # one at a time, to stay in the processor's cache
            layer[[gap, beyond]] = layer[[beyond, gap]]
    return shared[:, run.start : run.stop], [cache.place - run.start for cache in caches]
