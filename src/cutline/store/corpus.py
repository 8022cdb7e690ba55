"""A library's examples in memory, and the choice of those to hold out."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile

import numpy as np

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
        return self.view.caption_ids([example.id for example in examples])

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
