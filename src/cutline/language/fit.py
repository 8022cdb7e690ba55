"""Fit a library's `Language`: its counts and style, its names and its templates."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from cutline.encoders import DEFAULT_ENCODER, load_text_encoder
from cutline.encoders.pixels import from_jpeg
from cutline.language import Language
from cutline.names.classify import classify_words, score_words
from cutline.runtime.devices import Device
from cutline.store import Example
from cutline.store.corpus import Corpus, group_hash
from cutline.tagging.tagger import load_tagger
from cutline.templates.classifier import Attributes, Features, colour_vectors, fit_template
from cutline.templates.colours import histogram
from cutline.templates.template import find_templates
from cutline.text.facts import Names, generalise
from cutline.text.ngrams import Frequencies
from cutline.text.phrasing import Phrasing
from cutline.text.style import Style
from cutline.text.words import words

_MOST_EXAMPLES = 3_000


def fit_names(corpus: Corpus, by_case: Names, kept: Collection[str], device: Device) -> Names:
    names = replace(by_case, kept=frozenset(kept))
    if corpus.view.encoder != DEFAULT_ENCODER:  # the probe reads only its vectors
        return names
    examples = _sample(corpus.pictured) or _sample(corpus.examples)
    background = load_tagger().mean
    vectors = np.tile(background, (len(examples), 1))
    if pictured := [at for at, example in enumerate(examples) if example.vector]:
        vectors[pictured] = corpus.vectors([examples[at] for at in pictured])
    captions = [example.captions for example in examples]
    encoder = load_text_encoder(DEFAULT_ENCODER, device)
    scores = score_words(captions, vectors, background, names, encoder)
    return classify_words(names, scores, [texts[0] for texts in captions])


def fit_attributes(corpus: Corpus, names: Names, device: Device) -> tuple[Attributes, ...]:
    if names.clinical:  # findings are never put together anew
        return ()
    examples = _sample(corpus.pictured)
    captions = [generalise(example.captions[0], names).text for example in examples]
    found = [
        (template, _features(corpus, [examples[at] for at in rows]))
        for template, rows in find_templates(captions, inflects=names.language != "en")
        if template.slots and not template.is_exhausted
    ]
    colours = None
    if found and corpus.view.encoder == DEFAULT_ENCODER:  # the priors are in its units
        colours = colour_vectors(load_text_encoder(DEFAULT_ENCODER, device))
    return tuple(fit_template(template, features, colours) for template, features in found)


def _sample(examples: Sequence[Example]) -> list[Example]:
    described = [example for example in examples if example.captions]
    return described[:: len(described) // _MOST_EXAMPLES + 1]


def _features(corpus: Corpus, examples: Sequence[Example]) -> Features:
    vectors, index = corpus.vectors(examples), corpus.view.captions
    firsts = [ids[0] if ids else 0 for ids in corpus.caption_ids(examples)]
    jpegs = (corpus.view.thumbnail(example.id) for example in examples)
    return Features(
        vectors,
        index.vectors(firsts) if len(index) else np.zeros_like(vectors),
        np.array([histogram(from_jpeg(jpeg) if jpeg else None) for jpeg in jpegs]),
        [group_hash(example) for example in examples],
    )


def fit_language(corpus: Corpus, captions: int) -> Language:
    """`captions` is the library's count of them, which a sampled corpus falls short of."""
    documents = [[words(caption) for caption in example.captions] for example in corpus.examples]
    style = Style.learn(corpus.captions)
    return Language(
        Frequencies.count(documents, min_count=2),
        style.to_json(),
        Names.learn(corpus.captions).to_json(),
        captions,
        phrasing=Phrasing.learn(corpus.captions, style),
    )
