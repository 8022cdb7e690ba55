"""What can be set about fitting. A library remembers it."""

from dataclasses import dataclass

from cutline.options import check_numbers
from cutline.store.examples import Store


@dataclass(frozen=True)
class FitOptions:
    word_dimensions: int = 500
    word_window: int = 5
    word_epochs: int = 5
    word_min_reads: int = 300_000  # captions times epochs; with fewer, most words look alike
    word_min_count: int = 5
    word_min_captions: int = 5_000  # with fewer, word2vec is noise and words match by form
    concept_words: int = 1_000
    concept_hidden: int = 512
    concept_epochs: int = 10

    def __post_init__(self) -> None:
        check_numbers(self)


def fit_options(store: Store) -> FitOptions:
    return FitOptions(**store.db.get("fit options", {}))
