"""Caption in the background: by `fast` at once, then by the writer, what is on screen first."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from itertools import chain, islice

from cutline.captioner import Captioner
from cutline.encoders import TextEncoder, pixels, unit
from cutline.errors import CutlineError, LibraryError
from cutline.formats.files import cause
from cutline.methods.registry import Pipeline
from cutline.server.engine import Captioned, Engine
from cutline.server.refusals import Refusal
from cutline.server.review.collection import Collection
from cutline.server.review.items import Item, Proposal
from cutline.server.review.similarity import VectorIndex
from cutline.server.teaching import log

_NEAREST = 16  # unreviewed pictures that are captioned again after a correction
_QUICK_BATCH, _WRITER_BATCH = 16, 2  # small, as what comes into view waits for the one in hand
_OPEN = ("doubtful", "ready")


class Drafter:
    """A proposal is redone after a correction only if it is in view or near that picture."""

    def __init__(self, engine: Engine, collection: Collection) -> None:
        self._collection, self._library = collection, engine.captioner.library
        self._final = self._quick = engine
        self._index = VectorIndex()
        self._in_view: list[Item] = []
        self._near: list[Item] = []
        self._noting = threading.Lock()
        self._workers = [_Worker(self._draft_quickly)]
        if isinstance(engine.captioner.method, Pipeline):
            settings = replace(
                engine.captioner.settings, detailed=False, weights=None, read_text="never"
            )
            self._quick = Engine(Captioner(self._library, "fast", settings))
            self._workers.append(_Worker(self._draft_finally))
        for worker in self._workers:
            worker.start()

    @property
    def is_working(self) -> bool:
        return any(worker.is_busy for worker in self._workers)

    def wake(self) -> None:
        for worker in self._workers:
            worker.wake()

    def prefer(self, items: list[Item]) -> None:
        self._in_view = items
        if any(self._wants_quick(item) or self._wants_final(item) for item in items):
            self.wake()

    def corrected(self, item: Item) -> None:
        self._near = [*self.near(item), *self._near][: 4 * _NEAREST]
        self.wake()

    def near(self, item: Item) -> list[Item]:
        found = [] if item.vector is None else self._index.nearest(item.vector)
        return list(islice((other for other in found if other.state in _OPEN), _NEAREST))

    def search(self, text: str) -> list[Item]:
        """The pictures that have been encoded, by how well they fit the text."""
        if not isinstance(encoder := self._library.encoder, TextEncoder):
            raise Refusal(409, f"{encoder.name} reads no text, so it cannot search pictures by it")
        return self._index.nearest(unit(encoder.encode_text([text.lower()]))[0])

    def draft_now(self, items: Sequence[Item]) -> None:
        """By the server's method, from the library as it stands."""
        self._draft(self._final, items)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        if self._quick is not self._final:
            self._quick.close()

    def _revision(self) -> int:
        return self._library.store.db.get("revision", 0)

    def _is_stale(self, item: Item) -> bool:
        return bool(
            item.state in _OPEN and item.proposal and item.proposal.revision != self._revision()
        )

    def _wants_quick(self, item: Item) -> bool:
        if item.is_gone or item.file_error or item.caption_error:
            return False
        if item.proposal is None:
            return True
        return (self._quick is self._final or not item.proposal.is_final) and self._is_stale(item)

    def _wants_final(self, item: Item) -> bool:
        if item.is_gone or item.state not in _OPEN or not item.proposal:
            return False
        return not item.proposal.is_final or self._is_stale(item)

    def _draft_quickly(self) -> bool:
        urgent = chain(self._in_view, self._near, list(self._collection.dropped.values()))
        if not (due := list(islice(filter(self._wants_quick, urgent), _QUICK_BATCH))):
            # Pictures with a caption come last: they need only a vector, to be searched.
            new = [i for i in self._collection.items() if i.fields and not i.proposal]
            new.sort(key=lambda item: item.fields is not None and item.fields.by_person)
            due = list(islice(filter(self._wants_quick, new), _QUICK_BATCH))
        self._draft(self._quick, due)
        for writer in self._workers[1:]:
            writer.wake()
        return bool(due)

    def _draft_finally(self) -> bool:
        redone = (item for item in self._near if item.proposal and item.proposal.is_final)
        due = list(islice(filter(self._wants_final, chain(self._in_view, redone)), _WRITER_BATCH))
        if not due:
            items = self._collection.items()
            if any(item.state == "waiting" for item in items):  # every picture gets a caption first
                return False
            rest = (item for item in items if item.proposal and not item.proposal.is_final)
            due = list(islice(filter(self._wants_final, rest), _WRITER_BATCH))
        self._draft(self._final, due)
        return bool(due)

    def _draft(self, engine: Engine, items: Sequence[Item]) -> None:
        items = [i for i in map(self._collection.read, dict.fromkeys(items)) if not i.file_error]
        revision, futures = self._revision(), engine.submit([item.source for item in items])
        for item, future in zip(items, futures, strict=True):
            future.exception()  # waits, outside the lock
            with self._noting:
                self._note(item, future, engine is self._final, revision)
            self._collection.changed(item)

    def _note(self, item: Item, future: Future[Captioned], is_final: bool, revision: int) -> None:
        try:
            picture, caption = future.result()
        except Exception as error:
            if item.proposal and isinstance(error, LibraryError):  # it keeps its last caption
                item.proposal = replace(item.proposal, revision=revision, is_final=True)
                return
            item.caption_error = cause(error)
            if not isinstance(error, CutlineError):
                log.exception("Captioning %s failed", item.name)
            return
        if item.vector is None and picture.thumbnail:
            item.thumbnail, item.memo = pixels.to_jpeg(picture.thumbnail), picture.memo
            item.vector = picture.vector
            self._index.add(item, picture.vector)
        if is_final or not (item.proposal and item.proposal.is_final):
            item.proposal, item.caption_error = Proposal.of(caption, is_final, revision), None


class _Worker(threading.Thread):
    """Once woken, it repeats a step until that finds nothing to do."""

    def __init__(self, step: Callable[[], bool]) -> None:
        super().__init__(daemon=True)
        self._step, self._changed = step, threading.Condition()
        self._is_woken = self._is_closed = self.is_busy = False

    def wake(self) -> None:
        with self._changed:
            self._is_woken = self.is_busy = True
            self._changed.notify()

    def close(self) -> None:
        self._is_closed = True
        self.wake()
        self.join()

    def run(self) -> None:
        while True:
            with self._changed:
                self.is_busy = self._is_woken
                self._changed.wait_for(lambda: self._is_woken)
                self._is_woken = False
            if self._is_closed:
                return
            try:
                if self._step():
                    self.wake()
            except Exception as error:  # the next request tries again
                log.warning("%s", error, exc_info=not isinstance(error, CutlineError))
