"""A library on its own: `reuse` says only what it has said; `library` may also write."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from cutline.methods.confidence import near_duplicates
from cutline.methods.constraints import cleaned, obeying, obeys
from cutline.methods.criteria import likeness
from cutline.methods.library.assembly import with_assembled
from cutline.methods.neighbourhood import captions_of
from cutline.methods.pools import drafts, pool
from cutline.methods.query import Query
from cutline.methods.registry import METHODS, Method
from cutline.methods.results import Candidate
from cutline.methods.settings import Settings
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
_LEADERS = 2  # the nearest of each pool compete however few agree with them
_CONTAINING = 300


def reuse(query: Query) -> list[Candidate]:
    return _settled(query) or _retrieved(query) or _last_resort(query)


def library(query: Query) -> list[Candidate]:
    if settled := _settled(query):
        return settled
    whole = [*cleaned(query, query.mine(drafts)), *_retrieved(query)]
    return _distinct(with_assembled(query, whole)) or _last_resort(query)


REUSE = METHODS["reuse"] = Method("reuse", reuse, REUSE_CRITERIA, published=False)
LIBRARY = METHODS["library"] = Method(
    "library", library, (*REUSE_CRITERIA, "drafts", "likelihood"), published=False
)


def _settled(query: Query) -> list[Candidate]:
    """Captions that need no vote: of a copy, of a blank one, or of one very like it."""
    same = captions_of(query.copies, "copy")
    if same := [replace(c, text=text) for c in same if (text := obeying(c.text, query))]:
        query.notes.append(f"The pixels show that this is a copy of {same[0].source}.")
        return _distinct(same)
    if query.is_blank:
        blank = obeying(query.language.style.apply("A blank image."), query)
        return [Candidate(blank, "pixels")] if blank else []
    close = list(
        islice(cleaned(query, captions_of(near_duplicates(query))), query.settings.finalists)
    )
    if close:
        query.notes.append("Some examples are far more like this picture than usual; they answer.")
    return _distinct(close)


def _retrieved(query: Query) -> list[Candidate]:
    """The captions that the others agree with most, and the nearest of each kind."""
    around = query.once(pool)
    agreed = (around.captions[at] for at in np.argsort(-around.votes.of_pool.sum(0), kind="stable"))
    finalists = list(islice(_unrepeated(cleaned(query, agreed)), query.settings.finalists))
    for origin in ("search", "neighbour"):
        leaders = islice((c for c in around.captions if c.origin == origin), _LEADERS)
        finalists += cleaned(query, leaders)
    return _distinct(finalists)


def _last_resort(query: Query) -> list[Candidate]:
    """No nearby caption can be said as it is: look further, then say as little as must be."""
    query.doubtful = True
    settings = query.settings
    if settings.require:
        hits = query.view.captions_containing(settings.require[0], _CONTAINING)
        if far := list(cleaned(query, captions_of(hits, "search"))):
            fits = np.array(likeness(query, far))
            return _distinct(far[at] for at in np.argsort(-fits)[: settings.finalists])
    query.notes.append("No caption at hand could be said of this picture as asked.")
    facts = tuple(c.text for c in query.once(pool).captions[:1])
    return [
        Candidate(bare_caption(settings, query.language.style.apply), "fallback", left_out=facts)
    ]


def bare_caption(settings: Settings, dress: Callable[[str], str]) -> str:
    """The least that obeys the settings."""
    wanted = ", ".join(settings.require)
    plain = [f"A picture showing {wanted}", wanted] if wanted else ["A picture", "Picture", "Image"]
    return next((t for t in (*map(dress, plain), *plain) if obeys(t, settings)), plain[-1])


def _unrepeated(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    seen = set()
    for candidate in candidates:
        if words_of(candidate.text) not in seen:
            seen.add(words_of(candidate.text))
            yield candidate


def _distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    return list(_unrepeated(candidates))
