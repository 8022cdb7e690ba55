"""What a library of long captions teaches about which words go together."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

import numpy as np

from cutline.text.clauses import statements, subject_shown_by
from cutline.text.stopwords import STOP_WORDS
from cutline.text.style import Style
from cutline.text.words import words

_LONG_FROM_WORDS = 16  # the median: COCO's and Flickr's are 10 and 11
_SAMPLE = 10_000
_COMMONEST = 500
_FEWEST_USES = 5
_OPENING_SHARE = 0.4
_RARELY = 0.35  # of the meetings that chance would give two words
_BY_CHANCE = 0.05
_JOINED = re.compile(r"[-/]")


@lru_cache(maxsize=16_384)
def terms_of(text: str) -> tuple[str, ...]:
    """Words, with compounds parted: "T1-weighted" and "T1 weighted" say the same."""
    return tuple(words(_JOINED.sub(" ", text)))


@dataclass(frozen=True, eq=False)
class Phrasing:
    usual_words: int = 0  # 0 for a library of short captions, of which nothing else is learnt
    # Words that mostly come before a verb of showing, and so describe the picture as a whole.
    opening_words: tuple[str, ...] = ()
    clashes: dict[str, list[str]] = field(default_factory=dict)  # they hardly ever share a caption
    countable: tuple[str, ...] = ()  # words that also have a plural in use
    rates: dict[str, float] = field(default_factory=dict)  # the share of captions with a word

    @classmethod
    def learn(cls, captions: Sequence[str], style: Style) -> Self:
        if style.median_words < _LONG_FROM_WORDS:
            return cls()
        sample = list(dict.fromkeys(captions[:: len(captions) // _SAMPLE + 1]))
        said = [_content(caption) for caption in sample]
        uses = Counter(word for content in said for word in sorted(content))
        opens = Counter(
            word
            for caption in sample
            for word in _content(" ".join(map(subject_shown_by, statements(caption))))
        )
        common = [word for word, count in uses.most_common(_COMMONEST) if count >= _FEWEST_USES]
        opening = tuple(word for word in common if opens[word] >= _OPENING_SHARE * uses[word])
        countable = tuple(w for w in common if uses[f"{w}s"] + uses[f"{w}es"] >= _FEWEST_USES)
        rates = {word: round(uses[word] / len(sample), 4) for word in common}
        return cls(style.median_words, opening, _clashes(said, common), countable, rates)

    def clashing_with(self, said: Iterable[str]) -> set[str]:
        return {other for word in said for other in self.clashes.get(word, ())}


def _content(text: str) -> set[str]:
    return set(terms_of(text)) - STOP_WORDS


def _clashes(captions: Sequence[set[str]], common: Sequence[str]) -> dict[str, list[str]]:
    from scipy.special import pdtr

    has = np.array([[word in caption for word in common] for caption in captions], np.float32)
    met, uses = has.T @ has, has.sum(0)  # [words, words], [words]
    expected = np.outer(uses, uses) / len(captions)
    clash = (met <= _RARELY * expected) & (pdtr(met, expected) < _BY_CHANCE)  # Poisson
    return {
        word: [common[at] for at in np.flatnonzero(row).tolist()]
        for word, row in zip(common, clash, strict=True)
        if row.any()
    }
