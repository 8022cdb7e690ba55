"""What a user's library has to say about a picture, before the writer is asked."""

from dataclasses import dataclass

from cutline.methods.auto import thresholds
from cutline.methods.calibration import (
    gap,
    is_out_of_distribution,
    near_duplicates,
)
from cutline.methods.library.method import library_with_own_weights
from cutline.methods.query import Query
from cutline.methods.ranking import Candidate
from cutline.methods.results import Caption
from cutline.text.style import Style
from cutline.text.words import words_of
from cutline.writer.small import SmallModel


@dataclass(frozen=True)
class Route:
    settled: Caption | None = None  # a copy's own caption, or a blank picture's
    answer: Caption | None = None  # what the library alone would say
    proposals: tuple[Candidate, ...] = ()  # those of its candidates that can be said as they are
    has_near_duplicate: bool = False  # an example is far nearer than examples usually are
    is_trained: bool = False  # the user has had it learn to write such captions
    is_covered: bool = False  # the library has several pictures of this kind
    style: Style | None = None


def route(query: Query) -> Route:
    language = query.language
    has_style = language.has_style and not (query.view.is_starter or language.is_foreign)
    style = language.style if has_style else None
    if query.copies or query.is_blank:
        answer = library_with_own_weights(query)
        if answer.evidence.candidates[0].origin in ("copy", "pixels"):
            return Route(settled=answer)
    if query.view.is_starter or is_out_of_distribution(query):
        return Route(style=style)

    near = [hit for hit in query.similar_images if hit.cosine >= thresholds.NEAR_COSINE]
    # Captions that were learnt without pictures cover this one if they fit as well as the bank's.
    described = bool(query.searched) and not query.similar_images and gap(query) <= 0
    is_trained = query.view.part(SmallModel) is not None
    if not (near or described or is_trained):
        return Route(style=style)
    answer = library_with_own_weights(query)
    proposals = list(filter(_stands_alone, answer.evidence.candidates))
    return Route(
        answer=answer,
        proposals=tuple(proposals[: thresholds.LIBRARY_PROPOSALS]),
        has_near_duplicate=bool(near_duplicates(query)),
        is_trained=is_trained,
        is_covered=is_trained or described or len(near) >= thresholds.NEAR_EXAMPLES,
        style=style,
    )


def _stands_alone(candidate: Candidate) -> bool:
    """A short caption that lost a name or a date is no longer what anybody wrote."""
    if candidate.origin == "fallback":
        return False
    return not candidate.left_out or len(words_of(candidate.text)) >= thresholds.STANDS_ALONE_WORDS
