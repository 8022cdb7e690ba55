"""Pictures in, captions out."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from typing import Any, Self

import numpy as np

from cutline.encoders import Picture, batches, encode_ahead, unit
from cutline.errors import CutlineError, ImageError
from cutline.formats import ImageInput
from cutline.jobs import workers
from cutline.jobs.batch import caption_encoded, caption_read
from cutline.library import Library, StrPath
from cutline.methods import Caption, Settings, find_method
from cutline.store.cache import Database, Vectors

_BATCH = 32
_FIRST_BATCH = 2  # so that the first results come soon


class Captioner:
    """One method on one library. It sees whatever the library learns later."""

    def __init__(self, library: Library, method: str = "auto", settings: Settings | None = None):
        self.library, self.method = library, find_method(method)
        self.settings = settings or Settings()
        self.method.check(self.settings)
        self._is_warm = bool(self.method.stand_in)  # a bare vector would reach only that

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
        """On the starter if no library is named. Other keywords are passed to `Settings`."""
        if fast and method not in ("auto", "fast"):
            raise CutlineError(f"fast is a method of its own; choose it or {method}")
        method = "fast" if fast else method
        if library is None:
            library = Library.starter(device or "auto")
        elif not isinstance(library, Library):
            library = Library.open(library, device=device or "auto")
        elif device:
            library = library.on(device)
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
            processes = workers.processes_for(self.library, len(images))
            if processes > 1:
                yield from self._in_processes(images, processes)
                return
        encoded = self.encode(images)
        with ThreadPoolExecutor(1) as meanwhile:
            if not self._is_warm:
                meanwhile.submit(self._warm_up)
            first = list(islice(encoded, _FIRST_BATCH))
        for batch in chain([first], batches(encoded, self.batch_size)):
            yield from caption_read(self.library, self.method, self.settings, batch)

    def _in_processes(
        self, images: Iterable[ImageInput], processes: int
    ) -> Iterator[Caption | ImageError]:
        self.caption_encoded([])  # fits a library that never was, so that no worker has to
        library = self.library
        work = workers.captioning(library.path, library.device, self.method.name, self.settings)
        jobs = workers.portable_batches(images, self.batch_size)
        return workers.in_processes(work, jobs, processes)

    def _warm_up(self) -> None:
        """Load the fitted parts while the encoder loads. A fault shows again on a real picture."""
        self._is_warm = True
        if dimensions := self.library.store.db.get("dimensions"):
            self.caption_encoded([Picture(unit(np.ones(dimensions)))])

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
        return caption_encoded(self.library, self.method, self.settings, pictures)
