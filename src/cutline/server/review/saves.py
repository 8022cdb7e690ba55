"""Write what a person decided, have the library learn it, and take it back."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field

from cutline.errors import CutlineError, FormatError
from cutline.formats import Saved
from cutline.formats.files import MAX_CAPTION_CHARS, cause, lines, one_line
from cutline.formats.provenance import fingerprint
from cutline.formats.sidecars.editing import Fields
from cutline.server.backend import Backend
from cutline.server.learning import Added, Learner, check_writable, checked, log
from cutline.server.refusals import Refusal
from cutline.server.review.collection import Collection
from cutline.server.review.items import Item, Marks, list_fingerprint
from cutline.server.review.scheduler import Scheduler

T = TypeVar("T")
_UNDO_SAVES = 200


class Change(BaseModel):
    """To one picture. A field that is left out stays as it is."""

    id: str
    version: str | None = Field(description="The picture's, as it was shown.")
    how: Literal["reviewed", "accepted", "edited"] = Field(
        default="reviewed",
        description="reviewed: a person's words, which are learnt. accepted: done, but still "
        "marked as a draft. edited: whoever wrote the caption, and whether it is done, stay.",
    )
    caption: str | None = None
    keywords: list[Annotated[str, Field(max_length=200)]] | None = Field(
        default=None, max_length=1000
    )
    words: str | None = Field(default=None, max_length=MAX_CAPTION_CHARS)


@dataclass(eq=False)
class Step:
    """One picture's part of a save, and what it replaced."""

    item: Item
    fields: Fields
    marks: Marks
    sidecars: Saved | None = None
    learnt: Future[Added] | None = None

    @property
    def files(self) -> list[str]:
        return [file.name for file in self.sidecars.files] if self.sidecars else []


class Saves:
    """A sidecar is on the disk when `save` returns. The library follows, in the same order."""

    def __init__(self, collection: Collection, backend: Backend, scheduler: Scheduler) -> None:
        self._collection, self._backend, self._scheduler = collection, backend, scheduler
        self._saves: dict[str, dict[str, Step]] = {}  # by the save's id and the picture's
        self._learning = ThreadPoolExecutor(1)
        self._last_job: Future[Any] = self._learning.submit(lambda: None)
        self._submitting = threading.Lock()
        self.problem: str | None = None  # why the library did not follow

    @property
    def is_learning(self) -> bool:
        return not self._last_job.done()

    def save(self, save_id: str, change: Change, wait: bool = False) -> Step:
        """Sent twice, it is done once. With `wait`, it is also learnt, or else taken back."""
        check_writable(self._backend.library)
        with self._collection.files:
            if step := self._saves.get(save_id, {}).get(change.id):
                return step
            item = self._collection.read(self._collection[change.id])
            if item.fields is None:
                raise FormatError(item.file_error)
            if change.version != item.version and not _is_made(change, item.fields):
                raise Refusal(409, f"{item.name} or its caption was changed elsewhere")
            step = self._write(item, item.fields, change)
            self._saves.setdefault(save_id, {})[item.id] = step
            if len(self._saves) > _UNDO_SAVES:
                del self._saves[next(iter(self._saves))]
        # A dropped picture has no sidecar, so its caption is safe only once it is learnt.
        if step.learnt and (wait or item.is_dropped) and (error := step.learnt.exception()):
            self.undo(save_id, item.id)
            raise error
        return step

    def steps(self, save_id: str) -> list[Step]:
        if not (steps := list(self._saves.get(save_id, {}).values())):
            raise Refusal(409, "that save cannot be undone: it is too old, or the server restarted")
        return steps

    def last_of(self, item: Item) -> str:
        """The id of the last save that changed this picture."""
        for save_id, steps in reversed(list(self._saves.items())):
            if item.id in steps:
                return save_id
        raise Refusal(409, f"there is nothing to undo for {item.name}")

    def undo(self, save_id: str, id: str) -> Item:
        with self._collection.files:
            if (step := self._saves.get(save_id, {}).get(id)) is None:  # another tab came first
                return self._collection[id]
            if self.last_of(step.item) != save_id:
                raise Refusal(409, f"{step.item.name} was saved again since; it is left as it is")
            if step.sidecars:
                step.sidecars.undo()
            del self._saves[save_id][id]
            item = self._settle(step.item, step.fields, step.marks)
            if learnt := step.learnt:
                self._later(item, lambda: self._take_back(learnt))
        return item

    def flush(self) -> None:
        """Wait until the library has followed."""
        self._last_job.exception()

    def resume(self, items: Iterable[Item]) -> None:
        """Learn what was saved but not learnt when a server stopped, or when learning failed."""
        for item in items:
            if item.is_unlearnt and item.fields:
                self._learn(item, item.fields.caption)

    def follow_library(self, dropped: list[Item]) -> None:
        """A dropped picture is saved for as long as the library has its example."""
        if not (dropped and (job := self._last_job).done()):
            return
        known = self._backend.library.store.by_keys(item.key for item in dropped)
        with self._collection.files:
            if job is not self._last_job:  # a save came between, so `known` may be behind
                return
            for item in dropped:
                held = item.fields or Fields()
                if example := known.get(item.key):
                    held = replace(held, caption="\n".join(example.captions), by_person=True)
                elif held.by_person:
                    held = Fields()
                if held != item.fields:
                    self._settle(item, held, item.marks)

    def close(self) -> None:
        self._learning.shutdown()

    def _write(self, item: Item, held: Fields, change: Change) -> Step:
        if change.how == "accepted" and held.by_person:
            raise Refusal(409, f"{item.name} has a person's caption, which is kept")
        reviewed = change.how == "reviewed" or held.by_person
        step, marks, now = Step(item, held, item.marks), item.marks, held
        caption = keywords = None
        if change.caption is not None:
            caption = checked(change.caption)
            if reviewed and self._has_one_caption(item):  # its line breaks are a person's
                caption = change.caption.strip()
            elif reviewed:
                caption = "\n".join(
                    dict.fromkeys(filter(None, map(one_line, lines(change.caption))))
                )
            now = replace(now, caption=caption, by_person=reviewed)
            marks = replace(marks, accepted="", edited="", unlearnt="")
            if mark := self._mark_for(item, change.how):
                marks = replace(marks, **{mark: fingerprint(caption)})  # type: ignore[arg-type]
        if change.keywords is not None:
            keywords = tuple(dict.fromkeys(filter(None, map(one_line, change.keywords))))
            ours = tuple(word for word in item.keywords()[1] if word in keywords)
            now = replace(now, keywords=keywords, drafted=() if reviewed else ours)
            chosen = list_fingerprint(keywords) if item.proposal else ""
            marks = replace(marks, keywords=chosen, drafted=tuple(map(fingerprint, ours)))
        if change.words is not None:
            now = replace(now, words=change.words.strip())
        if not item.is_dropped:
            words = None if change.words is None else now.words
            step.sidecars = self._collection.disk.editor.edit(
                item.path, caption, reviewed, keywords, now.drafted, words
            )
        self._settle(item, now, marks)
        if caption and marks.unlearnt:
            step.learnt = self._learn(item, caption)
        return step

    def _has_one_caption(self, item: Item) -> bool:
        """XMP has one description; elsewhere each line is a caption."""
        return self._collection.write == "xmp" and not item.is_dropped

    def _mark_for(self, item: Item, how: str) -> str | None:
        """Which of `Marks` a new caption gets."""
        if how != "edited":
            return "unlearnt" if how == "reviewed" else "accepted"
        if item.state != "saved":
            return "accepted" if item.state == "accepted" else "edited"
        # An example follows its sidecar, but a change in bulk makes no new one.
        is_example = item.is_unlearnt or self._backend.library.store.by_keys([item.key])
        return "unlearnt" if is_example else None

    def _settle(self, item: Item, fields: Fields, marks: Marks) -> Item:
        if item.is_dropped:
            item.fields, item.marks = fields, marks
        else:
            marks.write(item.id)
            item = self._collection.read(item)
        self._collection.changed(item)
        return item

    def _learn(self, item: Item, caption: str) -> Future[Added]:
        captions = [one_line(caption)] if self._has_one_caption(item) else caption.split("\n")

        def learn() -> Added:
            path = self._collection.checked_path(item)
            learnt = self._backend.run(Learner.learn, item.key, path, captions)
            with self._collection.files:
                if item.marks.unlearnt == fingerprint(caption):
                    item.marks = replace(item.marks, unlearnt="")
                    if not item.is_dropped:
                        item.marks.write(item.id)
            return learnt

        return self._later(item, learn)

    def _take_back(self, learnt: Future[Added]) -> None:
        if not learnt.exception():
            self._backend.run(Learner.take_back, learnt.result())

    def _later(self, item: Item, job: Callable[[], T]) -> Future[T]:
        def run() -> T:
            try:
                done = job()
            except Exception as error:
                self.problem = f"the library did not follow the save of {item.name}: {cause(error)}"
                log.warning("%s", self.problem, exc_info=not isinstance(error, CutlineError))
                raise
            self.problem = None
            self._scheduler.corrected(item)
            return done

        with self._submitting:
            self._last_job = future = self._learning.submit(run)
        return future


def _is_made(change: Change, held: Fields) -> bool:
    """As when another tab saved the same, or the server stopped before it could reply."""
    return (
        held.by_person
        and change.caption == held.caption
        and change.words in (None, held.words)
        and (change.keywords is None or set(change.keywords) == set(held.keywords))
    )
