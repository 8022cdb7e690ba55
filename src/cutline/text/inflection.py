"""English singulars, plurals and indefinite articles."""

import re
from functools import lru_cache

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
_VOWEL_SOUND = re.compile(
    r"(?!uni|uk|us[eu]|ut[ei]|ur[aei]|eu|one\b|once)[aeiou]|hour|hon[eo]|heir|x-|[fhlmnrsx]\d"
)


def indefinite_article(word: str) -> str:
    """By its sound. Up to three capitals are spelt out: "an MRI", but "a CT"."""
    if word[:2].isupper() and not (word.isupper() and len(word) > 3):
        return "an" if word[0] in "AEFHILMNORSX" else "a"
    return "an" if _VOWEL_SOUND.match(word.lower()) else "a"


@lru_cache(maxsize=8192)
def singulars(word: str) -> tuple[str, ...]:
    """The word itself, then whatever it could be the plural of."""
    regular = tuple(word.removesuffix(end) + stem for end, stem in _ENDINGS if word.endswith(end))
    return (*regular, _SINGULARS[word]) if word in _SINGULARS else regular


def is_plural(noun: str) -> bool:
    return noun in _SINGULARS or bool(re.search("[^sui']s$", noun))


def plural(noun: str) -> str:
    """By the usual rules, as if it could be counted."""
    for pattern, ending in _PLURAL_ENDINGS:
        if found := pattern.search(noun):
            return noun[: found.start()] + ending
    return _IRREGULAR.get(noun, f"{noun}s")
