"""Add one picture at a time to the library, take that back, and refit in the background."""

import hashlib
import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cutline.errors import CutlineError, ImageError
from cutline.formats import Record
from cutline.formats.files import MAX_CAPTION_CHARS, one_line
from cutline.library import Forgotten, Library
from cutline.server.refusals import Refusal
from cutline.store import Example
from cutline.store.examples import short_name

REVIEWED = "review"  # the source of every example learnt here
UPLOADED = "upload/"  # starts the key of a picture that has no path
_QUIET_S = 5.0  # a refit waits for a pause in the corrections

log = logging.getLogger("cutline.server")


def upload_key(image: bytes, name: str) -> str:
    name = one_line(short_name(name)) or "picture"
    return f"{UPLOADED}{hashlib.sha256(image).hexdigest()[:16]}/{name}"


def checked(caption: str) -> str:
    if not 0 < len(caption := one_line(caption).strip()) <= MAX_CAPTION_CHARS:
        raise Refusal(400, f"a caption needs 1 to {MAX_CAPTION_CHARS:,} characters")
    return caption


def check_writable(library: Library) -> None:
    if not library.store.db.writable:
        raise Refusal(409, f"the library {library.path} is read-only; serve a copy of it")


@dataclass(frozen=True)
class Added:
    """An example, and the one whose place it took."""

    example: Example
    replaced: Example | None


class Learner:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._lock = threading.Lock()
        self._changed, self._closed = threading.Event(), threading.Event()
        self._refitter = threading.Thread(target=self._refit_when_due, daemon=True)
        self._refitter.start()

    def learn(self, key: str, image: Path | bytes, captions: Sequence[str]) -> Added:
        """Committed to the disk when it returns."""
        check_writable(self.library)
        store = self.library.store
        with self._lock:
            # The library also replaces a namesake, if this is that file after a move.
            namesakes = store.by_name(short_name(key))
            earlier = [replace(e, thumbnail=store.thumbnail(e.id)) for e in namesakes]
            record = Record(key, tuple(captions), image)
            if failures := self.library.add_records([record], REVIEWED).failures:
                raise ImageError(failures[0][1])
            now = store.by_keys([key, *(e.key for e in earlier)])
            replaced = next((e for e in earlier if e.key == key or e.key not in now), None)
            learnt = now[key]
            if replaced and (learnt.source, learnt.group) != (REVIEWED, replaced.group):
                small = store.thumbnail(learnt.id)
                learnt = replace(learnt, source=REVIEWED, group=replaced.group, thumbnail=small)
                self.library.restore(learnt, key)
        self._changed.set()
        return Added(learnt, replaced)

    def take_back(self, learnt: Added) -> None:
        """Leaves alone an example that was forgotten or learnt anew since."""
        key = learnt.example.key
        with self._lock:
            current = self.library.store.by_keys([key]).get(key)
            if not (current and current.captions == learnt.example.captions):
                return
            if learnt.replaced:
                self.library.restore(learnt.replaced, key)
            else:
                self.library.forget(key)
        self._changed.set()

    def forget(self, example: int) -> Forgotten:
        check_writable(self.library)
        with self._lock:
            if not (found := self.library.store.by_id(example)):
                raise Refusal(404, "the library has no such example; it may have been replaced")
            return self.library.forget(found.key)

    def close(self) -> None:
        self._closed.set()
        self._changed.set()
        self._refitter.join()

    def _refit_when_due(self) -> None:
        while not self._closed.is_set() and self._changed.wait():
            self._changed.clear()
            if self._closed.wait(_QUIET_S) or self._changed.is_set():
                continue
            try:
                if self.library.refit_is_due():
                    self.library.refit(self._stop_if_closed)
            except Exception as error:  # the parts of the last fit still serve
                if not self._closed.is_set():
                    is_bug = not isinstance(error, CutlineError)
                    log.warning("The library was not refitted: %s", error, exc_info=is_bug)

    def _stop_if_closed(self, *_: object) -> None:
        if self._closed.is_set():
            raise Refusal(503, "the server is stopping")
