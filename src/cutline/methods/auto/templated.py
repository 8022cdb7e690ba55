"""Where a library's captions follow a template: write one, in terms that the picture shows."""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np

from cutline.methods.calibration import (
    Calibration,
    calibration_of,
    gap,
    is_out_of_distribution,
    most_gap,
    near_duplicates,
)
from cutline.methods.query import Query
from cutline.methods.ranking import Candidate, Ranking
from cutline.methods.results import SHOWN_NEIGHBOURS, Caption, Evidence
from cutline.templates.classifier import Attributes
from cutline.text.facts import Names, generalise
from cutline.text.stopwords import STOP_WORDS
from cutline.text.terms import terms as terms_of
from cutline.text.words import join, says_any, segments

_KNOWN_SHARE = 0.8  # of a caption's words, for it to count as one of a template's
_VOTERS = 3
# Chosen on a shop's training pictures, against objects of other kinds. All concern `_margin`.
_GAP_SLOPE, _LEAST_MARGIN, _SAFE_MARGIN = 0.4, -0.04, 0.1
_LONGEST_KEYWORD = 3  # words; where captions recur, a term may be a whole sentence
_BEAM = 64


def templated(query: Query) -> Caption | None:
    """None if no template suits the picture, or none of its captions obeys the settings."""
    model = _suited(query)
    if model is None:
        return None
    template, settings = model.template, query.settings
    chances = model.probabilities(query.picture.vector, query.picture.thumbnail)
    written = ((template.write(choice), choice, p) for choice, p in _likeliest(chances))
    allowed = (each for each in written if each[0] and settings.allows(each[0]))
    best = [each for each, _ in zip(allowed, range(settings.alternatives + 1), strict=False)]
    if not best:
        return None

    text, choice, confidence = best[0]
    terms = [[_bare(term) for term in slot] for slot in template.terms]
    chosen = {t[at]: float(p[at]) for t, p, at in zip(terms, chances, choice, strict=True) if t[at]}
    left_out = generalise(query.similar_images[0].captions[0][1], query.language.names).facts
    warnings = [*_uncertain_terms(terms, chances, choice, model.unsure_below)]
    if is_out_of_distribution(query) and _margin(query) < _SAFE_MARGIN:
        warnings.append("This picture is not much like the library's.")
    candidates = tuple(Candidate(said, "template", scores=(p,), closeness=p) for said, _, p in best)
    ranking = Ranking(candidates, {"attributes": 1.0}, "fitted", scaled=True)
    note = "The library's captions follow a pattern; each part was chosen from this picture."
    shown = query.neighbours[:SHOWN_NEIGHBOURS]
    evidence = Evidence.of(ranking, False, shown, chosen, left_out, [note, *warnings])
    likely = (term for term, chance in chosen.items() if chance >= 0.5)
    keywords = (word for term in likely for word in _keywords(term, query.language.names))
    return Caption(
        text,
        confidence,
        bool(warnings) or confidence < settings.review_below,
        tuple(term for term in dict.fromkeys(keywords) if not says_any(term, settings.ban)),
        tuple(said for said, _, _ in best[1:]),
        evidence,
    )


def _suited(query: Query) -> Attributes | None:
    """The template of the nearest examples, unless the picture needs none or is unlike them."""
    models = query.language.attributes
    if not (models and query.similar_images) or query.copies or query.is_blank:
        return None
    # A library has few of a template's combinations, so its captions fit worse than most do.
    margin = _margin(query)
    if margin < _LEAST_MARGIN or gap(query) > most_gap(query) + _GAP_SLOPE * margin:
        return None
    # A correction of a near duplicate counts at once, before the template has been fitted to it.
    fitted = query.view.parts["Language"].seen
    voters = near_duplicates(query) or query.similar_images[:_VOTERS]
    if any(hit.example > fitted for hit in near_duplicates(query)):
        return None
    for hit in voters:
        text = generalise(hit.captions[0][1], query.language.names).text
        model = max(models, key=lambda each: each.knows(text))
        if model.knows(text) >= _KNOWN_SHARE:
            return model
    return None


def _margin(query: Query) -> float:
    """How much nearer the nearest example is than it must be.

    Several photographs of each item raise a library's own limit past what a new item can reach.
    """
    return query.nearest_cosine - min(calibration_of(query).ood_cosine, Calibration().ood_cosine)


def _likeliest(chances: Sequence[np.ndarray]) -> list[tuple[tuple[int, ...], float]]:
    """Choices of a term for each slot, with their probabilities."""
    beam: list[tuple[tuple[int, ...], float]] = [((), 1.0)]
    for slot in chances:
        terms = [(at, float(slot[at])) for at in np.argsort(-slot)[:_BEAM].tolist()]
        longer = (((*choice, at), p * chance) for choice, p in beam for at, chance in terms)
        beam = heapq.nlargest(_BEAM, longer, key=lambda each: each[1])
    return beam


def _bare(term: str) -> str:
    """Without the marks and English function words at its ends."""
    said = segments(term)
    inner = [at for at, w in enumerate(said) if w[0].isalnum() and w.lower() not in STOP_WORDS]
    return join(said[inner[0] : inner[-1] + 1]) if inner else ""


def _keywords(term: str, names: Names) -> list[str]:
    """A short term as it is; of a long one, the nouns or the words that pictures bore out."""
    if len(said := segments(term)) <= _LONGEST_KEYWORD:
        return [term]
    if names.language == "en":
        return list(terms_of([term])[0].objects)
    return [word for word in said if word.lower() in names.visible]


def _uncertain_terms(
    terms: Sequence[Sequence[str]],
    chances: Sequence[np.ndarray],
    choice: Sequence[int],
    limit: float,
) -> Iterator[str]:
    for named, slot, chosen in zip(terms, chances, choice, strict=True):
        if slot[chosen] < limit:
            rival = next(at for at in np.argsort(-slot).tolist() if at != chosen)
            said, other = (f'"{named[at]}"' if named[at] else "nothing" for at in (chosen, rival))
            yield f"Unsure: {said} ({slot[chosen]:.0%}) may be {other} ({slot[rival]:.0%})."
