"""Between logits and probabilities. Importing scipy.special would slow every start by a tenth."""

import numpy as np
from numpy.typing import ArrayLike


def expit(logits: ArrayLike) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(np.negative(logits)))


def logit(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities / (1 - probabilities))


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the last axis, as is `log_softmax`."""
    odds = np.exp(logits - logits.max(-1, keepdims=True, initial=-np.inf))
    return odds / odds.sum(-1, keepdims=True)


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(-1, keepdims=True))
    return shifted
