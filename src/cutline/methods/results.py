"""A caption and the evidence for it. Whatever shows them computes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from cutline.decision import entropy_weights, topsis
from cutline.errors import CutlineError
from cutline.store import Hit


@dataclass(frozen=True)
class Candidate:
    """A caption that was proposed. `scores` and `closeness` are filled in by the decision."""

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
class Neighbour:
    key: str
    cosine: float
    captions: tuple[str, ...]


def neighbours_shown(hits: Sequence[Hit], most: int | None = 8) -> tuple[Neighbour, ...]:
    return tuple(Neighbour(h.key, h.cosine, tuple(t for _, t in h.captions)) for h in hits[:most])


@dataclass(frozen=True)
class Evidence:
    method: str
    library: str  # "own" or "starter"
    neighbours: tuple[Neighbour, ...]
    concepts: Mapping[str, float]
    weights: Mapping[str, float]  # by criterion, in the order of each candidate's scores
    weighting: str  # "entropy", "equal", "fitted" or "given"
    candidates: tuple[Candidate, ...]  # best first
    suggestions: tuple[str, ...] = ()  # facts from other pictures' captions, for a person to check
    notes: tuple[str, ...] = ()
    scaled: bool = False  # whether the criteria share the scale from 0 to 1

    def reranked(self, weights: str | Mapping[str, float]) -> "Evidence":
        """The same candidates under other weights, with no new search."""
        matrix = np.array([candidate.scores for candidate in self.candidates])
        candidates, used = rank(self.candidates, matrix, tuple(self.weights), weights, self.scaled)
        weighting = weights if isinstance(weights, str) else "given"
        return replace(self, candidates=candidates, weights=used, weighting=weighting)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        shown = "text", "origin", "source", "left_out", "scores", "closeness"
        candidates = [{name: getattr(c, name) for name in shown} for c in self.candidates]
        return asdict(replace(self, candidates=())) | {"candidates": candidates}


@dataclass(frozen=True)
class Caption:
    text: str
    confidence: float  # from `auto`, the probability that it says nothing false
    needs_review: bool
    keywords: tuple[str, ...]
    alternatives: tuple[str, ...]
    evidence: Evidence = field(repr=False)
    words: str = field(default="", repr=False)  # the lines of text read in the picture
    # For each word between spaces, the probability that it is false.
    word_error_probs: tuple[float, ...] = ()

    def __str__(self) -> str:
        return self.text


def weight_vector(
    matrix: np.ndarray, criteria: Sequence[str], weights: str | Mapping[str, float]
) -> np.ndarray:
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


def rank(
    candidates: Sequence[Candidate],
    matrix: np.ndarray,
    criteria: Sequence[str],
    weights: str | Mapping[str, float],
    scaled: bool,
) -> tuple[tuple[Candidate, ...], dict[str, float]]:
    """Candidates by TOPSIS, best first and carrying their scores; and the weights used."""
    vector = weight_vector(matrix, criteria, weights)
    result = topsis(matrix, vector, normalise=not scaled)
    rows, closeness = matrix.tolist(), result.closeness.tolist()
    ranked = tuple(
        replace(candidates[at], scores=tuple(rows[at]), closeness=closeness[at])
        for at in result.order.tolist()
    )
    return ranked, dict(zip(criteria, vector.tolist(), strict=True))
