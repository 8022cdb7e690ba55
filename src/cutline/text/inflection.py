"""English singulars and plurals."""

import re
from collections.abc import Iterator

_IRREGULAR = {
    "man": "men",
    "woman": "women",
    "child": "children",
    "person": "people",
    "foot": "feet",
    "tooth": "teeth",
    "goose": "geese",
    "mouse": "mice",
}
_SINGULARS = {many: one for one, many in _IRREGULAR.items()}
_ENDINGS = ("", ""), ("'s", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe")
_PLURAL_ENDINGS = [
    (re.compile(r"(?<=[^aeiou])y$"), "ies"),
    (re.compile(r"(?:(?<=l|a)f|(?<=i)fe)$"), "ves"),
    (re.compile(r"(?:(?<=s|x|z)|(?<=ch|sh)|(?<=ato))$"), "es"),
]


def singulars(word: str) -> Iterator[str]:
    """The word itself, then whatever it could be the plural of."""
    yield from (word.removesuffix(end) + stem for end, stem in _ENDINGS if word.endswith(end))
    if word in _SINGULARS:
        yield _SINGULARS[word]


def plural(noun: str) -> str:
    """By the usual rules, as if it could be counted."""
    for pattern, ending in _PLURAL_ENDINGS:
        if found := pattern.search(noun):
            return noun[: found.start()] + ending
    return _IRREGULAR.get(noun, f"{noun}s")
