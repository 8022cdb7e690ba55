"""Choose among candidates that are scored on several criteria.

A decision matrix has a row for each candidate and a column for each criterion; more is always
better. Equation numbers are those of Galandouz, Ebrahimi Moghaddam and Shamsfard.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_ROUNDING = 1e-12  # a column that varies by less than this share of its size is constant


def checked(matrix: ArrayLike) -> np.ndarray:
    """The matrix as float64. A criterion that gives NaN has a bug, which must not pick a winner."""
    values = np.ascontiguousarray(matrix, dtype=np.float64)
    if values.ndim != 2 or not len(values):
        raise ValueError(f"expected [candidates, criteria] with a row or more; got {values.shape}")
    if not np.isfinite(values).all():
        raise ValueError("the decision matrix holds NaN or infinity")
    return values


def scale(matrix: ArrayLike) -> np.ndarray:
    """Each column stretched to [0, 1]; a constant column becomes 0."""
    values = checked(matrix)
    span = np.ptp(values, axis=0)
    varies = span > _ROUNDING * np.abs(values).max(axis=0)
    return np.divide(values - values.min(axis=0), span, out=np.zeros_like(values), where=varies)


def entropy_weights(matrix: ArrayLike) -> np.ndarray:
    """Shannon entropy weights (eq. 7 to 10): [candidates, criteria] -> [criteria].

    Columns are scaled first, because the scores of eq. 5 can be negative. A constant column weighs
    0. The weights sum to 1, or are all 0 when every column is constant.
    """
    scaled = scale(matrix)
    varies = scaled.any(axis=0)
    if not varies.any():
        return np.zeros(scaled.shape[1])
    shares = scaled / np.where(varies, scaled.sum(axis=0), 1)  # eq. 7
    logs = np.log(np.where(shares > 0, shares, 1))  # 0 ln 0 is 0
    entropy = -(shares * logs).sum(axis=0) / np.log(len(scaled))  # eq. 8
    divergence = np.where(varies, 1 - entropy, 0)  # eq. 9
    return divergence / divergence.sum()  # eq. 10


@dataclass(frozen=True, eq=False)
class Topsis:
    """A ranking and the steps that led to it."""

    weighted: np.ndarray  # [candidates, criteria]
    ideal: np.ndarray  # [criteria]
    anti_ideal: np.ndarray  # [criteria]
    closeness: np.ndarray  # [candidates], in [0, 1]; 0.5 when nothing tells them apart
    order: np.ndarray  # [candidates], row numbers, best first


def topsis(matrix: ArrayLike, weights: ArrayLike, normalise: bool = True) -> Topsis:
    """Rank the rows of [candidates, criteria] (eq. 11 to 17).

    The best is nearest the ideal and farthest from the worst.
    Columns that already share a scale need no eq. 11: pass `normalise=False`. Ties keep the
    input's order, except that a row goes behind any that dominates it.
    """
    values, weights = checked(matrix), np.asarray(weights, dtype=np.float64)
    if weights.shape != values.shape[1:] or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"expected {values.shape[1]} weights of 0 or more; got {weights}")
    norms = np.linalg.norm(values, axis=0) if normalise else np.ones_like(weights)
    weighted = values / np.where(norms > 0, norms, 1) * weights  # eq. 11, 12
    ideal, anti_ideal = weighted.max(axis=0), weighted.min(axis=0)  # eq. 13, 14
    to_ideal = np.linalg.norm(weighted - ideal, axis=1)  # eq. 15
    to_anti_ideal = np.linalg.norm(weighted - anti_ideal, axis=1)  # eq. 16
    # Eq. 17, arranged so that rounding cannot lift a worse row above a better one.
    with np.errstate(all="ignore"):
        closeness = np.nan_to_num(1 / (1 + to_ideal / to_anti_ideal), nan=0.5)
    order = np.lexsort((_tied_dominators(values, closeness), -closeness))
    return Topsis(weighted, ideal, anti_ideal, closeness, order)


def _tied_dominators(values: np.ndarray, closeness: np.ndarray) -> np.ndarray:
    """For each row, how many equally close rows beat it on one criterion and lose on none."""
    row, rival = np.nonzero(closeness[:, None] == closeness)
    lead = values[rival] - values[row]
    return np.bincount(row[(lead >= 0).all(axis=1) & (lead > 0).any(axis=1)], minlength=len(values))
