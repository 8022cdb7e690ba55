"""Fit the parts that come from the captions alone."""

from importlib.util import find_spec

import numpy as np

from cutline.fitting.corpus import Corpus
from cutline.fitting.options import FitOptions
from cutline.language import Language
from cutline.models.word_vectors import WordVectors
from cutline.text.facts import Names
from cutline.text.ngrams import Frequencies
from cutline.text.phrasing import Phrasing
from cutline.text.style import Style
from cutline.text.words import words

_MOST_EPOCHS = 60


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


def has_gensim() -> bool:
    return find_spec("gensim") is not None


def fit_word_vectors(corpus: Corpus, options: FitOptions) -> WordVectors:
    by_form = WordVectors((), np.zeros((0, options.word_dimensions), np.float32))
    if len(corpus.captions) < options.word_min_captions:
        return by_form
    if not has_gensim():  # only the papers' methods need it, and they say so
        return WordVectors((), np.zeros((0, 0), np.float32))
    from gensim.models import Word2Vec

    sentences = [words(caption) for caption in corpus.captions]
    model = Word2Vec(
        vector_size=options.word_dimensions,
        window=options.word_window,
        min_count=options.word_min_count,
        workers=1,  # more would make each fit differ
        seed=0,
    )
    model.build_vocab(sentences)
    if not len(model.wv):
        return by_form
    epochs = max(options.word_epochs, min(options.word_min_reads // len(sentences), _MOST_EPOCHS))
    model.train(sentences, total_examples=len(sentences), epochs=epochs)
    return WordVectors(tuple(model.wv.index_to_key), model.wv.vectors)
