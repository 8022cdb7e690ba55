"""The paper's concept detector and two prepared lists (3.2.2 and 3.3.2), and their fitting."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from cutline.encoders import batches, spread_of
from cutline.probability import expit
from cutline.store.corpus import Corpus, FitOptions
from cutline.text.stopwords import content_words
from cutline.text.tagger import tag
from cutline.text.terms import Terms, terms
from cutline.text.words import tokens

_TAGGED_CAPTIONS = 50_000  # enough to settle a thousand words' commonest tags
_CHUNK_STEPS, _BATCH_IMAGES = 16, 256
_FEWEST_STEPS, _MOST_STEPS = 60, 2_500
_NOISE = 0.5  # of the vectors' spread; without it the detector memorises


@dataclass(frozen=True, eq=False)
class Concepts:
    """The library's commonest content words, and an MLP that finds them in an image's vector."""

    PART: ClassVar[str] = "Concepts"

    words: tuple[str, ...]
    tags: tuple[str, ...]  # list 1: each word's commonest part of speech
    nouns_after: dict[str, list[str]]  # list 2: what each adjective precedes, commonest first
    layers: dict[str, np.ndarray]  # empty in a library without images

    @cached_property
    def places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words)}

    def detect(self, vectors: np.ndarray) -> np.ndarray:
        """Eq. 2, with one hidden layer: [images, dimensions] -> probabilities [images, words]."""
        w = self.layers
        hidden = np.maximum((vectors - w["mean"]) @ w["hidden"] + w["hidden_bias"], 0)
        return expit(hidden @ w["output"] + w["output_bias"])

    def terms(self, detected: Mapping[str, float]) -> Terms:
        """Detected words by kind. An adjective gets the detected noun it most often precedes."""
        nouns, adjectives, verbs = (
            [word for word in detected if self.tags[self.places[word]] == tag]
            for tag in ("NOUN", "ADJ", "VERB")
        )
        pairs = (
            (adjective, next((n for n in self.nouns_after.get(adjective, ()) if n in nouns), ""))
            for adjective in adjectives
        )
        return Terms(tuple(nouns), tuple(pair for pair in pairs if pair[1]), tuple(verbs))


def prepare_lists(corpus: Corpus, options: FitOptions) -> Concepts:
    """The commonest content words and both lists, with no detector yet."""
    counts = Counter(word for caption in corpus.captions for word in content_words(caption))
    tags: dict[str, Counter[str]] = {
        w: Counter() for w, _ in counts.most_common(options.concept_words)
    }
    nouns: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for captions in batches(
        corpus.captions[:: len(corpus.captions) // _TAGGED_CAPTIONS + 1], 2_000
    ):
        sentences = [tokens(caption.lower()) for caption in captions]
        for sentence, tagged in zip(sentences, tag(sentences), strict=True):
            for word, label in zip(sentence, tagged, strict=True):
                if word in tags:
                    tags[word]["NOUN" if label == "PROPN" else label] += 1
        for found in terms(captions):
            for adjective, noun in found.attributes:
                if adjective in tags and noun in tags:
                    nouns[adjective][noun] += 1
    return Concepts(
        tuple(tags),
        tuple(max(seen, key=seen.__getitem__, default="NOUN") for seen in tags.values()),
        {adjective: [n for n, _ in after.most_common()] for adjective, after in nouns.items()},
        {},
    )


def train_detector(concepts: Concepts, corpus: Corpus, options: FitOptions) -> Concepts:
    """An MLP under binary cross-entropy: does any of an image's captions use the word?"""
    if not (corpus.pictured and concepts.words):
        return concepts
    from sklearn.neural_network import MLPClassifier

    vectors = corpus.vectors(corpus.pictured)
    mean, spread = vectors.mean(0), spread_of(vectors)
    # One spare column, or scikit-learn would take a single word for a two-class problem.
    labels = np.zeros((len(vectors), len(concepts.words) + 1), bool)
    for row, example in enumerate(corpus.pictured):
        said = {word for caption in example.captions for word in content_words(caption)}
        labels[row, [concepts.places[word] for word in said if word in concepts.places]] = True

    batch = min(_BATCH_IMAGES, len(vectors))
    steps = np.clip(options.concept_epochs * len(vectors) // batch, _FEWEST_STEPS, _MOST_STEPS)
    random = np.random.default_rng(0)
    passes = [random.permutation(len(vectors)) for _ in range(steps * batch // len(vectors) + 1)]
    order = np.concatenate(passes)[: steps * batch]
    mlp = MLPClassifier((options.concept_hidden,), batch_size=batch, alpha=0.05, random_state=0)
    first = order[:batch]
    mlp.partial_fit(vectors[first] - mean, labels[first], classes=range(labels.shape[1]))
    rates = (labels.sum(0) + 0.5) / (len(labels) + 1)
    mlp.intercepts_[1][:] = np.log(rates / (1 - rates))  # start from how common each word is
    mlp.coefs_[1] *= 0.1
    for rows in np.split(order, range(0, len(order), _CHUNK_STEPS * batch)[1:]):
        noise = _NOISE * random.standard_normal((len(rows), len(mean)), np.float32)
        mlp.partial_fit((vectors[rows] - mean) / spread + noise, labels[rows])
    layers = {
        "mean": mean,
        "hidden": mlp.coefs_[0] / spread,
        "hidden_bias": mlp.intercepts_[0],
        "output": mlp.coefs_[1][:, :-1],
        "output_bias": mlp.intercepts_[1][:-1],
    }
    return replace(concepts, layers=layers)
