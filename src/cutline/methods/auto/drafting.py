"""The writer's part for one picture: propose sentences, clean them, and score any text."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.special import expit

from cutline.encoders import Picture, load_text_encoder
from cutline.encoders.hub import SIGLIP2
from cutline.encoders.pixels import colourfulness
from cutline.errors import ImageError
from cutline.formats import load_image
from cutline.methods.auto import thresholds
from cutline.methods.auto.features import Features, Witnesses
from cutline.methods.auto.ranker import Ranker
from cutline.methods.polish import is_sound, obeys
from cutline.methods.query import content_of
from cutline.methods.settings import Settings
from cutline.runtime import Device
from cutline.store import Hit
from cutline.tagging.tagger import Tagger
from cutline.text.guesses import guesses
from cutline.text.modifiers import beginnings, without_modifiers, without_phrases
from cutline.writer import prompt, tower
from cutline.writer.search import BeamSearch
from cutline.writer.writer import Checked, Writer

_MONOCHROME = "black-", "sepia", "grayscale", "black and white photograph"
_OF_ITSELF = re.compile(r"\b(\w+) of an? (?:[\w-]+ )*?\1\b")


class Models(NamedTuple):
    writer: Writer
    tagger: Tagger
    ranker: Ranker
    device: Device


class Scored(NamedTuple):
    text: str
    criteria: dict[str, float]
    surprise_nats: float  # a token
    word_doubts: tuple[float, ...]  # for each word, the probability that it is false


class Drafting:
    """Results are kept with the picture, so deciding again after a correction costs little."""

    def __init__(
        self, models: Models, picture: Picture, retrieved: Sequence[Hit], settings: Settings
    ) -> None:
        self.models, self.picture, self.retrieved = models, picture, retrieved
        self.settings = settings
        self.memo = picture.memo.setdefault(
            (settings.require, settings.ban, settings.max_words), {}
        )
        self.tags = models.tagger.probabilities(picture.vector)
        self._witnesses: Witnesses | None = None

    def propose(self, after: str = "") -> list[str]:
        """The writer's drafts of a first sentence or of a further one, likeliest first."""
        return propose_together([self], after)[0]

    def search(self, after: str) -> BeamSearch:
        require, ban = () if after else self.settings.require, self.settings.ban
        assert self.picture.thumbnail
        if colourfulness(self.picture.thumbnail) > thresholds.MONOCHROME_LEVELS:
            ban += _MONOCHROME
        context = self.witnesses.context
        return self.models.writer.search(
            context, thresholds.BEAMS, after, require, ban, self.settings.max_words
        )

    def shortlist(
        self, drafts: Sequence[str], keeps: Callable[[str], bool], after: str = ""
    ) -> list[str]:
        """The best drafts by the writer's own checks, and plainer forms of the very best.

        Scoring a text takes SigLIP 2's text tower, which is too slow for them all.
        """
        if drafts and (key := ("shortlist", after, *drafts)) not in self.memo:
            checked = dict(zip(drafts, self._checked(drafts, after), strict=True))
            ordered = sorted(drafts, key=lambda text: -_promise(checked[text]))
            *first, spare = [*ordered, ordered[0]][: thresholds.FINALISTS]
            plainer = filter(keeps, _plainer(first[0], checked[first[0]]))
            others = [text for text in plainer if text not in first] or [spare]
            self.memo[key] = list(dict.fromkeys(first + others))
        return self.memo[key] if drafts else []

    def score(self, texts: Sequence[str], after: str = "") -> list[Scored]:
        if texts and (key := ("scores", after, *texts)) not in self.memo:
            measured = self.features(texts, after), self._checked(texts, after)
            self.memo[key] = [
                Scored(
                    text,
                    self.models.ranker.criteria(found),
                    found["surprise_per_token"],
                    tuple(expit(checked.false).tolist()),
                )
                for text, found, checked in zip(texts, *measured, strict=True)
            ]
        return self.memo[key] if texts else []

    def features(self, texts: Sequence[str], after: str = "") -> list[Features]:
        return self.witnesses.features(texts, self.propose(after), after)

    def release(self) -> None:
        """Free the writer's key-value cache, which takes 15 MB."""
        self._witnesses = None

    @property
    def witnesses(self) -> Witnesses:
        """Not a `cached_property`: in Python 3.11 all pictures would wait on its one lock."""
        self._witnesses = self._witnesses or self._look()
        return self._witnesses

    def _look(self) -> Witnesses:
        writer, tagger, _, device = self.models
        tags = dict.fromkeys(self.settings.require, 1.0) | tagger.best(self.tags, prompt.MOST_TAGS)
        context = writer.prompted(writer.image_tokens(self._image()), self.picture.vector, tags)
        encoder = load_text_encoder(SIGLIP2, device)
        return Witnesses(self.picture, encoder, tagger, self.tags, writer, context, self.retrieved)

    def _checked(self, texts: Sequence[str], after: str) -> list[Checked]:
        return self.models.writer.checked(self.witnesses.context, texts, after)

    def _image(self) -> Image.Image:
        if self.picture.source is not None:
            with suppress(ImageError):  # the file has gone since it was encoded
                return load_image(self.picture.source, tower.SIDE_PX)
        assert self.picture.thumbnail
        return self.picture.thumbnail


def propose_together(pictures: Sequence[Drafting], after: str = "") -> list[list[str]]:
    """`propose` for pictures that share their models and settings, at less cost than one by one."""
    if new := [each for each in pictures if ("drafts", after) not in each.memo]:
        found = new[0].models.writer.drafts([each.search(after) for each in new])
        for each, drafts in zip(new, found, strict=True):
            each.memo["drafts", after] = drafts
    return [each.memo["drafts", after] for each in pictures]


def _promise(checked: Checked) -> float:
    """The log-probability, by the writer's checks, that the text is true and particular."""
    doubts = [-checked.verdicts["true"], -checked.verdicts["particular"]]
    false_words = np.logaddexp(0, checked.false).sum()
    return float(
        thresholds.LIKELIHOOD_WEIGHT * checked.logprobs.sum()
        - np.logaddexp(0, doubts).sum()
        - false_words
    )


def _plainer(text: str, checked: Checked) -> list[str]:
    """The text without its least certain modifier, if that is in doubt, or without a phrase."""
    forms = without_modifiers(text)
    doubts = {at: checked.false[at] for at in forms if at < len(checked.false)}
    if not doubts or max(doubts.values()) < thresholds.MODIFIER_LOGIT:
        return without_phrases(text)
    return [forms[max(doubts, key=lambda at: doubts[at])], *without_phrases(text)]


def is_clean(text: str, settings: Settings, dress: Callable[[str], str] = str) -> bool:
    """Whether it is sound, guesses nothing, and obeys the settings once it is dressed."""
    guessed = any(guess not in " ".join(settings.require) for guess in guesses(text))
    is_whole = len(text.split()) >= thresholds.FEWEST_WORDS and is_sound(text)
    return is_whole and not (guessed or _echoes(text)) and obeys(dress(text), settings)


def clean(drafts: Sequence[str], keeps: Callable[[str], bool]) -> list[str]:
    """The drafts that `keeps` passes or, if it passes none, their beginnings that it does."""
    starts = (f"{start.rstrip('.')}." for draft in drafts for start in beginnings(draft))
    passed = list(filter(keeps, drafts)) or list(filter(keeps, starts))
    return list(dict.fromkeys(passed))[: thresholds.CHECKED]


def _echoes(text: str) -> bool:
    """As in "a wooden table on a wooden table", or "a diagram of a block diagram"."""
    said = content_of(text)
    pairs = list(pairwise(said))
    return len(set(pairs)) < len(pairs) or bool(_OF_ITSELF.search(text))
