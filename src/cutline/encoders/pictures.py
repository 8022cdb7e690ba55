"""Decode and encode pictures in several threads, so that decoding overlaps inference."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from cutline.encoders.base import Encoder, unit
from cutline.encoders.pixels import thumbnail
from cutline.errors import ImageError
from cutline.formats import ImageInput, load_image

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True, eq=False)
class Picture:
    """All that is kept of an image once it is encoded."""

    vector: np.ndarray  # of length 1
    thumbnail: Image.Image | None = None  # None when only the vector is known
    source: ImageInput | None = None  # for a method that must see it larger
    memo: dict[Hashable, Any] = field(default_factory=dict)  # a method's costly results


def encode_pictures(encoder: Encoder, images: Sequence[ImageInput]) -> list[Picture | ImageError]:
    """One batch, in this thread. An unreadable image gives its error in its place."""
    loaded: list[Image.Image | ImageError] = []
    for image in images:
        try:
            loaded.append(load_image(image, encoder.side_px))
        except ImageError as error:
            loaded.append(error.with_traceback(None))
    good = [image for image in loaded if not isinstance(image, ImageError)]
    vectors = iter(unit(encoder.encode(good)) if good else ())
    return [
        i if isinstance(i, ImageError) else Picture(next(vectors), thumbnail(i), source)
        for i, source in zip(loaded, images, strict=True)
    ]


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
