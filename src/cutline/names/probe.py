"""A logistic probe on SigLIP 2's text vector of a word: is it a name, in whatever language?"""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from cutline.store.parts import unpack

WEIGHTS = Path(__file__).with_name("probe.safetensors")


@dataclass(frozen=True, eq=False)
class NameProbe:
    """Made by training/name_probe.py."""

    weight: np.ndarray  # [768]
    bias: float

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        """Unit vectors [words, 768] -> [words]"""
        return expit(vectors @ self.weight + self.bias)


@functools.cache
def load_name_probe() -> NameProbe:
    return unpack(NameProbe, WEIGHTS.read_bytes())
