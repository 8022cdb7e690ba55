"""What can be set about fitting. A library remembers it."""

from dataclasses import dataclass

from cutline.options import PositiveInt
from cutline.store.examples import Store


@dataclass(frozen=True)
class FitOptions:
    word_dimensions: PositiveInt = 500
    word_window: PositiveInt = 5
    word_epochs: PositiveInt = 5
    word_min_reads: PositiveInt = 300_000  # captions times epochs; with fewer, words look alike
    word_min_count: PositiveInt = 5
    word_min_captions: PositiveInt = 5_000  # with fewer, word2vec is noise and words match by form
    concept_words: PositiveInt = 1_000
    concept_hidden: PositiveInt = 512
    concept_epochs: PositiveInt = 10


def fit_options(store: Store) -> FitOptions:
    return FitOptions(**store.db.get("fit options", {}))
