"""The writer's part for one picture: propose sentences, clean them, and score any text."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cutline.encoders import Picture, TextEncoder, load_text_encoder
from cutline.encoders.hub import SIGLIP2
from cutline.encoders.pixels import colourfulness
from cutline.methods.auto import ranker, thresholds
from cutline.methods.auto.features import Features, Witnesses
from cutline.methods.auto.ranker import Ranker, load_ranker
from cutline.methods.settings import Settings
from cutline.probability import expit
from cutline.runtime.devices import Device
from cutline.store import Hit
from cutline.tagging.tagger import Tagger, load_tagger
from cutline.text.fluency import echoes, is_sound
from cutline.text.guesses import guesses
from cutline.text.modifiers import beginnings, without_modifiers, without_phrases
from cutline.writer.context import Checked, Context, checked
from cutline.writer.large import LargeWriter, load_large_writer
from cutline.writer.search import BeamSearch, search_together
from cutline.writer.small import SmallWriter, load_small_model
from cutline.writer.words import MOST_TAGS

_MONOCHROME = "black-", "sepia", "grayscale", "black and white photograph"


class Models(NamedTuple):
    """The default's set, or that of `--fast`."""

    writer: LargeWriter | SmallWriter
    tagger: Tagger
    text_tower: TextEncoder | None
    ranker: Ranker
    limits: thresholds.ForWriter


def large_models(device: Device, writer: LargeWriter | None = None) -> Models:
    text_tower = _text_tower(device)
    writer = writer or load_large_writer(device)
    return Models(writer, load_tagger(), text_tower, load_ranker(ranker.LARGE), thresholds.LARGE)


def small_models(device: Device, writer: SmallWriter | None = None) -> Models:
    """With no text tower: it would take longer than all the rest, and double the download."""
    writer = writer or load_small_model().on(device)
    return Models(writer, load_tagger(), None, load_ranker(ranker.SMALL), thresholds.SMALL)


@functools.cache
def _text_tower(device: Device) -> TextEncoder:
    """Compiled now, in the thread that hears Ctrl-C and before the writer takes its memory."""
    (encoder := load_text_encoder(SIGLIP2, device)).encode_text(["A picture."])
    return encoder


class Scored(NamedTuple):
    text: str
    features: Features
    criteria: dict[str, float]
    word_error_probs: tuple[float, ...]  # for each word, the probability that it is false


class Drafting:
    """Results are kept with the picture, so deciding again after a correction costs little."""

    def __init__(
        self,
        models: Models,
        picture: Picture,
        retrieved: Sequence[Hit],
        settings: Settings,
        tags: np.ndarray | None = None,  # the tagger's probabilities, if they are known
    ) -> None:
        self.models, self.picture, self.retrieved = models, picture, retrieved
        self.settings = settings
        asked = models.limits, settings.require, settings.ban, settings.max_words
        self.memo = picture.memo.setdefault(asked, {})
        self.tags = models.tagger.probabilities(picture.vector) if tags is None else tags
        self._witnesses = Witnesses(picture, models.text_tower, models.tagger, self.tags, retrieved)
        self.context: Context | None = None  # the writer's, once it has looked at the picture

    def propose(self, after: str = "") -> list[str]:
        """The writer's drafts of a first sentence or of a further one, likeliest first."""
        return propose_together([self], after)[0]

    def search(self, after: str) -> BeamSearch:
        require, ban = () if after else self.settings.require, self.settings.ban
        thumbnail, limits = self.picture.thumbnail, self.models.limits
        if thumbnail and colourfulness(thumbnail) > thresholds.MONOCHROME_LEVELS:
            ban += _MONOCHROME
        assert self.context
        return BeamSearch(
            self.context,
            limits.beams,
            after,
            require,
            ban,
            self.settings.max_words,
            limits.length_nats,
        )

    def shortlist(self, drafts: Sequence[str], keeps: Callable[[str], bool]) -> list[str]:
        """The best drafts by the writer's own checks, and plainer forms of the very best.

        Scoring them all in full would take too long.
        """
        if drafts and (key := ("shortlist", *drafts)) not in self.memo:
            found = self._checked(drafts, "")
            ordered = sorted(drafts, key=lambda text: -_promise(found[text]))
            *first, spare = [*ordered, ordered[0]][: self.models.limits.finalists]
            plainer = filter(keeps, _plainer(first[0], found[first[0]]))
            others = [text for text in plainer if text not in first] or [spare]
            self.memo[key] = list(dict.fromkeys(first + others))
        return self.memo[key] if drafts else []

    def score(self, texts: Sequence[str], after: str = "") -> list[Scored]:
        if texts and (key := ("scores", after, *texts)) not in self.memo:
            found, criteria = self._checked(texts, after), self.models.ranker.criteria
            measured = self._witnesses.features(found, self.propose(after), after)
            scored = {
                text: Scored(text, f, criteria(f), tuple(expit(c.false).tolist()))
                for (text, c), f in zip(found.items(), measured, strict=True)
            }
            self.memo[key] = [scored[text] for text in texts]
        return self.memo[key] if texts else []

    def features(self, texts: Sequence[str], after: str = "") -> list[Features]:
        """Of texts that all differ."""
        return self._witnesses.features(self._checked(texts, after), self.propose(after), after)

    def _checked(self, texts: Sequence[str], after: str) -> dict[str, Checked]:
        _look_together([self])
        assert self.context
        return dict(zip(texts, checked(self.context, texts, after), strict=True))


def propose_together(pictures: Sequence[Drafting], after: str = "") -> list[list[str]]:
    """`propose` for pictures that share their models and settings, at less cost than one by one."""
    _look_together(new := [each for each in pictures if ("drafts", after) not in each.memo])
    for each, drafts in zip(new, search_together([e.search(after) for e in new]), strict=True):
        each.memo["drafts", after] = list(drafts)
    return [each.memo["drafts", after] for each in pictures]


def _look_together(pictures: Sequence[Drafting]) -> None:
    if new := [each for each in pictures if each.context is None]:
        writer, tagger, *_ = new[0].models
        required = dict.fromkeys(new[0].settings.require, 1.0)
        tags = [required | tagger.best(each.tags, MOST_TAGS) for each in new]
        for each, context in zip(new, writer.look([e.picture for e in new], tags), strict=True):
            each.context = context


def _promise(found: Checked) -> float:
    """The log-probability, by the writer's checks, that the text is true and particular."""
    logits = [-found.verdicts["true"], -found.verdicts["particular"]]
    false_words = np.logaddexp(0, found.false).sum()
    return float(
        thresholds.LIKELIHOOD_WEIGHT * found.logprobs.sum()
        - np.logaddexp(0, logits).sum()
        - false_words
    )


def _plainer(text: str, found: Checked) -> list[str]:
    """The text without its least certain modifier, if that may be false, or without a phrase."""
    forms = without_modifiers(text)
    logits = {at: found.false[at] for at in forms if at < len(found.false)}
    if not logits or max(logits.values()) < thresholds.MODIFIER_LOGIT:
        return without_phrases(text)
    return [forms[max(logits, key=lambda at: logits[at])], *without_phrases(text)]


def is_clean(text: str, settings: Settings, dress: Callable[[str], str] = str) -> bool:
    """Whether it is sound, guesses nothing, and obeys the settings once it is dressed."""
    guessed = any(guess not in " ".join(settings.require) for guess in guesses(text))
    is_whole = len(text.split()) >= thresholds.FEWEST_WORDS and is_sound(text)
    return is_whole and not (guessed or echoes(text)) and settings.allows(dress(text))


def clean(drafts: Sequence[str], keeps: Callable[[str], bool]) -> list[str]:
    """The drafts that `keeps` passes or, if it passes none, their beginnings that it does."""
    starts = (f"{start.rstrip('.')}." for draft in drafts for start in beginnings(draft))
    passed = list(filter(keeps, drafts)) or list(filter(keeps, starts))
    return list(dict.fromkeys(passed))[: thresholds.CHECKED]
