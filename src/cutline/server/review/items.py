"""One picture under review: what its files hold, what Cutline proposes, and what is shown."""

import json
import pickle
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import platformdirs

from cutline.formats.provenance import fingerprint
from cutline.formats.sidecars.editing import Fields
from cutline.methods import Caption
from cutline.text.modifiers import without_word
from cutline.text.stopwords import STOP_WORDS
from cutline.text.words import carried_over, words

STATES = ("doubtful", "ready", "waiting", "failed", "accepted", "saved")  # in the queue's order
DOUBTFUL_ABOVE = 0.15  # the probability that a word is false; an ordinary word has about 0.02


@dataclass(frozen=True, slots=True)
class Proposal:
    text: str
    confidence: float
    needs_review: bool
    keywords: tuple[str, ...]
    words: str
    phrases: list[dict[str, Any]]
    is_final: bool  # or else by `fast`, while the writer has not reached the picture
    revision: int  # of the library that gave it
    # Both are packed, which takes a fraction of the objects' memory.
    packed_caption: bytes = field(repr=False)
    packed_memo: bytes = field(repr=False)  # the picture's, which only this method can use again

    @classmethod
    def of(cls, caption: Caption, memo: object, is_final: bool, revision: int) -> Self:
        return cls(
            caption.text,
            float(caption.confidence),
            bool(caption.needs_review),
            caption.keywords,
            caption.words,
            doubtful_phrases(caption.text, caption.word_error_probs),
            is_final,
            revision,
            *(zlib.compress(pickle.dumps(value), 1) for value in (caption, memo)),
        )

    @property
    def caption(self) -> Caption:
        """With its evidence."""
        return pickle.loads(zlib.decompress(self.packed_caption))

    @property
    def memo(self) -> dict[Any, Any]:
        return pickle.loads(zlib.decompress(self.packed_memo))


class Encoded(NamedTuple):
    vector: np.ndarray
    thumbnail: bytes  # as JPEG: a tenth of the memory


@dataclass(frozen=True)
class Marks:
    """What a sidecar cannot say of its text, kept in the user's state folder.

    Each is the fingerprint of a text, so it lapses when another program changes that text.
    """

    accepted: str = ""  # a caption that was accepted unopened, and so is still a draft on disk
    edited: str = ""  # a draft that was changed in bulk, which no new proposal replaces
    unlearnt: str = ""  # a caption that the library has yet to learn
    keywords: str = ""  # a list that was chosen on the page
    drafted: tuple[str, ...] = ()  # those of its keywords that Cutline proposed

    @classmethod
    def read(cls, id: str) -> Self:
        try:
            return cls(**json.loads(_marks_path(id).read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls()

    def write(self, id: str) -> None:
        with suppress(OSError):  # with no home folder they last until the next scan
            if self == Marks():
                _marks_path(id).unlink(missing_ok=True)
            else:
                _marks_path(id).parent.mkdir(parents=True, exist_ok=True)
                _marks_path(id).write_text(json.dumps(asdict(self)), "ascii")


def _marks_path(id: str) -> Path:
    return platformdirs.user_state_path("cutline", False) / "review" / id


def list_fingerprint(keywords: tuple[str, ...]) -> str:
    return fingerprint(json.dumps(sorted(keywords)))


@dataclass(eq=False, slots=True)
class Item:
    key: str  # in the library
    name: str
    path: Path
    dropped_bytes: int | None = None  # None for a folder's picture
    # The same after a restart, so that a page left open cannot save to another picture.
    id: str = field(init=False)
    stamp: str = ""  # the picture file's size and time
    fields: Fields | None = None  # None until the files have been read
    marks: Marks = field(default_factory=Marks)
    proposal: Proposal | None = None
    file_error: str | None = None
    caption_error: str | None = None
    group: str | None = None  # the id of the first of its near-duplicates
    is_gone: bool = False
    encoded: Encoded | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self.id = fingerprint(self.key.encode())[1:]

    @property
    def is_dropped(self) -> bool:
        return self.dropped_bytes is not None

    @property
    def state(self) -> str:
        if self.fields and self.fields.by_person:
            return "saved"
        if self._is_marked(self.marks.accepted):
            return "accepted"
        if self.file_error or self.caption_error:
            return "failed"
        if self.proposal is None:
            return "waiting"
        return "doubtful" if self.proposal.needs_review else "ready"

    @property
    def is_done(self) -> bool:
        return self.state in ("saved", "accepted")

    @property
    def version(self) -> str | None:
        """Changes with the picture and its sidecars. A save names the one that it replaces."""
        held = self.stamp, self.fields, self.marks.accepted
        return fingerprint(ascii(held)) if self.fields else None

    @property
    def is_unlearnt(self) -> bool:
        return self._is_marked(self.marks.unlearnt)

    def place(self) -> tuple[int, float]:
        """In the queue."""
        sure = self.proposal.confidence if self.proposal and not self.is_done else 0
        return STATES.index(self.state), sure

    def keywords(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Those to show, and those of them that are Cutline's."""
        held, proposal = self.fields or Fields(), self.proposal
        is_chosen = self.marks.keywords and self.marks.keywords == list_fingerprint(held.keywords)
        if is_chosen or not proposal or self.is_done:
            approved = (word for word in held.keywords if fingerprint(word) in self.marks.drafted)
            return held.keywords, tuple(dict.fromkeys([*held.drafted, *approved]))
        theirs = [word for word in held.keywords if word not in held.drafted]
        ours = tuple(w for w in proposal.keywords if w.casefold() not in map(str.casefold, theirs))
        return (*theirs, *ours), ours

    def to_dict(self) -> dict[str, Any]:
        """A row of the page. What is empty is left out, as a folder has thousands."""
        if self.is_gone:
            return {"id": self.id, "gone": True}
        held, state, (keywords, drafted) = self.fields or Fields(), self.state, self.keywords()
        is_settled = self.is_done or self._is_marked(self.marks.edited)
        shown = None if is_settled else self.proposal
        row = {
            "id": self.id,
            "name": self.name,
            "state": state,
            "dropped": self.is_dropped,
            "caption": shown.text if shown else held.caption or None,
            "confidence": self.proposal and self.proposal.confidence,
            "error": self.file_error or self.caption_error,
        }
        more = {
            "version": self.version,
            "stamp": self.stamp,
            "group": self.group,
            "quick": shown and not shown.is_final,
            "phrases": shown and shown.phrases,
            "keywords": keywords,
            "drafted": drafted,
            "keywords_written": keywords and keywords == held.keywords,
            "words": held.words or (self.proposal and self.proposal.words),
            "words_written": bool(held.words),
        }
        return row | {name: value for name, value in more.items() if value}

    def _is_marked(self, mark: str) -> bool:
        return bool(mark and self.fields and mark == fingerprint(self.fields.caption))


def doubtful_phrases(text: str, doubts: Sequence[float]) -> list[dict[str, Any]]:
    """The caption, then each shorter form of it that still has a word in doubt.

    Each has its `text` and the places of its `marked` words and, where the most doubtful that
    can go is not the subject, the `phrase` to drop and the text `without` it.
    """
    forms: list[dict[str, Any]] = []
    while len(said := text.split()) == len(doubts) and (marked := _doubtful_words(said, doubts)):
        forms.append({"text": text, "marked": marked})
        choices = (without_word(text, at) for at in sorted(marked, key=lambda at: -doubts[at]))
        if not (shorter := next(filter(None, choices), "")):
            break
        stays = carried_over([1] * len(shorter.split()), shorter, text)
        gone = " ".join(word for word, is_kept in zip(said, stays, strict=True) if not is_kept)
        forms[-1] |= {"phrase": gone.rstrip(".!?,"), "without": shorter}
        text, doubts = shorter, carried_over(doubts, text, shorter)
    return forms


def _doubtful_words(said: list[str], doubts: Sequence[float]) -> list[int]:
    return [
        at
        for at, word in enumerate(said)
        if doubts[at] > DOUBTFUL_ABOVE and not STOP_WORDS.issuperset(words(word))
    ]
