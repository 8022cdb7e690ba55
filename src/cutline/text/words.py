"""Split a caption into words and marks, in any script, and join them again."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from cutline.text.inflection import plural

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana, Han: a token a character
_COMBINING = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
_LETTERS = rf"(?:[^\W{_UNSPACED}]|[{_COMBINING}])+"
_TOKEN = re.compile(rf"{_LETTERS}(?:(?:[-'’/]|(?<=\d)[.,:](?=\d)){_LETTERS})*|\S")
_ASCII_TOKEN = re.compile(r"\w+(?:(?:[-'/]|(?<=\d)[.,:](?=\d))\w+)*|\S")  # the same, faster
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_HAN = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")
_SCRIPT_RUN = re.compile("[\u3040-\u309f]+|・|[\u30a0-\u30fa\u30fc-\u30ff]+|[^\u3040-\u30ff]+")
_NEEDLESS_SPACE = re.compile(
    rf" (?=[.,;:!?%)\]。、，！？])|(?<=[(\[。、，]) |(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])"
)


def tokens(text: str) -> list[str]:
    """Words and punctuation marks as written. "T1-weighted", "dog's" and "2.5" are one each."""
    return (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text)


def words(text: str) -> list[str]:
    """Lower-case words, without punctuation."""
    return [token for token in tokens(text.lower()) if len(token) > 1 or token.isalnum()]


def join(parts: Iterable[str]) -> str:
    """Tokens as running text."""
    return _NEEDLESS_SPACE.sub("", " ".join(parts))


def spans(text: str, parts: Iterable[str], end: int = 0) -> list[tuple[int, int]]:
    """Where each of a text's tokens or sentences starts and ends, looking from `end` on."""
    return [(start := text.index(part, end), end := start + len(part)) for part in parts]


def carried_over(values: Sequence[float], old: str, new: str) -> tuple[float, ...]:
    """Values for the spaced words of `old`, at those words' places in `new`. A new word gets 0."""
    if len(values) != len(old.split()):
        return ()
    before, after = ([tuple(words(word)) for word in text.split()] for text in (old, new))
    carried = [0.0] * len(after)
    for was, now, size in SequenceMatcher(None, before, after, False).get_matching_blocks():
        carried[now : now + size] = values[was : was + size]
    return tuple(carried)


def is_chinese(text: str) -> bool:
    """Whether it has Han characters and no kana."""
    return bool(_HAN.search(text)) and not _KANA.search(text)


def segments(text: str) -> list[str]:
    """Like `tokens`, but Chinese is cut into words, and Japanese where its script changes."""
    if not _UNSPACED_RUN.search(text):
        return tokens(text)
    from rjieba import cut

    split = _SCRIPT_RUN.findall if _KANA.search(text) else cut
    parts = enumerate(_UNSPACED_RUN.split(text))  # every second one is unspaced
    return [word for at, part in parts for word in (split if at % 2 else tokens)(part)]


@lru_cache(maxsize=8192)
def words_of(text: str) -> tuple[str, ...]:
    """`words`, cached, for captions that are read again and again."""
    return tuple(words(text))


def says(text: str, phrase: str) -> bool:
    return f" {' '.join(words_of(phrase))} " in f" {' '.join(words_of(text))} "


def says_any(text: str, phrases: Iterable[str]) -> bool:
    """As it is, or as a plural or possessive."""
    return any(says(text, form) for p in phrases for form in (p, f"{p}s", f"{p}'s", plural(p)))
