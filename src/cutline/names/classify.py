"""Decide which of a library's words are names, where their case does not tell.

SigLIP 2 reads many languages. It is asked two things of a word: whether it reads as a name, and
whether the pictures that were captioned with it show it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from cutline.encoders import TextEncoder, batches, unit
from cutline.probability import expit
from cutline.store.parts import unpack
from cutline.templates.template import find_templates
from cutline.text.facts import Names, generalise, stems
from cutline.text.words import is_chinese, segments

WEIGHTS = Path(__file__).with_name("probe.safetensors")

_MOST_ENGLISH_WORDS, _MOST_OTHER_WORDS = 300, 2_000  # that are scored
# Probabilities of being a name
_SURELY_A_WORD, _LIKELY_A_WORD, _PROBABLY_A_WORD = 0.05, 0.15, 0.3
_A_NAME, _PROBABLY_A_NAME, _SURELY_A_NAME = 0.5, 0.65, 0.95
# Cosines. On COCO's pictures of people and dogs, 25 names gained at most 0.032 and most nouns 0.06.
_SHOWN_LIFT, _KEYWORD_LIFT = 0.04, 0.02
_SLOT_CONTRAST = 0.012
_FEWEST_USES = 3
_MOSTLY = 0.7
_NAME_TAGS = "nr", "ns", "nt"  # jieba's, for people, places and organisations
_NUMERALS = "一二两三四五六七八九十"


@dataclass(frozen=True, eq=False)
class NameProbe:
    """A logistic probe on a word's text vector: is it a name? Made by training/name_probe.py."""

    weight: np.ndarray  # [768]
    bias: float


class WordScore(NamedTuple):
    name: float  # the probability that it is one
    lift: float  # its cosine to its own pictures, less that to pictures at large
    contrast: float  # the same, less that to the library's pictures
    uses: int


def score_words(
    captions: Sequence[Sequence[str]],
    vectors: np.ndarray,
    background: np.ndarray,
    names: Names,
    encoder: TextEncoder,
) -> dict[str, WordScore]:
    """Of the commonest words that may be names.

    Each picture has some captions and a row of `vectors`. `background` is the mean vector of
    pictures at large.
    """
    rows: defaultdict[str, list[int]] = defaultdict(list)
    for row, texts in enumerate(captions):
        for word in {word for text in texts for word in _candidates(text, names)}:
            rows[word].append(row)
    most = _MOST_ENGLISH_WORDS if names.language == "en" else _MOST_OTHER_WORDS
    if not (words := sorted(rows, key=lambda word: (-len(rows[word]), word))[:most]):
        return {}
    embedded = unit(np.vstack([encoder.encode_text(some) for some in batches(words, 16)]))
    own = np.array([vectors[rows[word]].mean(0) for word in words])  # [words, 768]
    probe = unpack(NameProbe, WEIGHTS.read_bytes())
    columns = (
        expit(embedded @ probe.weight + probe.bias).tolist(),
        ((own - background) * embedded).sum(1).tolist(),
        ((own - vectors.mean(0)) * embedded).sum(1).tolist(),
        [len(rows[word]) for word in words],
    )
    return dict(zip(words, map(WordScore, *columns), strict=True))


def _candidates(caption: str, names: Names) -> Iterator[str]:
    """In English, the words that would be held back; in another language, all."""
    texts = generalise(caption, names).facts if names.reads_as_english(caption) else [caption]
    return (word for text in texts for word in stems(text) if any(map(str.isalpha, word)))


def classify_words(names: Names, scores: Mapping[str, WordScore], captions: Sequence[str]) -> Names:
    """A word ends as a name, as cleared, or as neither: in another language that is flagged."""
    if not scores:
        return names
    shown = {w for w, r in scores.items() if r.lift > _SHOWN_LIFT and r.name < _SURELY_A_NAME}
    proper = {word for word, score in scores.items() if score.name > _A_NAME}
    english, attributes = names.language == "en", set[str]()
    if english:
        lower = {word for caption in captions for word in segments(caption)}
        cleared = {w for w in lower & scores.keys() if scores[w].name < _LIKELY_A_WORD}
    else:
        proper |= _marked_by_capitals(scores, captions)
        usual = {word for word, score in scores.items() if score.uses >= _FEWEST_USES}
        cleared = {word for word in usual if scores[word].name < _SURELY_A_WORD} - proper
        if 2 * sum(map(is_chinese, captions)) > len(captions):
            cleared |= {word for word, score in scores.items() if _is_chinese_word(word, score)}

    # The terms of a slot vouch for each other: "Rosa" is a colour among colours.
    for fixed, words in _columns(captions, inflects=not english):
        read = {word: scores[word] for word in words & scores.keys()}
        if not read or (english and fixed):
            continue
        if fixed:  # to cut it would spoil every caption, so a doubtful one only flags them
            proper -= {word for word, r in read.items() if _A_NAME < r.name < _PROBABLY_A_NAME}
            cleared |= {word for word, r in read.items() if r.name < _PROBABLY_A_WORD} - proper
        elif median(score.name for score in read.values()) > _A_NAME:
            proper, cleared = proper | read.keys(), cleared - read.keys()
        elif not english or fmean(r.contrast for r in read.values()) > _SLOT_CONTRAST:
            proper -= {word for word, r in read.items() if r.name < _SURELY_A_NAME}
            attributes |= {word for word, r in read.items() if _is_attribute(r)}

    cleared |= shown | attributes
    visible = {word for word, r in scores.items() if r.lift > _KEYWORD_LIFT and not english}
    return replace(
        names,
        common=(names.common - proper if english else names.common) | cleared,
        proper=(names.proper | proper) - cleared,
        kept=names.kept | (attributes if english else set()),
        visible=frozenset(visible - (proper - cleared)),
    )


def _is_chinese_word(word: str, score: WordScore) -> bool:
    """Chinese has no case, but jieba's dictionary is a second witness, even for a word used once.

    The probe half takes a quantity such as 九成新 for a name, as most names have three characters.
    """
    from rjieba import tag

    limit = _SURELY_A_NAME if word[0] in _NUMERALS else _PROBABLY_A_WORD
    named = any(part.startswith(_NAME_TAGS) for _, part in tag(word))
    return is_chinese(word) and score.name < limit and not named


def _is_attribute(term: WordScore) -> bool:
    return term.name < _A_NAME or (term.name < _SURELY_A_NAME and term.contrast > _KEYWORD_LIFT)


def _marked_by_capitals(scores: Mapping[str, WordScore], captions: Sequence[str]) -> set[str]:
    """The words with a capital inside a sentence, unless the language gives one to every noun."""
    marked = {
        word.lower()
        for caption in captions
        for before, word in pairwise(segments(caption))
        if word.istitle() and before[-1].isalnum() and word.lower() in scores
    }
    names = sum(scores[word].name > _A_NAME for word in marked)
    return marked if names > _MOSTLY * len(marked) else set()


def _columns(captions: Sequence[str], inflects: bool) -> Iterator[tuple[bool, set[str]]]:
    """For each column of the captions' templates, whether it is fixed, and its words."""
    masked = [
        " ".join(w if not any(map(str.isdigit, w)) else "0" for w in c.split()) for c in captions
    ]
    for template, _ in find_templates(masked, inflects):
        for parts in map(set, zip(*template.rows, strict=True)):
            yield len(parts) == 1, {word for part in parts for word in stems(part)}
