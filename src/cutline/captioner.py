"""Pictures in, captions out."""

import functools
from collections.abc import Iterable, Iterator, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from cutline.encoders import Picture, batches, encode_ahead, unit
from cutline.errors import CutlineError, ImageError
from cutline.formats import ImageInput
from cutline.library import Library, StrPath
from cutline.methods import Batch, Caption, Settings, caption_batch, check, find_method
from cutline.methods.registry import Pipeline
from cutline.store.cache import Database, Vectors
from cutline.store.starter import starter_for

_BATCH = 32
_FIRST_BATCH = 2  # so that the first results come soon


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


class Captioner:
    """One method on one library. It sees whatever the library learns later."""

    def __init__(self, library: Library, method: str = "auto", settings: Settings | None = None):
        self.library, self.method = library, find_method(method)
        self.settings = settings or Settings()
        check(self.method, self.settings)
        self._rehearsed = isinstance(self.method, Pipeline)  # a bare vector would not reach it

    @classmethod
    def load(
        cls,
        library: Library | StrPath | None = None,
        method: str = "auto",
        device: str | None = None,
        settings: Settings | None = None,
        fast: bool = False,
        **changes: Any,
    ) -> Self:
        """On the starter if no library is named. Other keywords are fields of `Settings`."""
        if fast and method not in ("auto", "fast"):
            raise CutlineError(f"fast is a method of its own; choose it or {method}")
        method = "fast" if fast else method
        if library is None:
            library = Library.starter(device or "auto")
        elif not isinstance(library, Library):
            library = Library.open(library, device=device or "auto")
        elif device:
            library = library.on(device)
        if unknown := changes.keys() - vars(Settings()):
            raise CutlineError(f"unknown setting {min(unknown)!r}")
        captioner = cls(library, method, replace(settings or Settings(), **changes))
        captioner.caption_encoded([])  # an unusable library fails here, before any picture is read
        return captioner

    @property
    def batch_size(self) -> int:
        """How many pictures are searched for and written about together."""
        return max(_BATCH, self.library.encoder.batch_size)

    def caption(self, image: ImageInput) -> Caption:
        """Caption a path, bytes, PIL image or array. Raises `ImageError` if it cannot be read."""
        [result] = self.caption_many([image])
        if isinstance(result, ImageError):
            raise result
        return result

    def caption_many(self, images: Iterable[ImageInput]) -> Iterator[Caption | ImageError]:
        """Results in order, as they are ready. An unreadable image gives its error."""
        if self.library.device == "cuda" and isinstance(images, Sized):
            from cutline.jobs import workers

            if (processes := workers.processes_for(self.library, len(images))) > 1:
                yield from workers.caption_many(self, images, processes)
                return
        encoded = self.encode(images)
        with ThreadPoolExecutor(1) as meanwhile:
            if not self._rehearsed:
                meanwhile.submit(self._rehearse)
            first = list(islice(encoded, _FIRST_BATCH))
        for batch in chain([first], batches(encoded, self.batch_size)):
            yield from self.caption_read(batch)

    def _rehearse(self) -> None:
        """Load the fitted parts while the encoder loads. A fault shows again on a real picture."""
        self._rehearsed = True
        if dimensions := self.library.store.db.get("dimensions"):
            self.caption_encoded([Picture(unit(np.ones(dimensions)))])

    def caption_read(self, batch: Sequence[Picture | ImageError]) -> list[Caption | ImageError]:
        """`caption_encoded`, with each unreadable picture's error left in its place."""
        captions = iter(self.caption_encoded([p for p in batch if isinstance(p, Picture)]))
        return [p if isinstance(p, ImageError) else next(captions) for p in batch]

    def encode(self, images: Iterable[ImageInput]) -> Iterator[Picture | ImageError]:
        """In order, a little ahead of the caller. Files' vectors are cached."""
        encoder = self.library.encoder
        if not self.library.is_portable:  # a program's own encoder object may change as it runs
            yield from encode_ahead(encoder, images)
            return
        with closing(Database()) as db:
            yield from encode_ahead(encoder, images, Vectors(db, encoder))

    def caption_encoded(self, pictures: Sequence[Picture]) -> list[Caption]:
        """Everything that follows the encoder, for one batch."""
        library = self.library
        starter = starter_for(library.store)
        if not library and starter and self.method.uses_starter:
            view, starter = starter, None
        else:
            view = library.view()
        if not pictures:
            return []
        # The products here are small, and idle BLAS threads would spin on the encoder's cores.
        with _thread_pools().limit(limits=1, user_api="blas"):
            batch = Batch(view, pictures, self.settings, library.device, starter)
            return caption_batch(batch, self.method)
