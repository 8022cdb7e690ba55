"""What a library's held-out examples taught: the criteria's weights, and a model of confidence."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from msgspec import Struct, field

# For a library too small to hold examples out. They lean on its own words: the neighbours'.
DEFAULT_WEIGHTS = {
    "reuse": {"neighbours": 0.35, "searched": 0.25, "likeness": 0.2, "source": 0.2},
    "library": {"neighbours": 0.3, "searched": 0.25, "coverage": 0.1, "drafts": 0.35},
}
FEATURES = ("nearest", "likeness", "neighbours", "searched", "concepts", "length", "written")
DEFAULT_COEFFICIENTS = {"bias": -9.0, "nearest": 7.0, "likeness": 20.0, "neighbours": 3.0}


class Calibration(Struct, frozen=True):
    """A field's `name` is its name in the file."""

    PART: ClassVar[str] = "Judge"

    weights: dict[str, dict[str, float]] = field(default_factory=DEFAULT_WEIGHTS.copy)
    coefficients: dict[str, float] = field(
        default_factory=DEFAULT_COEFFICIENTS.copy, name="calibration"
    )
    # A picture with no neighbour this near is out of distribution.
    ood_cosine: float = field(default=0.6, name="stranger_cosine")
    # A neighbour this near is far nearer than neighbours usually are.
    duplicate_cosine: float = field(default=0.93, name="twin_cosine")
    usual_gap: float = -0.02  # how much better the starter's captions fit than an example's own

    def confidence(self, features: Mapping[str, float]) -> float:
        """A logistic model of a caption's `FEATURES`."""
        logit = sum(weight * features.get(name, 1) for name, weight in self.coefficients.items())
        return float(0.5 + 0.5 * np.tanh(logit / 2))
