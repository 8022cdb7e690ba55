"""Candidates, and the step that puts them in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from cutline.decision import Topsis, entropy_weights, topsis
from cutline.errors import CutlineError

Weights = str | Mapping[str, float]  # "entropy", "equal", or a weight for each criterion


@dataclass(frozen=True)
class Candidate:
    """A caption that was proposed. `scores` and `closeness` are filled in by `rank`."""

    text: str
    origin: str  # "neighbour", "search", "writer", "copy", ...
    source: str | None = None  # the key of the example that it came from
    left_out: tuple[str, ...] = ()  # facts of that example, which may not hold of this picture
    caption_id: int | None = field(default=None, repr=False)
    measures: Mapping[str, float] = field(default_factory=dict, repr=False)  # its proposer's
    scores: tuple[float, ...] = ()  # its row of the decision matrix
    closeness: float = 0.0
    pieces: tuple[tuple[str, str], ...] = ()  # of an assembled caption: each text and its source


@dataclass(frozen=True)
class Ranking:
    candidates: tuple[Candidate, ...]  # best first
    weights: Mapping[str, float] = field(default_factory=dict)  # in the order of their scores
    weighting: str = "none"  # or "entropy", "equal", "fitted" or "given"
    scaled: bool = False  # whether the criteria share the scale from 0 to 1

    @classmethod
    def of(
        cls,
        candidates: Sequence[Candidate],
        matrix: np.ndarray,
        result: Topsis,
        weights: Mapping[str, float],
        weighting: str,
    ) -> Self:
        """The candidates in TOPSIS's order, each carrying its row of the matrix."""
        rows, closeness = matrix.tolist(), result.closeness.tolist()
        ranked = tuple(
            replace(candidates[at], scores=tuple(rows[at]), closeness=closeness[at])
            for at in result.order.tolist()
        )
        return cls(ranked, weights, weighting)

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    @property
    def runners_up(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(c.text for c in self.candidates if c.text != self.best.text))


def rank(
    candidates: Sequence[Candidate],
    matrix: np.ndarray,
    criteria: Sequence[str],
    given: Weights | None,
    fitted: Mapping[str, float] | None = None,
    scaled: bool = False,
) -> Ranking:
    """By TOPSIS, under the weights that the user gave, or else those fitted, or else entropy's.

    Ties go to the candidate that was proposed first.
    """
    if not criteria:
        return Ranking(tuple(candidates))
    vector = weight_vector(matrix, criteria, given or fitted or "entropy")
    result = topsis(matrix, vector, normalise=not scaled)
    weights = dict(zip(criteria, vector.tolist(), strict=True))
    weighting = "fitted" if fitted and not given else weighting_of(given)
    return replace(Ranking.of(candidates, matrix, result, weights, weighting), scaled=scaled)


def weighting_of(given: Weights | None) -> str:
    return "given" if isinstance(given, Mapping) else given or "entropy"


def weight_vector(matrix: np.ndarray, criteria: Sequence[str], weights: Weights) -> np.ndarray:
    """Weights in the order of `criteria`. A criterion that is not given weighs 0."""
    if weights == "entropy":
        return entropy_weights(matrix)
    if weights == "equal":
        weights = dict.fromkeys(criteria, 1.0)
    if isinstance(weights, str):
        raise CutlineError(
            f"unknown weights {weights!r}; choose entropy, equal, or a list such as {criteria[0]}=1"
        )
    if unknown := weights.keys() - criteria:
        raise CutlineError(f"no criterion {min(unknown)!r} here; choose from {', '.join(criteria)}")
    given = np.array([weights.get(name, 0) for name in criteria], np.float64)
    if not (np.isfinite(given.sum()) and (given >= 0).all() and given.any()):
        raise CutlineError("weights must be 0 or more, and one of them above 0")
    return given / given.sum()
