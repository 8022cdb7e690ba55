"""What held-out examples taught about choosing a caption and trusting it."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

# For a library too small to hold examples out. They lean on its own words: the neighbours'.
DEFAULT_WEIGHTS = {
    "reuse": {"neighbours": 0.35, "searched": 0.25, "likeness": 0.2, "source": 0.2},
    "library": {"neighbours": 0.3, "searched": 0.25, "coverage": 0.1, "drafts": 0.35},
}
FEATURES = ("nearest", "likeness", "neighbours", "searched", "concepts", "length", "written")
DEFAULT_CALIBRATION = {"bias": -9.0, "nearest": 7.0, "likeness": 20.0, "neighbours": 3.0}


@dataclass(frozen=True, eq=False)
class Calibration:
    PART: ClassVar[str] = "Judge"

    weights: dict[str, dict[str, float]] = field(default_factory=lambda: DEFAULT_WEIGHTS)
    calibration: dict[str, float] = field(default_factory=lambda: DEFAULT_CALIBRATION)
    stranger_cosine: float = 0.6  # a picture with no neighbour this near is unlike the library
    twin_cosine: float = 0.93  # a neighbour this near is far nearer than neighbours usually are
    usual_gap: float = -0.02  # how much better the starter's captions fit than an example's own
    held_out: int = 0

    def confidence(self, features: dict[str, float]) -> float:
        """A logistic model of a caption's `FEATURES`."""
        logit = sum(weight * features.get(name, 1) for name, weight in self.calibration.items())
        return float(0.5 + 0.5 * np.tanh(logit / 2))
