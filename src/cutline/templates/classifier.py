"""Choose the term of each of a template's slots by looking at the picture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image
from scipy.special import softmax

from cutline.templates.colours import basic_shares, histogram
from cutline.templates.template import Template
from cutline.text.words import segments


@dataclass(frozen=True, eq=False)
class ColourTerms:
    """Which basic colour each term names, and how far the pixels' share of it is trusted."""

    meanings: np.ndarray  # [terms, basic colours]; each row sums to 1
    weights: np.ndarray  # [terms]; 0 in a slot that is not of colours


@dataclass(frozen=True, eq=False)
class Attributes:
    """A template, and a classifier for each slot. Their terms stand side by side."""

    template: Template
    by_vector: np.ndarray  # [terms, dimensions]
    by_colours: np.ndarray  # [terms, shades]
    bias: np.ndarray  # [terms]
    usual_colours: np.ndarray  # [shades]
    colour_terms: ColourTerms | None = None  # None if it was fitted to another palette

    def probabilities(self, vector: np.ndarray, small: Image.Image | None) -> list[np.ndarray]:
        """Of each slot's terms."""
        logits = self.by_vector @ vector + self.bias
        if small is not None and (named := self.colour_terms):
            shades = histogram(small)
            logits += self.by_colours @ (np.sqrt(shades) - self.usual_colours)
            logits += named.weights * np.log(named.meanings @ basic_shares(shades))
        ends = np.cumsum([len(terms) for terms in self.template.terms], dtype=int)
        return [softmax(some) for some in np.split(logits, ends)[:-1]]

    @cached_property
    def _words(self) -> set[str]:
        parts = {part for row in self.template.rows for part in row}
        return {word for part in parts for word in segments(part.lower())}

    def knows(self, caption: str) -> float:
        """The share of a caption's words that the template has."""
        said = segments(caption.lower())
        return sum(word in self._words for word in said) / max(len(said), 1)
