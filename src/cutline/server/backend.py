"""Whatever keeps a core busy runs apart from the server, so that no reply waits for it."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from cutline.captioner import Captioner
from cutline.encoders import TextEncoder
from cutline.library import Library
from cutline.methods import Caption, Settings
from cutline.search import PictureIndex
from cutline.server.engine import Engine
from cutline.server.learning import Learner
from cutline.server.process import THREADS, Process, ProcessEnded
from cutline.server.refusals import Refusal

P = ParamSpec("P")
T = TypeVar("T")


class Models(Learner):
    """What a job is given: the library's learner, with the engines and the indexes."""

    def __init__(self, captioner: Captioner) -> None:
        super().__init__(captioner.library)
        self.engine = self.preview = Engine(captioner)
        if method := captioner.method.stand_in:
            settings = replace(captioner.settings, detailed=False, weights=None, read_text="never")
            self.preview = Engine(Captioner(self.library, method, settings))
        self._indexes: dict[tuple[Path, ...], PictureIndex] = {}
        self._indexing = threading.Lock()

    @classmethod
    def load(cls, library: Path, device: str, method: str, settings: Settings) -> Self:
        return cls(Captioner(Library.open(library, device=device), method, settings))

    def index(self, folders: tuple[Path, ...]) -> PictureIndex:
        """It is kept up to date from the first call on."""
        with self._indexing:
            if folders not in self._indexes:
                own = self.library.encoder
                self._indexes[folders] = PictureIndex(
                    *folders,
                    device=self.library.device,
                    encoder=own if isinstance(own, TextEncoder) else None,
                    confined=True,
                ).watch()
            return self._indexes[folders]

    def close(self) -> None:
        super().close()
        self.engine.close()
        self.preview.close()
        for index in self._indexes.values():
            index.close()


class _Threads:
    """In place of a `Process`, for an encoder object that only this process has."""

    has_ended = False

    def __init__(self, captioner: Captioner) -> None:
        self._models, self._pool = Models(captioner), ThreadPoolExecutor(THREADS)

    def submit(self, job: Callable[..., Any], *args: Any) -> Future[Any]:
        return self._pool.submit(job, self._models, *args)

    def close(self) -> None:
        self._models.close()
        self._pool.shutdown()


class Backend:
    """Runs jobs: functions of `Models` that pickle, as their arguments and results do."""

    def __init__(self, captioner: Captioner, max_queued: int = 64) -> None:
        self.library = library = captioner.library  # the server's own connection, to read from
        self.has_preview = bool(captioner.method.stand_in)
        load = partial(
            Models.load, library.path, library.device, captioner.method.name, captioner.settings
        )
        self._start: Callable[[], Process | _Threads] = (
            partial(Process, load) if library.is_portable else partial(_Threads, captioner)
        )
        self._runner, self._lock = self._start(), threading.Lock()
        self._max_queued, self._queued, self._is_closed = max_queued, 0, False
        try:
            self.run(_caption, [])  # a model that cannot be loaded fails here
        except BaseException:
            self.close()
            raise

    def run(self, job: Callable[Concatenate[Models, P], T], *args: P.args, **named: P.kwargs) -> T:
        return self._submit(partial(job, **named), *args).result()

    async def call(
        self, job: Callable[Concatenate[Models, P], T], *args: P.args, **named: P.kwargs
    ) -> T:
        """`run` for the event loop. Waiting holds none of the threads that saves need."""
        return await asyncio.wrap_future(self._submit(partial(job, **named), *args))

    async def caption(self, images: Sequence[bytes]) -> list[Caption]:
        """All are queued, or none and the answer is 429."""
        if self._queued + len(images) > self._max_queued:
            raise Refusal(429, f"{self._queued} pictures are waiting already; try again")
        self._queued += len(images)
        try:
            return await self.call(_caption, images)
        finally:
            self._queued -= len(images)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._runner.close()

    def _submit(self, job: Callable[..., T], *args: Any) -> Future[T]:
        with self._lock:
            if self._is_closed:
                raise ProcessEnded("the server is stopping")
            if self._runner.has_ended:
                self._runner = self._start()
            return self._runner.submit(job, *args)


def _caption(models: Models, images: Sequence[bytes]) -> list[Caption]:
    futures = models.engine.submit(images)
    wait(futures)  # all of them, since they count against the queue until this returns
    return [future.result().caption for future in futures]
