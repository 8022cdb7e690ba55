"""Choose a picture's keywords from what the tagger found and what the writer said."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence

import numpy as np
from scipy.special import logit

from cutline.tagging.tagger import Tagger
from cutline.text.words import tokens

_CONSIDERED, _MOST = 20, 10
_LEAST_CHANCE = 0.3
_LONGEST_TERM = 3  # words
_IRREGULAR = {
    "men": "man",
    "women": "woman",
    "children": "child",
    "people": "person",
    "feet": "foot",
    "teeth": "tooth",
    "geese": "goose",
    "mice": "mouse",
}
_ENDINGS = ("", ""), ("'s", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe")


def keywords(
    tagger: Tagger,
    tags: np.ndarray,
    drafts: Sequence[str],
    caption: str,
    chance: Callable[[dict[str, float]], float],
) -> list[str]:
    """The terms that a description would likely bear out, likeliest first.

    `tags` are the tagger's probabilities, and `chance` gives one from a term's features.
    """
    chances = {term: chance(f) for term, f in term_features(tagger, tags, drafts, caption).items()}
    likeliest = sorted(chances, key=lambda term: -chances[term])[:_MOST]
    return [term for term in likeliest if chances[term] >= _LEAST_CHANCE]


def term_features(
    tagger: Tagger, tags: np.ndarray, drafts: Sequence[str], caption: str
) -> dict[str, dict[str, float]]:
    """Of the tagger's best terms, and of those that the writer used."""
    drafted = Counter(term for draft in drafts for term in terms_in(draft, tagger.places))
    said = terms_in(caption, tagger.places)
    return {
        term: {
            "tag": float(logit(np.clip(tags[tagger.places[term]], 1e-4, 1 - 1e-4))),
            "drafts": drafted[term] / max(len(drafts), 1),
            "drafted": float(term in drafted),
            "said": float(term in said),
        }
        for term in [*tagger.best(tags, _CONSIDERED), *said, *drafted]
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


def singulars(word: str) -> Iterator[str]:
    """The word itself, then whatever it could be the plural of."""
    yield from (word.removesuffix(end) + stem for end, stem in _ENDINGS if word.endswith(end))
    if word in _IRREGULAR:
        yield _IRREGULAR[word]
