"""The concept detector and the paper's two prepared lists (its sections 3.2.2 and 3.3.2)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from cutline.text.terms import Terms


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
        return 0.5 + 0.5 * np.tanh((hidden @ w["output"] + w["output_bias"]) / 2)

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
