"""Word meanings for the paper's methods (its section 3.2.1)."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.util import find_spec
from typing import ClassVar

import numpy as np

from cutline.errors import CutlineError
from cutline.store.corpus import Corpus, FitOptions
from cutline.text.ngrams import Words
from cutline.text.words import words

_MOST_EPOCHS = 60


class NoWordVectorsError(CutlineError):
    """A method needs word2vec, and the library was fitted without gensim."""


@dataclass(frozen=True, eq=False)
class WordVectors:
    """word2vec. A word that it lacks points in a direction of its own, so matches only itself."""

    PART: ClassVar[str] = "WordVectors"

    words: tuple[str, ...]
    vectors: np.ndarray  # [words, dimensions]

    @property
    def is_missing(self) -> bool:
        """Whether the library was fitted without gensim, though it is large enough for word2vec."""
        return not self.vectors.shape[1]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words)}

    def sums(self, phrases: Sequence[Words]) -> np.ndarray:
        """The sum of each phrase's word vectors: [phrases, dimensions]."""
        from scipy.sparse import csr_array

        if self.is_missing:
            raise NoWordVectorsError(
                "this method needs word2vec, and the library was learnt without gensim; in "
                'Cutline\'s folder, run: pip install ".[word2vec]", then `cutline learn` again'
            )
        used: dict[str, int] = {}
        columns = [used.setdefault(word, len(used)) for phrase in phrases for word in phrase]
        table = np.zeros((len(used), self.vectors.shape[1]), np.float32)
        for row, word in enumerate(used):
            place = self._places.get(word)
            table[row] = _by_form(word, table.shape[1]) if place is None else self.vectors[place]
        starts = np.cumsum([0, *map(len, phrases)])
        counts = np.ones(len(columns), np.float32), np.array(columns, np.int64), starts
        return csr_array(counts, shape=(len(phrases), len(used))) @ table


@lru_cache(maxsize=8192)
def _by_form(word: str, dimensions: int) -> np.ndarray:
    seed = zlib.crc32(word.encode(errors="replace"))
    return np.random.default_rng(seed).standard_normal(dimensions) / np.sqrt(dimensions)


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
