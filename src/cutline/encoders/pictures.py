"""Decode and encode pictures in several threads, so that decoding overlaps inference."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, Protocol, TypeVar

import numpy as np
from PIL import Image

from cutline.encoders.base import Encoder, unit
from cutline.encoders.pixels import thumbnail
from cutline.errors import ImageError
from cutline.formats import ImageInput, load_image

T = TypeVar("T")
R = TypeVar("R")
_AHEAD = 32  # pictures, so that a batch of captions never waits for the encoder
_STRIP_PX = 512


@dataclass(frozen=True, eq=False)
class Picture:
    """All that is kept of an image once it is encoded."""

    vector: np.ndarray  # of length 1
    thumbnail: Image.Image | None = None  # None when only the vector is known
    source: ImageInput | None = None  # for a method that must see it larger
    memo: dict[Hashable, Any] = field(default_factory=dict)  # a method's costly results
    digest: bytes | None = None  # of its pixels, if it went through a cache


class VectorCache(Protocol):
    """One encoder's unit vectors, by the digest of their pixels. Threads share it."""

    def get(self, digest: bytes) -> np.ndarray | None: ...

    def put(self, digest: bytes, vector: np.ndarray) -> None: ...


def encode_pictures(
    encoder: Encoder, images: Sequence[ImageInput], cache: VectorCache | None = None
) -> list[Picture | ImageError]:
    """One batch, in this thread. An unreadable image gives its error in its place.

    Only files go into the cache: a picture that was handed over in memory leaves no trace.
    """
    results: dict[int, Picture | ImageError] = {}
    loaded: dict[int, Image.Image] = {}
    for at, image in enumerate(images):
        try:
            loaded[at] = load_image(image, encoder.side_px)
        except ImageError as error:
            results[at] = error.with_traceback(None)
    digests, vectors = {}, {}
    for at, image in loaded.items():
        if cache and isinstance(images[at], str | os.PathLike):
            digests[at] = _digest(image)
            if (vector := cache.get(digests[at])) is not None:
                vectors[at] = vector
    if new := [at for at in loaded if at not in vectors]:
        for at, vector in zip(new, unit(encoder.encode([loaded[at] for at in new])), strict=True):
            vectors[at] = vector
            if cache and at in digests:
                cache.put(digests[at], vector)
    for at, image in loaded.items():
        results[at] = Picture(vectors[at], thumbnail(image), images[at], digest=digests.get(at))
    return [results[at] for at in range(len(images))]


def encode_ahead(
    encoder: Encoder, images: Iterable[ImageInput], cache: VectorCache | None = None
) -> Generator[Picture | ImageError, None, None]:
    """In order. Threads decode and encode while the caller works on what they have finished."""
    work = partial(encode_pictures, encoder, cache=cache)
    waiting = batches(images, encoder.batch_size)
    for batch in map(work, waiting):  # `workers` loads the model, which refused files do not need
        yield from batch
        if any(isinstance(result, Picture) for result in batch):
            break
    else:
        return
    workers = encoder.workers
    for batch in ordered_map(work, waiting, workers, 2 * workers + _AHEAD // encoder.batch_size):
        yield from batch


def _digest(image: Image.Image) -> bytes:
    digest = hashlib.sha256(repr(image.size).encode())
    for top in range(0, image.height, _STRIP_PX):  # a large picture is not copied whole
        digest.update(
            image.crop((0, top, image.width, min(top + _STRIP_PX, image.height))).tobytes()
        )
    return digest.digest()


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch


def ordered_map(
    function: Callable[[T], R], items: Iterable[T], workers: int | Executor, ahead: int
) -> Iterator[R]:
    """`map` on so many threads or on a pool, reading at most `ahead` items beyond what is due."""
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(workers) if isinstance(workers, int) else workers
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            while pending and (len(pending) > ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        pool.shutdown()
