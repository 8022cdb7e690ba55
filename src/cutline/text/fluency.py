"""Tell a sound sentence from one that repeats itself, breaks off or describes nothing.

`stutters` is for any caption, and spares what people say on purpose. `echoes` is for a model's
drafts, of which there are enough to be stricter.
"""

import re
from collections.abc import Hashable, Sequence

from cutline.text.stopwords import PREPOSITIONS, PRONOUNS, STOP_WORDS, content_of, word_set
from cutline.text.words import tokens, words_of

_UNKNOWN = re.compile(r"<(?:unk|pad|/?s|[be]os|start|end)>|\[(?:unk|pad)\]|\bunk\b|\ufffd")
_NOT_BRACKET = re.compile(r"[^()\[\]{}]+")
_LIST_MARKER = re.compile(r"(?:^|(?<=[.:;,] ))(?:[a-h]|\d\d?)\)")
_NEVER_LAST = word_set(
    "a an the and or but of its their your my our whose while than very because into onto at from"
)
# These end "a hat on" or "a toy to play with", but not "a man with".
_SELDOM_LAST = word_set("with to for is are has that near beside")
_STRANDERS = word_set("to that which what where who as how")
_NEVER_STRANDS = STOP_WORDS - PRONOUNS | {"that", "which"}

_PICTURE = r"(?:image|picture|photo|photograph|pic)s?"
_JUNK = re.compile(
    rf"^(?:there (?:is|are|was) |there's |sorry,? )?no {_PICTURE}\b(?! (?:of|sign|allowed))"
    rf"|\bno {_PICTURE} (?:\w+ ){{0,3}}to (?:describe|caption|provide)"
    rf"|^(?:this|the) {_PICTURE} (?:is (?:missing|broken|unavailable|not)|does not have an? "
    rf"{_PICTURE}|has no {_PICTURE})"
    rf"|\b{_PICTURE} (?:is )?(?:did ?n[o']t|does ?n[o']t|won't|will not|failed to|not) (?:load"
    rf"|available|found)"
    rf"|\b(?:unable to|can ?not|can'?t) (?:see|view|load|open) (?:(?:the|an|any|this) )?{_PICTURE}"
    r"|\bi(?: am|'m)? (?:unable to|not sure|can ?not|can'?t|do ?n[o']?t) \b"
    rf"|^this {_PICTURE} is too \w+,? (?:i )?can'?t"
    r"|^(?:n/?a|none|null|untitled|no caption|no description)\W*$"
    r"|quality issues are too severe"
)
_OF_ITSELF = re.compile(r"\b(\w+) of an? (?:[\w-]+ )*?\1\b")
_DOUBLES = word_set("very had that bye choo cous ping pom yo tuk mahi bon so no go chow hula")
_JOINERS = word_set("and or with")
_SAID_TWICE = word_set("more over again back round around on up less again out hundreds rows lots")
_ARTICLES = word_set("a an the")
_LONGEST_REPEAT = 8


def is_sound(text: str) -> bool:
    return bool(words_of(text)) and is_fluent(text.rstrip(" ,;")) and not is_junk(text)


def is_fluent(text: str) -> bool:
    """False for a stutter, a sentence that breaks off, an open bracket or an unknown-word mark."""
    lower = text.lower()
    parts = tokens(lower)
    if not any(map(str.isalnum, lower)) or _UNKNOWN.search(lower):
        return False
    return _is_balanced(lower) and not _breaks_off(text, parts) and not stutters(parts)


def is_junk(text: str) -> bool:
    """True for an annotator's complaint or a placeholder, which describes no picture."""
    return bool(_JUNK.search(text.strip().lower().replace("’", "'")))


def _is_balanced(text: str) -> bool:
    return _nests(text) or _nests(_LIST_MARKER.sub("", text))


def _nests(text: str) -> bool:
    awaited = []
    for bracket in _NOT_BRACKET.sub("", text):
        if bracket in "([{":
            awaited.append(")]}"["([{".index(bracket)])
        elif not awaited or awaited.pop() != bracket:
            return False
    return not awaited


def _breaks_off(text: str, parts: list[str]) -> bool:
    end = len(parts)
    while parts[end - 1] in ".!?" and end > 1:
        end -= 1
    last, before = parts[end - 1], parts[max(0, end - 7) : end - 1]
    if last == "a" and before[-1:] and before[-1] not in STOP_WORDS:  # "vitamin A", "the letter a"
        return text.rstrip(".!? ")[-1] == "a" and before[-1] not in ("letter", "vitamin", "type")
    stranded = not _STRANDERS.isdisjoint(before) and before[-1] not in _NEVER_STRANDS
    if last in ("of", "at", "from", "into") or last in _SELDOM_LAST:
        return not stranded
    return last in _NEVER_LAST or last in ",;:" or [*before[-1:], last] == ["and", "in"]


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
