"""A caption and the evidence for it. Whatever shows them computes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from cutline.methods.ranking import Candidate, Ranking, Weights, rank
from cutline.store import Hit

SHOWN_NEIGHBOURS = 8  # unless a method names those that it used


@dataclass(frozen=True)
class Neighbour:
    key: str
    cosine: float
    captions: tuple[str, ...]


@dataclass(frozen=True)
class Evidence:
    method: str
    library: str  # "own" or "starter"
    neighbours: tuple[Neighbour, ...]
    concepts: Mapping[str, float]
    weights: Mapping[str, float]  # by criterion, in the order of each candidate's scores
    weighting: str  # "entropy", "equal", "fitted", "given" or "none"
    candidates: tuple[Candidate, ...]  # best first
    suggestions: tuple[str, ...] = ()  # facts from other pictures' captions, for a person to check
    notes: tuple[str, ...] = ()
    scaled: bool = False  # whether the criteria share the scale from 0 to 1

    @classmethod
    def of(
        cls,
        ranking: Ranking,
        is_starter: bool,
        neighbours: Sequence[Hit],
        concepts: Mapping[str, float],
        suggestions: Sequence[str] = (),
        notes: Sequence[str] = (),
    ) -> Self:
        """With no method's name yet: `Method.caption` adds it."""
        return cls(
            method="",
            library="starter" if is_starter else "own",
            neighbours=tuple(
                Neighbour(hit.key, hit.cosine, tuple(text for _, text in hit.captions))
                for hit in neighbours
            ),
            concepts=concepts,
            suggestions=tuple(dict.fromkeys(suggestions)),
            notes=tuple(notes),
            **vars(ranking),
        )

    @property
    def is_borrowed(self) -> bool:
        """Whether the caption is in a library's words. The shipped writer's are ranked on truth."""
        is_drafted = self.candidates[0].origin == "writer" and "truth" in self.weights
        return self.library != "starter" and not is_drafted

    def reranked(self, weights: Weights) -> Self:
        """The same candidates under other weights, with no new search."""
        matrix = np.array([candidate.scores for candidate in self.candidates])
        ranking = rank(self.candidates, matrix, tuple(self.weights), weights, scaled=self.scaled)
        return replace(self, **vars(ranking))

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

    def with_note(self, note: str, flag: bool = False) -> Self:
        """With one more line in its evidence and, if `flag`, marked for review."""
        evidence = replace(self.evidence, notes=(*self.evidence.notes, note))
        return replace(self, evidence=evidence, needs_review=self.needs_review or flag)

    def __str__(self) -> str:
        return self.text
