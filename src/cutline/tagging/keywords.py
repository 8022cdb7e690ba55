"""Choose a picture's keywords from what the tagger found and what the writer said."""

from collections import Counter
from collections.abc import Callable, Container, Sequence

import numpy as np

from cutline.probability import expit, logit
from cutline.tagging.tagger import Tagger
from cutline.text.inflection import singulars
from cutline.text.words import tokens

_CONSIDERED, _MOST = 20, 10
_LEAST_CHANCE = 0.34  # on world/val and held-out pictures, six in ten are then borne out
_LEAST_ALONE = 0.25  # likewise on world/val, of the tagger's own probability
_WRITING, _SURE = "lettering", 0.9
_LONGEST_TERM = 3  # words


def keywords(
    tagger: Tagger,
    tags: np.ndarray,
    drafts: Sequence[str],
    chance: Callable[[dict[str, float]], float],
    least: float = _LEAST_CHANCE,
) -> list[str]:
    """The terms that a description would likely bear out, likeliest first.

    `tags` are the tagger's probabilities, and `chance` gives one from a term's features.
    """
    found = term_features(tagger, tags, drafts)
    if tags[tagger.places[_WRITING]] > 0.5:
        # SigLIP 2 reads, and takes a sign's words for things. The writer must have seen them too.
        seen = {t for t, f in found.items() if f["drafted"] or tags[tagger.places[t]] > _SURE}
        found = {t: f for t, f in found.items() if t in seen or t in ("sign", _WRITING)}
    chances = {term: chance(f) for term, f in found.items()}
    likeliest = sorted(chances, key=lambda term: -chances[term])[:_MOST]
    return [term for term in likeliest if chances[term] >= least]


def keywords_alone(tagger: Tagger, vector: np.ndarray, least: float = _LEAST_ALONE) -> list[str]:
    """From a picture's vector, with no writer to ask."""
    return keywords(
        tagger, tagger.probabilities(vector), [], lambda f: float(expit(f["tag"])), least
    )


def term_features(
    tagger: Tagger, tags: np.ndarray, drafts: Sequence[str]
) -> dict[str, dict[str, float]]:
    """Of the tagger's best terms, and of those that the writer used."""
    drafted = Counter(term for draft in drafts for term in terms_in(draft, tagger.places))
    likeliest = terms_in(drafts[0], tagger.places) if drafts else []
    return {
        term: {
            "tag": float(logit(np.clip(tags[tagger.places[term]], 1e-4, 1 - 1e-4))),
            "drafts": drafted[term] / max(len(drafts), 1),
            "drafted": float(term in drafted),
            "likeliest": float(term in likeliest),
        }
        for term in [*tagger.best(tags, _CONSIDERED), *drafted]
    }


def terms_in(text: str, known: Container[str]) -> list[str]:
    """The known terms that the text uses, in the singular. A compound hides its parts."""
    said, found, at = tokens(text.lower()), [], 0
    while at < len(said):
        for size in range(min(_LONGEST_TERM, len(said) - at), 0, -1):
            *first, last = said[at : at + size]
            forms = (" ".join([*first, form]) for form in singulars(last))
            if term := next((form for form in forms if form in known), None):
                found.append(term)
                break
        at += size
    return list(dict.fromkeys(found))


def bears_out(texts: Sequence[str], term: str) -> bool:
    return any(terms_in(text, {term}) for text in texts)
