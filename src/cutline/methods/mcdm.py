"""Galandouz, Ebrahimi Moghaddam and Shamsfard: a shortlist by concepts, ranked on three matches."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cutline.encoders import unit
from cutline.language.word_vectors import WordVectors
from cutline.methods.neighbourhood import adaptive, caption_vectors, captions_of, cosines, q_vector
from cutline.methods.query import Query
from cutline.methods.registry import criterion, method
from cutline.methods.results import Candidate
from cutline.methods.settings import Settings
from cutline.tagging.concepts import Concepts
from cutline.text.terms import Terms, terms


def _shortlist(query: Query) -> list[Candidate]:
    """Algorithm 1: the neighbours' captions that lie nearest the concept vector, or else q."""
    hits = adaptive(query)
    candidates = captions_of(hits)
    vectors = caption_vectors(query, candidates)
    if not query.concepts:
        query.notes.append("No concept was detected, so the shortlist follows the q vector.")
    if query.concepts and query.settings.shortlist_by_concepts:
        target = query.batch.part(WordVectors).sums([list(query.concepts)])[0]
    else:
        target = q_vector(query, hits, vectors)
    order = np.argsort(-cosines(vectors, target), kind="stable")
    return [candidates[at] for at in order[: query.settings.shortlist]]


@method("mcdm", "objects", "attributes", "actions")
def shortlist(query: Query) -> list[Candidate]:
    return query.once(_shortlist)


def match(similarities: np.ndarray, settings: Settings) -> float:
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


def _terms(query: Query) -> list[Terms]:
    """The image's terms, then each shortlisted caption's."""
    own = query.batch.part(Concepts).terms(query.concepts)
    return [own, *terms([candidate.text for candidate in shortlist(query)])]


def _matches(kind: str, query: Query, _: Sequence[Candidate]) -> list[float]:
    wanted, *offered = (
        [(term,) if isinstance(term, str) else term for term in dict.fromkeys(getattr(found, kind))]
        for found in query.once(_terms)
    )
    phrases = dict.fromkeys(phrase for listed in (wanted, *offered) for phrase in listed)
    places = {phrase: place for place, phrase in enumerate(phrases)}
    vectors = unit(query.batch.part(WordVectors).sums(list(phrases)))
    table = np.round((vectors[: len(wanted)] @ vectors.T).astype(np.float64), 5)  # equal words: 1
    return [match(table[:, [places[p] for p in listed]], query.settings) for listed in offered]


for _kind in ("objects", "attributes", "actions"):
    criterion(_kind)(partial(_matches, _kind))
