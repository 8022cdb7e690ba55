"""The small writer's tokens: whole words, of which some come from the picture's own tags.

Most of the tagger's terms occur in no training caption. So, like a pointer network (See et al.
2017), the writer may copy a tag's word, which it knows by that tag's meaning and probability.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cutline.text.inflection import plural
from cutline.text.vocabulary import END, UNKNOWN, Vocabulary, plain_tokens
from cutline.text.words import join, tokens
from cutline.writer.context import Tokens

MOST_TAGS, MOST_TAG_WORDS = 24, 48
_LEAST_PROBABILITY = 0.01
_ROLES = _WHOLE, _HEAD, _MODIFIER, _PLURAL = range(4)  # what a word is to its tag
EVIDENCE = 3 * len(_ROLES)  # in each role: that it has it, and two measures of the probability


class TagWords(NamedTuple):
    """The words that can be copied from one picture's tags."""

    words: list[str]
    terms: list[str]  # for each, the likeliest tag that has it
    evidence: np.ndarray  # [words, EVIDENCE]


def tag_words(tags: Mapping[str, float]) -> TagWords:
    """`tags` are terms and their probabilities, likeliest first."""
    known: dict[str, tuple[str, str, list[float]]] = {}
    for term, probability in list(tags.items())[:MOST_TAGS]:
        if probability < _LEAST_PROBABILITY or not (said := tokens(term)):
            continue
        *modifiers, head = said
        roles = [(word, _MODIFIER) for word in modifiers]
        roles += [(head, _HEAD if modifiers else _WHOLE), (plural(head), _PLURAL)]
        for word, role in roles:
            *_, found = known.setdefault(word.lower(), (word, term, [0.0] * EVIDENCE))
            if not found[3 * role]:
                strength = math.log(probability / _LEAST_PROBABILITY) / 2
                found[3 * role : 3 * role + 3] = 1, strength, 2 * probability
    kept = list(known.values())[:MOST_TAG_WORDS]
    evidence = np.array([row for *_, row in kept], np.float32).reshape(-1, EVIDENCE)
    return TagWords([word for word, *_ in kept], [term for _, term, _ in kept], evidence)


class Spelling:
    """One picture's numbering of words: the common ones, then its tags', then any others met."""

    def __init__(self, common: Vocabulary, copied: Sequence[str]) -> None:
        self._common, self._others = common, dict[str, int]()
        self.copied = np.array(self._ids(word.lower() for word in copied), np.int64)
        self.size = len(common) + len(self._others)  # of those that may be written
        self._capitals = {word.lower(): word for word in copied if not word.islower()}

    def tokens(self, text: str) -> Tokens:
        return self._ids(tokens(text.lower()))

    def by_word(self, sentence: str) -> list[Tokens]:
        *first, last = sentence.split()
        return [*map(self.tokens, first), (*self._ids(plain_tokens(last)), END)]

    def text(self, tokens: Tokens) -> str:
        common, others = self._common.words, list(self._others)
        words = (common[t] if t < len(common) else others[t - len(common)] for t in tokens if t)
        said = join(self._capitals.get(word, word) for word in words)
        return said[:1].upper() + said[1:] + ("." if tokens[-1] == END else "")

    def in_common(self, tokens: np.ndarray) -> np.ndarray:
        return np.where(tokens < len(self._common), tokens, UNKNOWN)

    def _ids(self, words: Iterable[str]) -> Tokens:
        known, others = self._common.ids, self._others
        return tuple(
            known[w] if w in known else others.setdefault(w, len(self._common) + len(others))
            for w in words
        )
