"""Criteria by name, and those that any method can use. More is always better.

`auto` and `fast` do not rank by these: `auto/ranker.py` computes theirs, some under the same names.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from cutline.errors import CutlineError
from cutline.methods.query import Query
from cutline.methods.ranking import Candidate
from cutline.tagging.concepts import Concepts
from cutline.text.stopwords import content_of

Candidates = Sequence[Candidate]
Criterion = Callable[[Query, Candidates], ArrayLike]  # a score for each
C = TypeVar("C", bound=Criterion)
CRITERIA: dict[str, Criterion] = {}


def criterion(name: str) -> Callable[[C], C]:
    """Register a function that scores a picture's candidates. Only its module may redefine it."""

    def register(score: C) -> C:
        if (owner := CRITERIA.get(name, score).__module__) != score.__module__:
            raise CutlineError(f"{owner} already has a criterion {name!r}; choose another name")
        CRITERIA[name] = score
        return score

    return register


def decision_matrix(query: Query, candidates: Candidates, criteria: Sequence[str]) -> np.ndarray:
    """[candidates, criteria]"""
    if unknown := set(criteria) - CRITERIA.keys():
        raise CutlineError(f"no criterion {min(unknown)!r}; choose from {', '.join(CRITERIA)}")
    columns = [CRITERIA[name](query, candidates) for name in criteria]
    for name, column in zip(criteria, columns, strict=True):
        if np.shape(column) != (len(candidates),):
            raise CutlineError(f"the criterion {name} must give one score for each candidate")
    return np.array(columns, np.float64).T


@criterion("nearness")
def nearness(_: Query, candidates: Candidates) -> list[float]:
    """The cosine at which the search found each; 0 for one that it did not."""
    return [candidate.measures.get("nearness", 0.0) for candidate in candidates]


@criterion("likeness")
def likeness(query: Query, candidates: Candidates) -> list[float]:
    """The cosine of the caption's text vector to the image's.

    The text tower is too slow to ask, so a draft counts as the mean of the stored captions.
    """
    if not len(query.view.captions):
        return [0.0] * len(candidates)
    ids = [candidate.caption_id or 0 for candidate in candidates]
    cosines = query.view.captions.vectors(ids) @ query.picture.vector
    stored = [cosine for cosine, id in zip(cosines.tolist(), ids, strict=True) if id]
    usual = np.mean(stored or [hit.cosine for hit in query.searched[:1]])
    return [
        c.measures.get("likeness", cosine if c.caption_id else usual)
        for c, cosine in zip(candidates, cosines, strict=True)
    ]


@criterion("source")
def source_nearness(query: Query, candidates: Candidates) -> list[float]:
    """How like this picture the caption's own picture is."""
    if not query.similar_images:
        return [0.0] * len(candidates)
    near = {hit.key: hit.cosine for hit in query.similar_images}
    return [near.get(c.source or "", query.similar_images[-1].cosine) for c in candidates]


def detected(query: Query, text: str) -> list[float]:
    """The detector's probability for each distinct content word; 0 for a word that it lacks."""
    places, chances = query.batch.part(Concepts).places, query.concept_probabilities
    return [chances[places[w]] if w in places else 0.0 for w in dict.fromkeys(content_of(text))]


@criterion("grounded")
def grounded(query: Query, candidates: Candidates) -> list[float]:
    """How much of what it says was detected."""
    return [
        sum(found) / max(len(found), 1) for found in (detected(query, c.text) for c in candidates)
    ]


@criterion("coverage")
def coverage(query: Query, candidates: Candidates) -> list[float]:
    """How much of what was detected it says."""
    return [sum(detected(query, candidate.text)) for candidate in candidates]


@criterion("brevity")
def brevity(_: Query, candidates: Candidates) -> list[float]:
    """The less a caption claims, the less can be wrong."""
    return [-len(content_of(candidate.text)) for candidate in candidates]
