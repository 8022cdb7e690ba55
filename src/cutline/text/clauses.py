"""Take a sentence apart at places where each part can still be said.

"Axial CT of the chest shows a mass, which displaces the trachea" has an opening ("Axial CT of the
chest shows"), a thing shown ("a mass, which displaces the trachea") and shorter forms of both.
The joints are English; a sentence in another language stays whole.
"""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from cutline.text.inflection import indefinite_article
from cutline.text.sentences import sentences
from cutline.text.stopwords import AUXILIARIES, DETERMINERS, PREPOSITIONS, word_set
from cutline.text.tagger import tag
from cutline.text.words import spans, tokens

_SHOWS = r"(?:show|reveal|depict|display)(?:s|ed|ing)?|(?:demonstrat|illustrat)(?:es?|ed|ing)"
_OPENING = re.compile(rf"(?i)([^;:]{{2,120}}?),? ({_SHOWS}) (?!(?:in|by|on|as|to|up|with)\b)(.+)")
_THERE_IS = re.compile(r"(?i)(?:there (?:is|are)|note(?= (?:the|an?) )) (.+)")
_NO_SUBJECT = re.compile(r"(?i)(?!as |was |is )\w+s (?:the|an?) |not ")  # "Confirms a cyst"
_LIST_MARK = re.compile(r"(?:^|\s)[•·▪*]\s*|^[-–]\s*|^\d\d?[.)]\s|;\s")
_ASIDE = re.compile(r" ?(?:\([^()]{0,80}\)|\[[^\[\]]{0,80}\])")
_JOINTS = word_set(", which that with without and but while causing consistent compatible")
_PLACES = word_set("of in at through within on from after following")
_NEED_MORE = word_set("between both either neither than from")  # cut short, these mislead
_VERBLESS_LIMIT = 40
_MOST_FORMS = 6


class Parts(NamedTuple):
    """Each list runs from the longest form to the shortest."""

    openings: list[str]  # each ends with its verb of showing
    things: list[str]  # each can follow an opening
    statements: list[str]  # each can stand as a sentence


def statements(caption: str) -> list[str]:
    """A caption's sentences, list items and clauses between semicolons, without closing marks.

    Asides in brackets go: they mostly point at something in the caption's own picture.
    """
    caption = _ASIDE.sub("", caption)
    items = (item for sentence in sentences(caption) for item in _LIST_MARK.split(sentence))
    return [text for item in items if (text := item.strip(" .;,:"))]


def subject_shown_by(statement: str) -> str:
    """The words before a verb of showing, or ""."""
    found = _OPENING.fullmatch(statement)
    return found[1] if found else ""


def take_apart(statement: str, countable: Container[str] = ()) -> Parts:
    """`countable` nouns get the article that a statement without a verb may have left out."""
    if (found := _OPENING.fullmatch(statement)) and _is_noun_phrase(found[1]):
        subject, verb, rest = found.groups()
        things = [] if is_clause(rest) else _forms(rest, _JOINTS)
        stated = [f"There is {thing}" for thing in things if re.match("an? ", thing)]
        return Parts(
            [f"{form} {verb}" for form in _forms(subject, _PLACES | {"with"})], things, stated
        )
    whole = _forms(statement, _JOINTS)
    if (found := _THERE_IS.fullmatch(statement)) and not is_clause(found[1]):
        return Parts([], _forms(found[1], _JOINTS), whole)
    if _is_noun_phrase(statement) and ":" not in statement and not _NO_SUBJECT.match(statement):
        article = _missing_article(statement, countable)
        return Parts([], [article + _uncapitalised(form) for form in whole], whole)
    return Parts([], [], [] if _NO_SUBJECT.match(statement) else whole)


def _tagged(text: str) -> list[tuple[str, str]]:
    parts = tokens(text.lower())
    return list(zip(parts, tag([parts])[0], strict=True))


def _finite_verbs(tagged: list[tuple[str, str]]) -> list[int]:
    """The places of verbs that a clause of their own does not explain: "which is", "that has"."""
    found, in_relative = [], False
    for at, (word, label) in enumerate(tagged):
        after_noun = at > 0 and tagged[at - 1][1] in ("NOUN", "ADV", "PRON")
        in_relative |= word in ("which", "that", "who", "where") and at > 0
        has_object = tagged[min(at + 1, len(tagged) - 1)][1] == "DET"
        participle = word.endswith(("ing", "seen")) or (word.endswith("ed") and not has_object)
        plain_verb = label == "VERB" and after_noun and not participle
        if not in_relative and (word in AUXILIARIES or plain_verb):
            found.append(at)
    return found


def is_clause(text: str) -> bool:
    """Whether it has a main verb."""
    return bool(_finite_verbs(_tagged(text)))


def _is_noun_phrase(text: str) -> bool:
    tagged = _tagged(text)
    (first, label), short = tagged[0], len(tagged) <= _VERBLESS_LIMIT
    opens = label in ("NOUN", "ADJ", "ADV", "NUM") or first in DETERMINERS or first.endswith("ed")
    english = any(word in PREPOSITIONS or word in DETERMINERS for word, _ in tagged)
    return short and opens and (english or len(tagged) < 7) and not _finite_verbs(tagged)


def _forms(text: str, joints: frozenset[str]) -> list[str]:
    return [text, *reversed(list(_beginnings(text, joints))[:_MOST_FORMS])]


def _beginnings(text: str, joints: frozenset[str]) -> Iterator[str]:
    """Those that end with a noun before a joint, outside brackets, and keep any main verb."""
    tagged = _tagged(text)
    if len(written := tokens(text)) != len(tagged):
        return
    verb, depth = min(_finite_verbs(tagged), default=-1), 0
    for at, ((start, _), (word, _)) in enumerate(zip(spans(text, written), tagged, strict=True)):
        if word in _NEED_MORE:
            return
        depth += (word in "([") - (word in ")]")
        if word in joints and at > verb + 1 and not depth and _ends_phrase(tagged, at):
            yield text[:start].rstrip(" ,")


def _ends_phrase(tagged: list[tuple[str, str]], joint: int) -> bool:
    """In "soft tissue and bone windows" or "a low density, round mass", the joint ends nothing."""
    if tagged[joint - 1][1] != "NOUN":
        return False
    if tagged[joint][0] not in (",", "and"):
        return True
    following, label = tagged[min(joint + 1, len(tagged) - 1)]
    return following in _JOINTS - {"and"} or label == "DET" or following.endswith("ing")


def _missing_article(phrase: str, countable: Container[str]) -> str:
    tagged, head = _tagged(phrase), ""
    for word, label in tagged:
        if label == "NOUN":
            head = word
        elif head or label not in ("ADJ", "ADV", "VERB"):
            break
    if head not in countable or not phrase.partition(" ")[0].istitle():  # "an MRI", but "a CT"
        return ""
    return f"{indefinite_article(tagged[0][0])} "


def _uncapitalised(text: str) -> str:
    first = re.split("[ -]", text, maxsplit=1)[0]
    return text[0].lower() + text[1:] if first[1:].islower() or first == "A" else text
