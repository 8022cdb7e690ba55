"""Tell a sound sentence from one that stutters, breaks off or describes nothing."""

import re

from cutline.text.repetition import stutters
from cutline.text.stopwords import PRONOUNS, STOP_WORDS, word_set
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
    brackets = _NOT_BRACKET.sub("", text)
    if not brackets:
        return True
    return _nests(brackets) or _nests(_NOT_BRACKET.sub("", _LIST_MARKER.sub("", text)))


def _nests(brackets: str) -> bool:
    awaited = []
    for bracket in brackets:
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
