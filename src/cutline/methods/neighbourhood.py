"""The steps that the published retrieval methods share."""

from collections.abc import Sequence

import numpy as np

from cutline.encoders import unit
from cutline.language.word_vectors import WordVectors
from cutline.methods.query import Query
from cutline.methods.results import Candidate
from cutline.store import Hit
from cutline.text.stopwords import content_of

_LONGEST_DISTANCE = 2.0  # Z of eq. 4: no two unit vectors lie farther apart


def adaptive(query: Query) -> list[Hit]:
    """The images within (1 + radius) times the nearest one's distance (eq. 1)."""
    settings = query.settings
    inside = int((query.distances <= (1 + settings.radius) * query.distances[0]).sum())
    return nearest(query, max(min(inside, settings.max_neighbours), settings.min_neighbours))


def nearest(query: Query, count: int) -> list[Hit]:
    query.shown = query.neighbours[:count]
    return query.shown


def captions_of(hits: Sequence[Hit], origin: str = "neighbour") -> list[Candidate]:
    return [
        Candidate(text, origin, hit.key, (), id, {"nearness": hit.cosine})
        for hit in hits
        for id, text in hit.captions
    ]


def caption_vectors(query: Query, candidates: Sequence[Candidate]) -> np.ndarray:
    """The sum of each caption's word vectors, stop words left out."""
    return query.batch.part(WordVectors).sums([content_of(c.text) for c in candidates])


def q_vector(query: Query, hits: Sequence[Hit], vectors: np.ndarray) -> np.ndarray:
    """The mean of the hits' caption vectors, nearer images counting more (eq. 3 and 4)."""
    sizes = np.array([len(hit.captions) for hit in hits])
    similarity = 1 - query.distances[: len(hits)] / _LONGEST_DISTANCE
    return np.repeat(similarity / sizes, sizes) @ vectors / len(hits)


def cosines(vectors: np.ndarray, target: np.ndarray) -> np.ndarray:
    return unit(vectors) @ unit(target)
