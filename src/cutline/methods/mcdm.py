"""`mcdm` (Galandouz, Ebrahimi Moghaddam and Shamsfard): `mcdm()` is the paper, in its order.

To add a criterion, write one like `objects` and add its name to `CRITERIA`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutline.decision import entropy_weights, topsis
from cutline.encoders import unit
from cutline.language.word_vectors import WordVectors
from cutline.methods.criteria import Candidates, criterion, decision_matrix
from cutline.methods.neighbourhood import (
    NeighbourhoodSettings,
    adaptive,
    caption_vectors,
    captions_of,
    cosines,
    q_vector,
)
from cutline.methods.postprocess import each_picture, verbatim_caption
from cutline.methods.query import Query, once
from cutline.methods.ranking import Candidate, Ranking, weight_vector, weighting_of
from cutline.methods.registry import Method, register
from cutline.methods.results import Caption
from cutline.options import NonNegative, Positive, PositiveInt
from cutline.store import Hit
from cutline.tagging.concepts import Concepts
from cutline.text.terms import Terms, terms

CRITERIA = "objects", "attributes", "actions"


@dataclass(frozen=True)
class McdmSettings(NeighbourhoodSettings):
    shortlist: PositiveInt = 50  # n of algorithm 1
    shortlist_by_concepts: bool = True  # or else by the q vector, whatever was detected
    match_threshold: Positive = 0.85  # H, a cosine
    missing_penalty: NonNegative = 1 / 2  # P when the caption has fewer terms than the image
    surplus_penalty: NonNegative = 1 / 3  # P when it has more


def mcdm(query: Query) -> Caption:
    given = query.settings.weights  # a user's, in place of the paper's

    neighbours = adaptive(query)  # eq. 1
    concepts = list(query.concepts)  # eq. 2, in tagging/concepts.py
    candidates = shortlist(query, neighbours, concepts)  # eq. 3 and 4, algorithm 1
    matrix = decision_matrix(query, candidates, CRITERIA)  # eq. 5 and 6, in `match` below
    weights = weight_vector(matrix, CRITERIA, given) if given else entropy_weights(matrix)  # 7-10
    result = topsis(matrix, weights)  # eq. 11 to 17

    by_name = dict(zip(CRITERIA, weights.tolist(), strict=True))
    ranking = Ranking.of(candidates, matrix, result, by_name, weighting_of(given))
    notes = [] if concepts else ["No concept was detected, so the shortlist follows the q vector."]
    return verbatim_caption(query, ranking, neighbours, notes)


def shortlist(query: Query, neighbours: Sequence[Hit], concepts: Sequence[str]) -> list[Candidate]:
    """Algorithm 1: the neighbours' captions that lie nearest the concept vector, or else q."""
    settings, candidates = query.settings.of(McdmSettings), captions_of(neighbours)
    vectors = caption_vectors(query, candidates)
    if concepts and settings.shortlist_by_concepts:
        target = query.batch.part(WordVectors).sums([concepts])[0]
    else:
        target = q_vector(query, neighbours, vectors)
    order = np.argsort(-cosines(vectors, target), kind="stable")
    return [candidates[at] for at in order[: settings.shortlist]]


@criterion("objects")
def objects(query: Query, candidates: Candidates) -> list[float]:
    found = _terms(query, *(c.text for c in candidates))
    return _matches(query, [[(noun,) for noun in each.objects] for each in found])


@criterion("attributes")
def attributes(query: Query, candidates: Candidates) -> list[float]:
    """An attribute is an adjective with its noun."""
    found = _terms(query, *(c.text for c in candidates))
    return _matches(query, [each.attributes for each in found])


@criterion("actions")
def actions(query: Query, candidates: Candidates) -> list[float]:
    found = _terms(query, *(c.text for c in candidates))
    return _matches(query, [[(verb,) for verb in each.actions] for each in found])


@once
def _terms(query: Query, *captions: str) -> list[Terms]:
    """The image's terms, then each caption's."""
    return [query.batch.part(Concepts).terms(query.concepts), *terms(captions)]


def _matches(query: Query, phrases: Sequence[Sequence[tuple[str, ...]]]) -> list[float]:
    """Each caption's `match`, from the image's phrases and then each caption's."""
    wanted, *offered = (dict.fromkeys(listed) for listed in phrases)
    distinct = list(dict.fromkeys(phrase for listed in phrases for phrase in listed))
    places = {phrase: place for place, phrase in enumerate(distinct)}
    vectors = unit(query.batch.part(WordVectors).sums(distinct))
    table = np.round((vectors[: len(wanted)] @ vectors.T).astype(np.float64), 5)  # equal words: 1
    settings = query.settings.of(McdmSettings)
    return [match(table[:, [places[p] for p in listed]], settings) for listed in offered]


def match(similarities: np.ndarray, settings: McdmSettings) -> float:
    """Eq. 5 and 6, from the cosines [the image's terms, the caption's terms].

    Terms pair off one to one, most similar first. A pair at or above H earns its similarity.
    """
    wanted, offered = similarities.shape
    if not wanted:
        return 0.0
    rows, columns = np.nonzero(similarities >= settings.match_threshold)
    alike = zip(
        (-similarities[rows, columns]).tolist(), rows.tolist(), columns.tolist(), strict=True
    )
    pairs: dict[int, int] = {}
    earned = 0.0
    for negated, row, column in sorted(alike):
        if row not in pairs and column not in pairs.values():
            pairs[row] = column
            earned -= negated
    penalty = settings.missing_penalty if wanted > offered else settings.surplus_penalty
    return (earned - (min(wanted, offered) - len(pairs)) - abs(wanted - offered) * penalty) / wanted


register(Method("mcdm", each_picture(mcdm), CRITERIA, McdmSettings))
