"""Decide which of a library's doubtful words are names, where their case does not tell.

SigLIP 2 reads many languages. It is asked two things of a word: whether it reads as a name, and
whether the pictures that were captioned with it show it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from cutline.encoders import DEFAULT_ENCODER, TextEncoder, batches, load_encoder, unit
from cutline.fitting.attributes import sample
from cutline.fitting.corpus import Corpus
from cutline.models.name_probe import load_name_probe
from cutline.runtime import Device
from cutline.store import Example
from cutline.tagging.tagger import load_tagger
from cutline.text.facts import Names, generalise, stems
from cutline.text.templates import find_templates
from cutline.text.words import segments

_MOST_WORDS = {True: 300, False: 2_000}  # that are judged, in English and in another language
# Probabilities of being a name
_SURELY_A_WORD, _LIKELY_A_WORD, _PROBABLY_A_WORD = 0.05, 0.15, 0.3
_A_NAME, _PROBABLY_A_NAME, _SURELY_A_NAME = 0.5, 0.65, 0.95
# Cosines. On COCO's pictures of people and dogs, 25 names gained at most 0.032 and most nouns 0.06.
_SHOWN_LIFT, _KEYWORD_LIFT = 0.04, 0.02
_SLOT_CONTRAST = 0.012
_FEWEST_USES = 3
_MOSTLY = 0.7


class Reading(NamedTuple):
    """What SigLIP 2 makes of a word."""

    name: float  # the probability that it is one
    lift: float  # its cosine to its own pictures, less that to pictures at large
    contrast: float  # the same, less that to the library's pictures
    uses: int


def fit_names(corpus: Corpus, by_case: Names, kept: Collection[str], device: Device) -> Names:
    names = replace(by_case, kept=frozenset(kept))
    if corpus.view.encoder != DEFAULT_ENCODER:
        return names
    examples = sample(corpus) or list(corpus.examples[:: len(corpus.examples) // 3_000 + 1])
    users: defaultdict[str, list[Example]] = defaultdict(list)
    for example in examples:
        for word in {word for text in example.captions for word in _doubtful(text, names)}:
            users[word].append(example)
    most = _MOST_WORDS[names.language == "en"]
    commonest = sorted(users, key=lambda word: (-len(users[word]), word))[:most]
    if not commonest:
        return names
    readings = _read({word: users[word] for word in commonest}, corpus, examples, device)
    return judged(names, readings, [example.captions[0] for example in examples])


def _doubtful(caption: str, names: Names) -> Iterator[str]:
    """In English, the words that would be held back; in another language, all."""
    texts = generalise(caption, names).facts if names.reads_as_english(caption) else [caption]
    return (word for text in texts for word in stems(text) if any(map(str.isalpha, word)))


def _read(
    users: Mapping[str, Sequence[Example]],
    corpus: Corpus,
    examples: Sequence[Example],
    device: Device,
) -> dict[str, Reading]:
    encoder = load_encoder(DEFAULT_ENCODER, device)
    assert isinstance(encoder, TextEncoder)
    texts = unit(np.vstack([encoder.encode_text(some) for some in batches(users, 16)]))
    at_large = load_tagger().mean

    def centre(some: Sequence[Example]) -> np.ndarray:
        pictured = [example for example in some if example.vector]
        return corpus.vectors(pictured).mean(0) if pictured else at_large

    usual, readings = centre(examples), {}
    chances = load_name_probe().probabilities(texts).tolist()
    for (word, some), text, chance in zip(users.items(), texts, chances, strict=True):
        own = centre(some)
        lift, contrast = float((own - at_large) @ text), float((own - usual) @ text)
        readings[word] = Reading(chance, lift, contrast, len(some))
    return readings


def judged(names: Names, readings: Mapping[str, Reading], captions: Sequence[str]) -> Names:
    """A word ends as a name, as cleared, or as neither: in another language that is flagged."""
    shown = {w for w, r in readings.items() if r.lift > _SHOWN_LIFT and r.name < _SURELY_A_NAME}
    proper = {word for word, reading in readings.items() if reading.name > _A_NAME}
    english, attributes = names.language == "en", set[str]()
    if english:
        lower = {word for caption in captions for word in segments(caption)}
        cleared = {w for w in lower & readings.keys() if readings[w].name < _LIKELY_A_WORD}
    else:
        proper |= _marked_by_capitals(readings, captions)
        usual = {word for word, reading in readings.items() if reading.uses >= _FEWEST_USES}
        cleared = {word for word in usual if readings[word].name < _SURELY_A_WORD} - proper

    # The terms of a slot vouch for each other: "Rosa" is a colour among colours.
    for fixed, words in _columns(captions, inflects=not english):
        read = {word: readings[word] for word in words & readings.keys()}
        if not read or (english and fixed):
            continue
        if fixed:  # to cut it would spoil every caption, so a doubtful one only flags them
            proper -= {word for word, r in read.items() if _A_NAME < r.name < _PROBABLY_A_NAME}
            cleared |= {word for word, r in read.items() if r.name < _PROBABLY_A_WORD} - proper
        elif median(reading.name for reading in read.values()) > _A_NAME:
            proper, cleared = proper | read.keys(), cleared - read.keys()
        elif not english or fmean(r.contrast for r in read.values()) > _SLOT_CONTRAST:
            proper -= {word for word, r in read.items() if r.name < _SURELY_A_NAME}
            attributes |= {word for word, r in read.items() if _is_attribute(r)}

    cleared |= shown | attributes
    visible = {word for word, r in readings.items() if r.lift > _KEYWORD_LIFT and not english}
    return replace(
        names,
        common=(names.common - proper if english else names.common) | cleared,
        proper=(names.proper | proper) - cleared,
        kept=names.kept | (attributes if english else set()),
        visible=frozenset(visible - (proper - cleared)),
    )


def _is_attribute(term: Reading) -> bool:
    return term.name < _A_NAME or (term.name < _SURELY_A_NAME and term.contrast > _KEYWORD_LIFT)


def _marked_by_capitals(readings: Mapping[str, Reading], captions: Sequence[str]) -> set[str]:
    """The words with a capital inside a sentence, unless the language gives one to every noun."""
    marked = {
        word.lower()
        for caption in captions
        for before, word in pairwise(segments(caption))
        if word.istitle() and before[-1].isalnum() and word.lower() in readings
    }
    names = sum(readings[word].name > _A_NAME for word in marked)
    return marked if names > _MOSTLY * len(marked) else set()


def _columns(captions: Sequence[str], inflects: bool) -> Iterator[tuple[bool, set[str]]]:
    """For each column of the captions' templates, whether it is fixed, and its words."""
    masked = [
        " ".join(w if not any(map(str.isdigit, w)) else "0" for w in c.split()) for c in captions
    ]
    for template, _ in find_templates(masked, inflects):
        for parts in map(set, zip(*template.rows, strict=True)):
            yield len(parts) == 1, {word for part in parts for word in stems(part)}
