"""What a library is fitted from: its options, its examples in memory, and those to hold out."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile

import numpy as np

from cutline.options import PositiveInt
from cutline.store.database import AMONG, listed
from cutline.store.examples import Example, Store, short_name
from cutline.store.view import View

_MOST_EXAMPLES = 150_000  # a larger library is sampled evenly
_MOST_HELD_OUT = 800


def group_hash(example: Example) -> str:
    """The same wherever the files lie, so that a moved collection splits as before."""
    name = short_name(example.group or example.key)
    return hashlib.blake2b(name.encode(errors="replace"), digest_size=6).hexdigest()


@dataclass(frozen=True, eq=False)
class Corpus:
    view: View
    examples: Sequence[Example]

    @classmethod
    def read(cls, store: Store) -> "Corpus":
        view = store.view()
        stride = store.counts()["examples"] // _MOST_EXAMPLES + 1
        known = takewhile(lambda example: example.id <= view.last_example, store)
        return cls(view, list(islice(known, 0, None, stride)))

    @cached_property
    def captions(self) -> list[str]:
        return [caption for example in self.examples for caption in example.captions]

    @cached_property
    def pictured(self) -> list[Example]:
        return [example for example in self.examples if example.vector]

    def vectors(self, examples: Sequence[Example]) -> np.ndarray:
        return self.view.images.vectors([example.id for example in examples])

    def caption_ids(self, examples: Sequence[Example]) -> list[list[int]]:
        ids: dict[int, list[int]] = {example.id: [] for example in examples}
        sql = f"SELECT example, id FROM captions WHERE example {AMONG} ORDER BY id"
        for example, id in self.view.db.run(sql, listed(ids)):
            ids[example].append(id)
        return list(ids.values())

    def text_means(self, examples: Sequence[Example]) -> np.ndarray:
        """The mean of each example's caption vectors."""
        index = self.view.captions
        return np.array([index.vectors(ids or [0]).mean(0) for ids in self.caption_ids(examples)])

    def without(self, examples: Collection[Example]) -> "Corpus":
        ids = {example.id for example in examples}
        return Corpus(self.view.without(ids), [e for e in self.examples if e.id not in ids])

    def folds(self, share: float, among: Sequence[Example] | None = None) -> list[list[Example]]:
        """Whole groups of pictures, about `share` of them a fold. The best described lead."""
        groups = defaultdict(list)
        for example in self.pictured if among is None else among:
            groups[group_hash(example)].append(example)
        size = min(max(round(share * len(self.pictured)), 1), _MOST_HELD_OUT)
        folds: list[list[Example]] = [[]]
        for _, members in sorted(groups.items(), key=lambda g: (len(g[1][0].captions) < 3, g[0])):
            if len(members) > len(self.pictured) / 2:  # too little would be left to answer with
                continue
            if len(folds[-1]) >= size:
                folds.append([])
            folds[-1] += members
        return [fold for fold in folds if fold]


@dataclass(frozen=True)
class FitOptions:
    """What can be set about fitting. A library remembers it."""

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
