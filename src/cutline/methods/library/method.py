"""A library on its own: `reuse` says only what it has said; `library` may also write."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from cutline.decision import scale
from cutline.language import generalised
from cutline.methods.calibration import calibration_of, near_duplicates
from cutline.methods.criteria import decision_matrix, likeness
from cutline.methods.library.assembly import with_assembled
from cutline.methods.library.pools import LibrarySettings, drafts, pool
from cutline.methods.neighbourhood import captions_of
from cutline.methods.postprocess import calibrated_caption, each_picture
from cutline.methods.query import Query
from cutline.methods.ranking import Candidate, Weights, rank
from cutline.methods.registry import Method, register
from cutline.methods.results import Caption
from cutline.methods.settings import LIMITS, Settings
from cutline.store.examples import short_name
from cutline.text.fluency import is_sound
from cutline.text.modifiers import beginnings
from cutline.text.words import words_of

_CONSENSUS = "searched", "neighbours"
REUSE_CRITERIA = (*_CONSENSUS, "likeness", "source", "grounded", "coverage", "length", "brevity")
LIBRARY_CRITERIA = (*REUSE_CRITERIA, "drafts", "likelihood")
_LEADERS = 2  # the nearest of each pool compete however few agree with them
_CONTAINING = 300  # captions with a required word that are tried, when none nearby has it


class Proposal(NamedTuple):
    candidates: list[Candidate]
    notes: tuple[str, ...] = ()
    needs_review: bool = False


def reuse(query: Query) -> Caption:
    return _decide(query, propose_retrieved(query), REUSE_CRITERIA, query.settings.weights)


def library(query: Query) -> Caption:
    return _decide(query, propose_all(query), LIBRARY_CRITERIA, query.settings.weights)


def library_with_own_weights(query: Query) -> Caption:
    """For `auto`: the weights that a user gives it are for other criteria."""
    return _decide(query, propose_all(query), LIBRARY_CRITERIA, None)


def propose_retrieved(query: Query) -> Proposal:
    if settled := _settled(query):
        return settled
    found = _retrieved(query)
    return Proposal(found) if found else _last_resort(query)


def propose_all(query: Query) -> Proposal:
    """The writer's drafts, retrieved captions and, where captions are long, assembled ones."""
    if settled := _settled(query):
        return settled
    whole = [*_cleaned(query, drafts(query.batch)[query.index]), *_retrieved(query)]
    found = _distinct(with_assembled(query, whole))
    proposal = Proposal(found) if found else _last_resort(query)
    if query.language.phrasing.usual_words and query.language.names.clinical:
        note = "The findings are those of other patients with similar images."
        return Proposal(proposal.candidates, (note, *proposal.notes), needs_review=True)
    return proposal


def weights_name(candidates: Sequence[Candidate]) -> str:
    """Which fitted weights apply: with no draft to score, `library` decides as `reuse` does."""
    return "library" if any(c.origin == "writer" for c in candidates) else "reuse"


def _decide(
    query: Query, proposal: Proposal, criteria: Sequence[str], given: Weights | None
) -> Caption:
    candidates, notes, needs_review = proposal
    matrix = scale(decision_matrix(query, candidates, criteria))
    fitted = calibration_of(query).weights[weights_name(candidates)]
    ranking = rank(candidates, matrix, criteria, given, fitted, scaled=True)
    notes += tuple(f'From {short_name(key)}: "{piece}"' for piece, key in ranking.best.pieces)
    return calibrated_caption(query, ranking, notes=notes, needs_review=needs_review)


def _settled(query: Query) -> Proposal | None:
    """Captions that need no vote: of a copy, of a blank picture, or of a near duplicate."""
    same = captions_of(query.copies, "copy")
    if same := [replace(c, text=text) for c in same if (text := _obeying(c.text, query))]:
        note = f"The pixels show that this is a copy of {same[0].source}."
        return Proposal(_distinct(same), (note,))
    if query.is_blank:
        blank = _obeying(query.language.style.apply("A blank image."), query)
        return Proposal([Candidate(blank, "pixels")]) if blank else None
    close = _cleaned(query, captions_of(near_duplicates(query)))
    if found := _distinct(islice(close, _finalists(query))):
        note = "Some examples are far more like this picture than usual; they answer."
        return Proposal(found, (note,))
    return None


def _retrieved(query: Query) -> list[Candidate]:
    """The captions that the others agree with most, and the nearest of each kind."""
    around = pool(query)
    agreed = (around.captions[at] for at in np.argsort(-around.votes.of_pool.sum(0), kind="stable"))
    finalists = _distinct(_cleaned(query, agreed), _finalists(query))
    for origin in ("search", "neighbour"):
        leaders = islice((c for c in around.captions if c.origin == origin), _LEADERS)
        finalists += _cleaned(query, leaders)
    return _distinct(finalists)


def _last_resort(query: Query) -> Proposal:
    """No nearby caption can be said as it is: look further, then say as little as must be."""
    settings = query.settings
    if settings.require:
        hits = query.view.captions_containing(settings.require[0], _CONTAINING)
        if far := list(_cleaned(query, captions_of(hits, "search"))):
            order = np.argsort(-np.array(likeness(query, far)))[: _finalists(query)]
            return Proposal(_distinct(far[at] for at in order), needs_review=True)
    text = bare_caption(settings, query.language.style.apply)
    bare = Candidate(text, "fallback", left_out=tuple(c.text for c in pool(query).captions[:1]))
    note = "No caption at hand could be said of this picture as asked."
    return Proposal([bare], (note,), needs_review=True)


def _finalists(query: Query) -> int:
    return query.settings.of(LibrarySettings).finalists


def _cleaned(query: Query, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Those that can be said and that obey the settings, shortened where that is enough."""
    for candidate in candidates:
        text, facts = generalised(candidate.text, query.language)
        if text := _obeying(text, query):
            yield replace(candidate, text=text, left_out=facts)


def _obeying(text: str, query: Query) -> str:
    """The text, or its longest beginning that obeys the settings, or ""."""
    settings = query.settings
    if not text or settings.allows(text):
        return text
    dress = query.language.style.apply
    shorter = (dress(start) for start in beginnings(text) if is_sound(start))
    return next((start for start in shorter if settings.allows(start)), "")


def bare_caption(settings: Settings, dress: Callable[[str], str]) -> str:
    """The least that obeys the settings."""
    wanted = ", ".join(settings.require)
    plain = [f"A picture showing {wanted}", wanted] if wanted else ["A picture", "Picture", "Image"]
    return next((t for t in (*map(dress, plain), *plain) if settings.allows(t)), plain[-1])


def _distinct(candidates: Iterable[Candidate], most: int | None = None) -> list[Candidate]:
    """The first of each wording. No more are read than it takes to find `most`."""
    found: dict[tuple[str, ...], Candidate] = {}
    for candidate in candidates:
        found.setdefault(words_of(candidate.text), candidate)
        if len(found) == most:
            break
    return list(found.values())


register(
    Method("reuse", each_picture(reuse), REUSE_CRITERIA, LibrarySettings, accepts=LIMITS),
    Method("library", each_picture(library), LIBRARY_CRITERIA, LibrarySettings, accepts=LIMITS),
)
