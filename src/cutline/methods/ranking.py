"""Propose, score, rank: the one flow that every method runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cutline.decision import scale
from cutline.errors import CutlineError
from cutline.language import generalised
from cutline.methods.confidence import (
    OOD_CONFIDENCE,
    confidence_features,
    is_out_of_distribution,
)
from cutline.methods.keywords import keywords
from cutline.methods.query import Batch, Query
from cutline.methods.quoting import with_words
from cutline.methods.registry import CRITERIA, Method, Pipeline
from cutline.methods.results import (
    Candidate,
    Caption,
    Evidence,
    neighbours_shown,
    rank,
    weight_vector,
)
from cutline.methods.settings import Settings
from cutline.reading import require_engine
from cutline.store.examples import short_name

_SUGGESTING = 3  # how many of the leading candidates offer what was left out of them


def check(method: Method | Pipeline, settings: Settings) -> None:
    """Refuse settings that the method cannot honour, before any picture is read."""
    if method.published and settings.constrained:
        raise CutlineError(
            f"{method.name} runs as published, so it takes no length limit and no required or "
            "banned words; use auto, fast, library or reuse"
        )
    if settings.detailed and not method.uses_large_writer:
        raise CutlineError(
            f"{method.name} cannot write detailed captions; use auto, without --fast"
        )
    if settings.read_text == "always":
        require_engine()
    if settings.weights is not None:
        weight_vector(np.zeros((1, len(method.criteria))), method.criteria, settings.weights)


def caption_batch(batch: Batch, method: Method | Pipeline) -> list[Caption]:
    """A caption for each picture. Text is read only afterwards, so it cannot steer the method."""
    unread = replace(batch, settings=replace(batch.settings, read_text="never"))
    return with_words(batch, _chosen(unread, method), may_quote=method.uses_starter)


def _chosen(batch: Batch, method: Method | Pipeline) -> list[Caption]:
    if isinstance(method, Pipeline):
        return method.caption_batch(batch)
    return [decide(query, method, is_out_of_distribution(query)) for query in batch.queries()]


def decision_matrix(query: Query, method: Method) -> tuple[list[Candidate], np.ndarray]:
    """The candidates, and their scores [candidates, criteria]."""
    candidates = method.propose(query)
    matrix = np.array([CRITERIA[name](query, candidates) for name in method.criteria], np.float64).T
    return candidates, matrix if method.published else scale(matrix)


def weights_name(candidates: Sequence[Candidate]) -> str:
    """Which fitted weights apply: with no draft to score, `library` decides as `reuse` does."""
    return "library" if any(c.origin == "writer" for c in candidates) else "reuse"


def weighting_of(given: str | Mapping[str, float] | None) -> str:
    """What the evidence calls the weights that a user gave; "" if none were."""
    return given if isinstance(given, str) else "" if given is None else "given"


def _weights(
    query: Query, method: Method, candidates: Sequence[Candidate]
) -> tuple[str | Mapping[str, float], str]:
    if (given := query.settings.weights) is not None:
        return given, weighting_of(given)
    if method.published:
        return "entropy", "entropy"
    return query.calibration.weights[weights_name(candidates)], "fitted"


def decide(query: Query, method: Method, stranger: bool) -> Caption:
    candidates, matrix = decision_matrix(query, method)
    weights, weighting = _weights(query, method, candidates)
    ranked, used = rank(candidates, matrix, method.criteria, weights, not method.published)
    chosen = ranked[0]
    confidence = _confidence(query, chosen, stranger)
    suggestions = [fact for candidate in ranked[:_SUGGESTING] for fact in candidate.left_out]
    is_own = any(chosen.source == copy.key for copy in query.copies)
    if method.published and not is_own and (facts := generalised(chosen.text, query.language)[1]):
        query.doubtful = True
        query.notes.append(f"These may be true only of another picture: {'; '.join(facts)}.")
    query.notes += [f'From {short_name(key)}: "{piece}"' for piece, key in chosen.pieces]
    evidence = Evidence(
        method.name,
        "starter" if query.view.is_starter else "own",
        neighbours_shown(query.neighbours)
        if query.shown is None
        else neighbours_shown(query.shown, None),
        query.concepts,
        used,
        weighting,
        ranked,
        tuple(dict.fromkeys(suggestions)),
        tuple(query.notes),
        scaled=not method.published,
    )
    others = [text for text in dict.fromkeys(c.text for c in ranked) if text != chosen.text]
    return Caption(
        chosen.text,
        confidence,
        query.doubtful or confidence < query.settings.review_below,
        keywords(query, chosen),
        tuple(others[: query.settings.alternatives]),
        evidence,
    )


def _confidence(query: Query, chosen: Candidate, stranger: bool) -> float:
    if chosen.origin == "pixels" or any(chosen.source == copy.key for copy in query.copies):
        return 1.0
    if chosen.origin == "fallback":
        return 0.0
    confidence = query.calibration.confidence(confidence_features(query, chosen))
    if stranger:
        query.doubtful = True
        query.notes.append("This picture is unlike the library's.")
        return min(confidence, OOD_CONFIDENCE)
    return confidence
