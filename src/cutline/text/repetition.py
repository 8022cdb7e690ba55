"""Find what a text says twice.

`stutters` is for any caption, and spares what people say on purpose. `echoes` is for a model's
drafts, of which there are enough to be stricter.
"""

import re
from collections.abc import Hashable, Sequence

from cutline.text.stopwords import PREPOSITIONS, STOP_WORDS, content_of, word_set

_OF_ITSELF = re.compile(r"\b(\w+) of an? (?:[\w-]+ )*?\1\b")
_DOUBLES = word_set("very had that bye choo cous ping pom yo tuk mahi bon so no go chow hula")
_JOINERS = word_set("and or with")
_SAID_TWICE = word_set("more over again back round around on up less again out hundreds rows lots")
_ARTICLES = word_set("a an the")
_LONGEST_REPEAT = 8


def repeats_ngram(items: Sequence[Hashable], n: int, within: int | None = None) -> bool:
    """Whether a run of `n` items comes again: anywhere, or at most `within` places later."""
    latest: dict[tuple[Hashable, ...], int] = {}
    for at in range(len(items) - n + 1):
        ngram = tuple(items[at : at + n])
        if ngram in latest and (within is None or at - latest[ngram] <= within):
            return True
        latest[ngram] = at
    return False


def echoes(text: str, word_gap: int = 0) -> bool:
    """As in "a wooden table on a wooden table", or "a diagram of a block diagram".

    One content word counts too, if it is back within `word_gap`: "a mountain with mountains".
    """
    said = content_of(text)
    stems = [word.removesuffix("s") for word in said]
    return (
        repeats_ngram(said, 2) or repeats_ngram(stems, 1, word_gap) or bool(_OF_ITSELF.search(text))
    )


def stutters(parts: list[str]) -> bool:
    """Of lower-case tokens, as in "a red red box" or "a dog and a dog"."""
    latest: dict[str, list[int]] = {}
    for i, word in enumerate(parts):
        if (
            word in _ARTICLES
            and i
            and parts[i - 1] in ("an", "the")
            and parts[i + 1 : i + 2] != ["."]
        ):
            return parts[i - 1 : i + 1] != ["the", "a"] or i + 1 < len(parts)
        earlier = latest.setdefault(word, [])
        for start in earlier[-3:]:
            if i - start <= _LONGEST_REPEAT and _is_said_again(parts, start, i):
                return True
        earlier.append(i)
    return False


def _is_said_again(parts: list[str], start: int, again: int) -> bool:
    """Whether the words from `start` are said once more from `again`, and to no purpose."""
    phrase = parts[start:again]
    if not phrase[0][0].isalpha():
        return False
    if phrase == parts[again : again + len(phrase)]:
        if len(phrase) == 1:  # unspaced scripts have a token a character, and double them freely
            return phrase[0] not in _DOUBLES and (phrase[0].isascii() or len(phrase[0]) > 1)
        return phrase[-1] not in ("by", "after", "upon") and "x" not in phrase
    *said, joiner = phrase
    end = again + len(said)
    if joiner not in _JOINERS or not said or said != parts[again:end] or said[-1] in _SAID_TWICE:
        return False
    # "a cat and a cat bed" and "a man in red and red shoes" say something new.
    following = parts[end] if end < len(parts) else "."
    ends = not following[0].isalnum() or following in STOP_WORDS or following.endswith("ing")
    if said[0] in _ARTICLES:
        return ends or len(said) > 3
    opens = start == 0 or parts[start - 1] in PREPOSITIONS or parts[start - 1] in (",", "and")
    return opens and ends and said[-1] not in STOP_WORDS
