"""What `reuse` and `library` judge a caption by. None takes a similar word for the same word."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cutline.methods.pools import drafts, pool, rarity
from cutline.methods.query import Query
from cutline.methods.registry import criterion, measured
from cutline.methods.results import Candidate
from cutline.tagging.concepts import Concepts
from cutline.text.stopwords import content_of
from cutline.text.votes import Votes
from cutline.text.words import words_of

Candidates = Sequence[Candidate]
measured("likelihood")


def _agreement(which: int, query: Query, candidates: Candidates) -> np.ndarray:
    return query.once(pool).votes.of([words_of(c.text) for c in candidates])[which]


criterion("neighbours")(partial(_agreement, 0))
criterion("searched")(partial(_agreement, 1))


@criterion("drafts")
def agreement_with_drafts(query: Query, candidates: Candidates) -> np.ndarray:
    """Agreement with all that the writer said."""
    if not (written := query.mine(drafts)):
        return np.zeros(len(candidates))
    shares = np.sqrt([[draft.measures["share"] for draft in written]])
    votes = Votes([words_of(draft.text) for draft in written], shares / shares.sum(), rarity(query))
    return votes.of([words_of(c.text) for c in candidates])[0]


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


@criterion("length")
def usual_length(query: Query, candidates: Candidates) -> np.ndarray:
    """How near its length is to that of the captions around it."""
    around = query.once(pool)
    usual = np.average(
        [len(words_of(c.text)) for c in around.captions], weights=around.shares.sum(0)
    )
    lengths = np.array([len(words_of(candidate.text)) for candidate in candidates])
    return -np.square(np.log((lengths + 1) / (usual + 1)))


@criterion("brevity")
def brevity(_: Query, candidates: Candidates) -> list[float]:
    """The less a caption claims, the less can be wrong."""
    return [-len(content_of(candidate.text)) for candidate in candidates]
