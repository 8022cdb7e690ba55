"""Choose the term of each of a template's slots by looking at the picture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image
from scipy.special import softmax

from cutline.templates.template import Template
from cutline.text.words import segments

_SIDE_PX, _LEVELS = 32, 6
_PALETTE = np.stack(np.meshgrid(*[np.linspace(0, 1, _LEVELS)] * 3), -1).reshape(-1, 3)
_PLACES = np.mgrid[-1 : 1 : _SIDE_PX * 1j, -1 : 1 : _SIDE_PX * 1j].reshape(2, -1)
_CENTRE, _BORDER = np.exp(-4 * (_PLACES**2).sum(0)), np.abs(_PLACES).max(0) > 0.9


def colours(small: Image.Image | None) -> np.ndarray:
    """A soft histogram of a picture's middle, less its border's colours; zeros for no picture.

    An image vector tells what a thing is better than what colour it has.
    """
    if small is None:
        return np.zeros(len(_PALETTE), np.float32)
    pixels = np.asarray(small.resize((_SIDE_PX, _SIDE_PX))).reshape(-1, 3) / 255
    shares = softmax((2 * pixels @ _PALETTE.T - (_PALETTE**2).sum(1)) / 0.01, axis=1)
    middle, border = _CENTRE @ shares / _CENTRE.sum(), shares[_BORDER].mean(0)
    weights = _CENTRE * (shares @ (middle / (middle + border + 1e-6))) ** 2
    return np.sqrt(weights @ shares / weights.sum()).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Attributes:
    """A template, and a linear classifier for each slot. Their terms stand side by side."""

    template: Template
    by_vector: np.ndarray  # [terms, dimensions]
    by_colours: np.ndarray  # [terms, colours]
    bias: np.ndarray  # [terms]
    usual_colours: np.ndarray

    def probabilities(self, vector: np.ndarray, small: Image.Image | None) -> list[np.ndarray]:
        """Of each slot's terms."""
        logits = self.by_vector @ vector + self.bias
        if small is not None:
            logits += self.by_colours @ (colours(small) - self.usual_colours)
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
