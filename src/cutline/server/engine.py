"""Caption what many callers send, in shared batches."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple

from cutline.captioner import Captioner
from cutline.encoders import Picture, encode_pictures
from cutline.formats import ImageInput
from cutline.methods import Caption
from cutline.server.refusals import Refusal

_PATIENCE_S = 0.25  # the longest that an encoded picture waits for others to be decided with


class Captioned(NamedTuple):
    picture: Picture
    caption: Caption


@dataclass(eq=False)
class _Job:
    source: ImageInput | Picture
    future: Future[Captioned]


class Engine:
    """The encoder has its own threads, so it goes on working while a batch is being decided."""

    def __init__(self, captioner: Captioner) -> None:
        self.captioner, self._encoder = captioner, captioner.library.encoder
        self.batch_size = captioner.batch_size
        self._changed = threading.Condition()
        self._unencoded: deque[_Job] = deque()
        self._encoded: deque[_Job] = deque()
        self._encoding = 0
        self._closed = False
        loops = [self._encode] * self._encoder.workers + [self._decide]
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in loops]
        for thread in self._threads:
            thread.start()

    def submit(self, sources: Sequence[ImageInput | Picture]) -> list[Future[Captioned]]:
        jobs = [_Job(source, Future()) for source in sources]
        with self._changed:
            if self._closed:
                raise Refusal(503, "the server is stopping")
            for job in jobs:
                (self._encoded if isinstance(job.source, Picture) else self._unencoded).append(job)
            self._changed.notify_all()
        return [job.future for job in jobs]

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()
        for queue in (self._unencoded, self._encoded):
            for job in _take(queue, len(queue)):
                job.future.set_exception(Refusal(503, "the server is stopping"))

    def _encode(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unencoded or self._closed)
                if self._closed:
                    return
                jobs = _take(self._unencoded, self._encoder.batch_size)
                self._encoding += len(jobs)
            self._encode_batch(jobs)

    def _encode_batch(self, jobs: list[_Job]) -> None:
        results: Sequence[Picture | Exception]
        try:
            results = encode_pictures(self._encoder, [job.source for job in jobs])  # type: ignore[misc]
        except Exception as error:  # the callers hear of it, and this thread lives on
            results = [error] * len(jobs)
        with self._changed:
            self._encoding -= len(jobs)
            for job, result in zip(jobs, results, strict=True):
                if isinstance(result, Exception):
                    job.future.set_exception(result)
                else:
                    job.source = result
                    self._encoded.append(job)
            self._changed.notify_all()

    def _is_ripe(self) -> bool:
        """Half of what is in hand: the other half keeps the encoder busy until more is sent."""
        behind = len(self._unencoded) + self._encoding
        return self._closed or len(self._encoded) >= min(behind, self.batch_size)

    def _decide(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._encoded or self._closed)
                self._changed.wait_for(self._is_ripe, _PATIENCE_S)
                if self._closed:
                    return
                jobs = _take(self._encoded, self.batch_size)
            self._decide_batch(jobs)

    def _decide_batch(self, jobs: list[_Job]) -> None:
        pictures: list[Picture] = [job.source for job in jobs]  # type: ignore[misc]
        try:
            captions = self.captioner.caption_encoded(pictures)
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].future.set_exception(error)
                return
            for job in jobs:  # one caller's picture must not fail another's
                self._decide_batch([job])
            return
        for job, picture, caption in zip(jobs, pictures, captions, strict=True):
            job.future.set_result(Captioned(picture, caption))


def _take(jobs: deque[_Job], most: int) -> list[_Job]:
    return [jobs.popleft() for _ in range(min(most, len(jobs)))]
