"""What the writer is taught: each caption, how good it is, and a vector to say it of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cutline.fitting.corpus import Corpus
from cutline.fitting.text_side import fit_bridge
from cutline.fitting.training import Lessons
from cutline.language import Language
from cutline.methods.polish import is_sound
from cutline.models.bridge import Bridge
from cutline.models.vocabulary import Vocabulary, plain_tokens
from cutline.models.writer import BEST, GOOD, ORDINARY, UNRATED
from cutline.store import Example
from cutline.text.facts import generalise
from cutline.text.ngrams import Frequencies, Ngrams, unit_weights
from cutline.text.words import words

_FEWEST_PAIRS = 2_000  # for a bridge of the library's own
_FEWEST_TO_RATE = 3


class Line(NamedTuple):
    """One caption, less the facts that belong to its picture alone: the writer never meets them."""

    owner: int  # its example's place in the list
    tokens: list[str]
    level: int
    caption_id: int  # 0 if the library no longer holds it


def lines_of(corpus: Corpus, examples: Sequence[Example], language: Language) -> list[Line]:
    levels = iter(_levels(examples, language.frequencies))
    lines = []
    for owner, (example, ids) in enumerate(
        zip(examples, corpus.caption_ids(examples), strict=True)
    ):
        for at, caption in enumerate(example.captions):
            text, level = generalise(caption, language.names).text, next(levels)
            if is_sound(text):
                id = ids[at] if len(ids) == len(example.captions) else 0
                lines.append(Line(owner, plain_tokens(text), level, id))
    return lines


def _levels(examples: Sequence[Example], frequencies: Frequencies) -> np.ndarray:
    """Rate each caption by how far the same picture's other captions agree with it."""
    sizes = np.array([len(example.captions) for example in examples], np.int64)
    owners = np.repeat(np.arange(len(examples)), sizes)
    table = Ngrams.count([words(caption) for example in examples for caption in example.captions])
    units = unit_weights(table, frequencies)
    _, cells = np.unique(table.columns * len(examples) + owners[table.rows], return_inverse=True)
    others = np.bincount(cells, units)[cells] - units
    agreement = np.bincount(table.rows, units * others, len(owners))
    places = np.empty(len(owners), np.int64)
    places[np.lexsort((-agreement, owners))] = (
        np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]
    )
    rated = np.select([places == 0, places < sizes[owners] // 2], [BEST, GOOD], ORDINARY)
    return np.where(sizes[owners] >= _FEWEST_TO_RATE, rated, UNRATED)


@dataclass(frozen=True, eq=False)
class Sights:
    """For each example its picture's vector or, if it has none, its captions' for the bridge."""

    vectors: np.ndarray
    imagined: np.ndarray  # bool: which need the bridge
    bridge: Bridge | None
    noise: float = 0.0  # added to each number in training

    @classmethod
    def of(cls, corpus: Corpus, examples: Sequence[Example], spare: Bridge | None) -> "Sights":
        """`spare` serves where the library has too few pairs to fit a bridge."""
        imagined = np.array([example.vector is None for example in examples], bool)
        if not len(corpus.view.captions):
            return cls(corpus.vectors(examples), imagined, None)
        texts, bridge = corpus.text_means(examples), spare
        if imagined.all():
            return cls(texts, imagined, bridge)
        vectors, real = corpus.vectors(examples), ~imagined
        if real.sum() >= _FEWEST_PAIRS or spare is None:
            typical = texts[imagined] if imagined.sum() >= _FEWEST_PAIRS else texts
            bridge = fit_bridge(texts[real], vectors[real], typical)
        return cls(np.where(imagined[:, None], texts, vectors), imagined, bridge)

    def clear(self, owners: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """These examples' vectors, imagined afresh where they must be."""
        vectors, imagined = self.vectors[owners], self.imagined[owners]
        if self.bridge and imagined.any():
            vectors[imagined] = self.bridge.imagine(vectors[imagined], random)
        return vectors

    def noisy(self, share_of_spread: float, spread: float) -> "Sights":
        return replace(self, noise=share_of_spread * spread)

    def lessons(self, lines: Sequence[Line], vocabulary: Vocabulary) -> Lessons:
        owners = np.array([line.owner for line in lines], np.int64)
        levels = np.array([line.level for line in lines], np.int64)

        def inputs(rows: np.ndarray, random: np.random.Generator | None) -> list[np.ndarray]:
            vectors = self.clear(owners[rows], random or np.random.default_rng(0))
            if random:
                vectors += self.noise * random.standard_normal(vectors.shape, np.float32)
            return [vectors, levels[rows]]

        return Lessons([vocabulary.encode(line.tokens) for line in lines], inputs)
