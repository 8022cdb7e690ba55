"""The steps that the published retrieval methods share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutline.encoders import unit
from cutline.encoders.base import PERFECT_COSINE
from cutline.language.word_vectors import WordVectors
from cutline.methods.query import Query
from cutline.methods.ranking import Candidate
from cutline.options import NonNegative, PositiveInt
from cutline.store import Hit
from cutline.text.stopwords import content_of

_LONGEST_DISTANCE = 2.0  # Z of eq. 4: no two unit vectors lie farther apart


@dataclass(frozen=True)
class NeighbourhoodSettings:
    radius: NonNegative = 0.25  # epsilon of eq. 1
    min_neighbours: PositiveInt = 1
    max_neighbours: PositiveInt = 100


def adaptive(query: Query) -> list[Hit]:
    """The images within (1 + radius) times the nearest one's distance (eq. 1)."""
    settings = query.settings.of(NeighbourhoodSettings)
    apart = distances(query, nearest(query, settings.max_neighbours))
    inside = int((apart <= (1 + settings.radius) * apart[0]).sum())
    return nearest(query, max(inside, settings.min_neighbours))


def nearest(query: Query, count: int) -> list[Hit]:
    """So many of the most similar images or, in a library with none, of the fittest captions."""
    return query.search_images(count) or query.neighbours[:count]


def distances(query: Query, hits: Sequence[Hit]) -> np.ndarray:
    """Euclidean between unit vectors, so from 0 to 2."""
    found = np.array([hit.cosine for hit in hits])
    if query.similar_images:
        return np.sqrt(np.maximum(2 - 2 * found, 0))
    return np.maximum(PERFECT_COSINE - found, 0)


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
    similarity = 1 - distances(query, hits) / _LONGEST_DISTANCE
    return np.repeat(similarity / sizes, sizes) @ vectors / len(hits)


def cosines(vectors: np.ndarray, target: np.ndarray) -> np.ndarray:
    return unit(vectors) @ unit(target)
