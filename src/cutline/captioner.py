"""Pictures in, captions out."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from cutline.encoders import Picture, batches, encode_ahead, encode_pictures, unit
from cutline.errors import CutlineError, ImageError
from cutline.formats import ImageInput
from cutline.jobs import workers
from cutline.library import Library, StrPath
from cutline.methods import Batch, Caption, Method, Settings, find_method
from cutline.store.cache import Database, Vectors
from cutline.store.starter import STARTER, starter_for

_BATCH = 32
_FIRST_BATCH = 2  # so that the first results come soon
_thread_pools = cache(ThreadpoolController)


class Captioner:
    """One method on one library. It sees whatever the library learns later."""

    def __init__(self, library: Library, method: str = "auto", settings: Settings | None = None):
        self.library, self.method = library, find_method(method)
        self.settings = settings or Settings()
        self.method.check(self.settings)
        self._is_warm = False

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
            warming = [] if self._is_warm else [meanwhile.submit(self._warm_up)]
            first = list(islice(encoded, _FIRST_BATCH))
            if not self.method.preload:  # that goes on beside the method's other models
                wait(warming)
            results = _results(self.library, self.method, self.settings, first)
        yield from results
        for batch in batches(encoded, self.batch_size):
            yield from _results(self.library, self.method, self.settings, batch)

    def _in_processes(
        self, images: Iterable[ImageInput], processes: int
    ) -> Iterator[Caption | ImageError]:
        self.caption_encoded([])  # fits a library that never was, so that no worker has to
        work = self.for_workers(self.library.path, self.library.device)
        jobs = workers.portable_batches(images, self.batch_size)
        return workers.in_processes(work, jobs, processes)

    def _warm_up(self) -> None:
        """Load the fitted parts while the encoder loads. A fault shows again on a real picture."""
        self._is_warm = True
        if self.method.preload:
            self.method.preload(self.library.store.view(), self.library.device)
        elif dimensions := self.library.store.db.get("dimensions"):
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
        return _captions(self.library, self.method, self.settings, pictures)

    def for_workers(self, folder: Path, device: str) -> workers.Captioning:
        """A function that captions a batch likewise with the library in `folder`, and pickles."""
        named = None if folder == STARTER else folder  # each worker has its own starter
        return partial(_caption_in_worker, named, device, self.method.name, self.settings)


def _captions(
    library: Library, method: Method, settings: Settings, pictures: Sequence[Picture]
) -> list[Caption]:
    """Even with no pictures, this fits a library that never was fitted."""
    starter = starter_for(library.store)
    if not library and starter and method.uses_starter:
        view, starter = starter, None
    else:
        view = library.view()
    if not pictures:
        return []
    # The products here are small, and idle BLAS threads would spin on the encoder's cores.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return method.caption(Batch(view, pictures, settings, library.device, starter))


def _results(
    library: Library, method: Method, settings: Settings, batch: Sequence[Picture | ImageError]
) -> workers.Results:
    """`_captions`, with each unreadable picture's error left in its place."""
    pictures = [p for p in batch if isinstance(p, Picture)]
    captions = iter(_captions(library, method, settings, pictures))
    return [p if isinstance(p, ImageError) else next(captions) for p in batch]


def _caption_in_worker(
    folder: Path | None, device: str, method: str, settings: Settings, images: Sequence[ImageInput]
) -> workers.Results:
    library = workers.library_in(folder, device)
    pictures = encode_pictures(library.encoder, images)
    return _results(library, find_method(method), settings, pictures)
