"""Consensus criteria: how far a caption agrees with others. Only the same word matches."""

import numpy as np

from cutline.methods.criteria import Candidates, criterion
from cutline.methods.library.pools import drafts, pool, rarity
from cutline.methods.query import Query
from cutline.text.votes import Votes
from cutline.text.words import words_of

REUSE_CRITERIA = (
    "searched",
    "neighbours",
    "likeness",
    "source",
    "grounded",
    "coverage",
    "length",
    "brevity",
)
LIBRARY_CRITERIA = (*REUSE_CRITERIA, "drafts", "likelihood")


@criterion("neighbours")
def agreement_with_neighbours(query: Query, candidates: Candidates) -> np.ndarray:
    return pool(query).votes.of([words_of(c.text) for c in candidates])[0]


@criterion("searched")
def agreement_with_searched(query: Query, candidates: Candidates) -> np.ndarray:
    return pool(query).votes.of([words_of(c.text) for c in candidates])[1]


@criterion("drafts")
def agreement_with_drafts(query: Query, candidates: Candidates) -> np.ndarray:
    """Agreement with all that the writer said."""
    if not (written := drafts(query.batch)[query.index]):
        return np.zeros(len(candidates))
    shares = np.sqrt([[draft.measures["share"] for draft in written]])
    votes = Votes([words_of(draft.text) for draft in written], shares / shares.sum(), rarity(query))
    return votes.of([words_of(c.text) for c in candidates])[0]


@criterion("length")
def usual_length(query: Query, candidates: Candidates) -> np.ndarray:
    """How near its length is to that of the captions around it."""
    around = pool(query)
    usual = np.average(
        [len(words_of(c.text)) for c in around.captions], weights=around.shares.sum(0)
    )
    lengths = np.array([len(words_of(candidate.text)) for candidate in candidates])
    return -np.square(np.log((lengths + 1) / (usual + 1)))


@criterion("likelihood")
def likelihood(_: Query, candidates: Candidates) -> list[float]:
    """A draft's probability for each word; 0 for a retrieved caption."""
    return [candidate.measures.get("likelihood", 0.0) for candidate in candidates]
