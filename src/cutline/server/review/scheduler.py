"""Caption in the background: a preview at once, then by the method, what is on screen first."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cutline.encoders import Picture, TextEncoder, pixels, unit
from cutline.errors import CutlineError, LibraryError
from cutline.formats.files import cause
from cutline.methods import Caption
from cutline.server.backend import Backend, Models
from cutline.server.learning import log
from cutline.server.process import ProcessEnded, portable
from cutline.server.refusals import Refusal
from cutline.server.review.collection import Collection
from cutline.server.review.items import Encoded, Item, Proposal

_NEAREST = 16  # unreviewed pictures that are captioned again after a correction
_FIRST_BATCH, _FINAL_BATCH = 16, 2  # small, as what comes into view waits for the one in hand
NEAR_DUPLICATE_COSINE = 0.95


class _Asked(NamedTuple):
    path: Path
    encoded: Encoded | None
    earlier: Proposal | None


_Outcome = tuple[Encoded, Proposal] | Exception


class Scheduler:
    """A proposal is redone after a correction only if it is in view or near that picture."""

    def __init__(self, backend: Backend, collection: Collection) -> None:
        self._backend, self._collection = backend, collection
        self._index = VectorIndex()
        self._in_view: list[Item] = []
        self._near: list[Item] = []
        self._noting = threading.Lock()
        steps = [self._draft_first, *([self._draft_final] if backend.has_preview else [])]
        self._workers = list(map(_Worker, steps))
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
        if self._due_first(items) or self._due_final(items):
            self.wake()

    def corrected(self, item: Item) -> None:
        self._near = [*self.near(item), *self._near][: 4 * _NEAREST]
        self.wake()

    def near(self, item: Item) -> list[Item]:
        found = self._index.nearest(item.encoded.vector) if item.encoded else ()
        return list(islice(filter(_is_open, found), _NEAREST))

    def search(self, text: str) -> list[Item]:
        """The pictures that have been encoded, by how well they fit the text."""
        return list(self._index.nearest(self._backend.run(_encode_text, text)))

    def caption_of(self, item: Item) -> Caption:
        """With its evidence. It is made now if there is none yet."""
        if not (item.proposal or item.file_error):
            self.draft([item])
        if item.file_error or not item.proposal:
            raise Refusal(409 if item.file_error else 400, item.to_dict()["error"])
        return item.proposal.caption

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _revision(self) -> int:
        return self._backend.library.store.db.get("revision", 0)

    def _due_first(self, items: Iterable[Item]) -> list[Item]:
        """Those with no proposal, or with one of the first kind that the library has outdated."""
        revision, has_preview = self._revision(), self._backend.has_preview

        def is_due(item: Item) -> bool:
            if (last := item.proposal) is None:
                return not (item.file_error or item.caption_error)
            return last.is_final != has_preview and last.revision != revision and _is_open(item)

        return list(islice((i for i in items if not i.is_gone and is_due(i)), _FIRST_BATCH))

    def _due_final(self, items: Iterable[Item]) -> list[Item]:
        revision = self._revision()
        behind = (
            i for i in items if (p := i.proposal) and not (p.is_final and p.revision == revision)
        )
        return list(islice(filter(_is_open, behind), _FINAL_BATCH))

    def _draft_first(self) -> bool:
        collection = self._collection
        urgent = chain(self._in_view, self._near, list(collection.dropped.values()))
        if not (due := self._due_first(urgent)):
            new = [item for item in collection.items() if item.fields and not item.proposal]
            # Pictures with a person's caption come last: they need only a vector, to be searched.
            due = self._due_first(chain((item for item in new if not item.is_done), new))
        self.draft(due, is_final=not self._backend.has_preview)
        for worker in self._workers[1:]:
            worker.wake()
        return bool(due)

    def _draft_final(self) -> bool:
        redone = (item for item in self._near if item.proposal and item.proposal.is_final)
        if not (due := self._due_final(chain(self._in_view, redone))):
            items = self._collection.items()
            if any(item.state == "waiting" for item in items):  # every picture gets a caption first
                return False
            due = self._due_final(i for i in items if i.proposal and not i.proposal.is_final)
        self.draft(due, is_final=True)
        return bool(due)

    def draft(self, items: Sequence[Item], is_final: bool = True) -> None:
        """By the server's method or else its preview, from the library as it stands."""
        items = [i for i in map(self._collection.read, dict.fromkeys(items)) if not i.file_error]
        if not items:
            return
        asked = [_Asked(item.path, item.encoded, item.proposal) for item in items]
        revision = self._revision()
        try:
            outcomes = self._backend.run(_propose, asked, is_final, revision)
        except ProcessEnded as error:  # one of these may be the cause, so none is tried unasked
            outcomes = [error] * len(items)
        for item, outcome in zip(items, outcomes, strict=True):
            with self._noting:
                self._note(item, outcome, revision)
            self._collection.changed(item)

    def _note(self, item: Item, outcome: _Outcome, revision: int) -> None:
        if not isinstance(outcome, Exception):
            encoded, proposal = outcome
            if not item.encoded:
                item.encoded = encoded
                self._index.add(item, encoded.vector)
            if proposal.is_final or not (item.proposal and item.proposal.is_final):
                item.proposal, item.caption_error = proposal, None
        elif item.proposal and isinstance(outcome, LibraryError):  # it keeps its last caption
            item.proposal = replace(item.proposal, revision=revision, is_final=True)
        elif isinstance(outcome, CutlineError | OSError):
            item.caption_error = cause(outcome)
        else:
            item.caption_error = "captioning failed; the server's log says why"
            log.error("Captioning %s failed: %s", item.name, outcome)


def _is_open(item: Item) -> bool:
    return not item.is_gone and item.state in ("doubtful", "ready")


def _propose(models: Models, asked: list[_Asked], is_final: bool, revision: int) -> list[_Outcome]:
    def source(path: Path, encoded: Encoded | None, earlier: Proposal | None) -> Path | Picture:
        if not encoded:
            return path
        memo = earlier.memo if earlier and earlier.is_final == is_final else {}
        return Picture(encoded.vector, pixels.from_jpeg(encoded.thumbnail), path, memo)

    outcomes: list[_Outcome] = []
    for future in (models.engine if is_final else models.preview).submit([*starmap(source, asked)]):
        if error := future.exception():
            outcomes.append(portable(error))
            continue
        picture, caption = future.result()
        assert picture.thumbnail
        encoded = Encoded(picture.vector, pixels.to_jpeg(picture.thumbnail))
        outcomes.append((encoded, Proposal.of(caption, picture.memo, is_final, revision)))
    return outcomes


def _encode_text(models: Models, text: str) -> np.ndarray:
    if not isinstance(encoder := models.library.encoder, TextEncoder):
        raise Refusal(409, f"{encoder.name} reads no text, so it cannot search pictures by it")
    return unit(encoder.encode_text([text.lower()]))[0]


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


class VectorIndex:
    """The vectors of the pictures under review: search, and groups of near-duplicates."""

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
