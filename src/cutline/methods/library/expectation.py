"""Which words a picture's true caption is likely to have, and so how much a text would share."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cutline.methods.library.pools import pool
from cutline.methods.query import Query, once
from cutline.tagging.concepts import Concepts
from cutline.text.phrasing import terms_of

Use = tuple[str, int]  # a word, and how often the text has had it before
_SEARCH_SHARE = 0.3
_DETECTOR_SHARE = 0.3
_LONE_VOTE = 0.02  # this much of a word's strongest vote is ignored: one vote is no consensus


def uses(terms: Sequence[str], before: Mapping[str, int]) -> Iterator[Use]:
    counts: dict[str, int] = {}
    for term in terms:
        yield term, before.get(term, 0) + counts.get(term, 0)
        counts[term] = counts.get(term, 0) + 1


@lru_cache(maxsize=4_096)
def _uses_in(text: str) -> tuple[Use, ...]:
    return tuple(uses(terms_of(text), {}))


@dataclass(frozen=True, eq=False)
class Expectation:
    chances: dict[Use, float]
    length: float  # of the true caption, in words
    voters: list[str]  # the captions that voted, the weightiest first

    def matches(self, terms: Sequence[str], before: Mapping[str, int]) -> float:
        """How many of these words the true caption is expected to have, after those `before`."""
        return sum(self.chances.get(use, 0.0) for use in uses(terms, before))

    def overlap(self, text: str) -> float:
        """The expected F score of the text's words against the true caption's."""
        terms = terms_of(text)
        return 2 * self.matches(terms, {}) / (len(terms) + self.length)


@once
def expectation(query: Query) -> Expectation:
    around = pool(query)
    shares = np.array([1 - _SEARCH_SHARE, _SEARCH_SHARE]) @ around.shares
    # The pictures of one case often share a caption, whose vote grows as the root of their number.
    repeats = Counter((c.text, c.origin) for c in around.captions)
    weights: defaultdict[str, float] = defaultdict(float)
    for c, share in zip(around.captions, shares.tolist(), strict=True):
        weights[c.text] += share / repeats[c.text, c.origin] ** 0.5
    # In an F score, a word counts for less against a longer caption.
    usual = query.language.phrasing.usual_words
    for text in weights:
        weights[text] /= usual + len(terms_of(text))
    total = sum(weights.values())
    voters = {text: weights[text] / total for text in sorted(weights, key=lambda t: -weights[t])}

    chances: dict[Use, float] = {}
    for text, share in voters.items():
        for use in _uses_in(text):
            chances[use] = chances[use] + share if use in chances else max(share - _LONE_VOTE, 0)
    concepts = query.batch.part(Concepts)
    if concepts.layers:
        for word, chance in zip(concepts.words, query.concept_probabilities.tolist(), strict=True):
            if (word, 0) in chances:
                chances[word, 0] += _DETECTOR_SHARE * (chance - chances[word, 0])
    length = sum(share * len(terms_of(text)) for text, share in voters.items())
    return Expectation(chances, length, list(voters))
