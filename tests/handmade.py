"""Libraries whose every number is chosen, so that a method's result can be worked out on paper."""

import numpy as np
import toy

from cutline import Library, Settings
from cutline.encoders import Picture
from cutline.formats import Record
from cutline.language.fit import fit_language
from cutline.language.word_vectors import WordVectors
from cutline.methods import Batch, find_method
from cutline.store.corpus import Corpus
from cutline.tagging.concepts import Concepts

PICTURE = Picture(np.array([1, 0], np.float32))


def view_of(folder, images, vectors=None, concepts=None, nouns_after=None):
    """`images` is [(cosine to PICTURE, captions)]; `concepts` is {word: (probability, tag)}."""
    library = Library.open(folder, create=True, encoder=toy.BlindToy())
    library.add_records(
        Record(f"image {at}", tuple(captions), vector=np.array([cosine, np.sqrt(1 - cosine**2)]))
        for at, (cosine, captions) in enumerate(images)
    )
    corpus, vectors, concepts = Corpus.read(library.store), vectors or {}, concepts or {}
    chances = np.array([chance for chance, _ in concepts.values()])
    layers = {
        "mean": np.zeros(2),
        "hidden": np.zeros((2, 1)),
        "hidden_bias": np.zeros(1),
        "output": np.zeros((1, len(chances))),
        "output_bias": np.log(chances / (1 - chances)),
    }
    tags = tuple(tag for _, tag in concepts.values())
    return corpus.view.with_parts(
        fit_language(corpus, len(corpus.captions)),
        WordVectors(tuple(vectors), np.array([*vectors.values()] or np.zeros((0, 500)), "f4")),
        Concepts(tuple(concepts), tags, nouns_after or {}, layers if concepts else {}),
    )


def query(view, **settings):
    return Batch(view, [PICTURE], Settings(**settings)).queries()[0]


def caption(view, method, **settings):
    return find_method(method).caption(Batch(view, [PICTURE], Settings(**settings)))[0]


def scores(view, method, **settings):
    """Each candidate's row of the decision matrix, by its text."""
    return {c.text: c.scores for c in caption(view, method, **settings).evidence.candidates}
