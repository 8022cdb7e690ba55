"""The parts of a caption that can be said of another picture, away from the rest of it."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from cutline.language import Language, generalised
from cutline.text.clauses import statements, take_apart
from cutline.text.fluency import is_sound
from cutline.text.phrasing import terms_of
from cutline.text.stopwords import STOP_WORDS, word_set
from cutline.text.words import words

# "CT shows", "a mass", "and a cyst", "There is fluid"
Role = Literal["opening", "thing", "addition", "statement"]
# These point at another sentence, another time, or a mark on the caption's own picture.
_POINTERS = word_set(
    """it its they their them these those he she his her also again additionally however same
    other another corresponding previous previously prior repeat repeated now still remains further
    later initial admission arrow arrows arrowhead arrowheads asterisk circled inset"""
)
# In a clinical library these tell a patient's history, which no other image shows.
_HISTORY = word_set(
    "man woman male female boy girl history underwent day days week weeks month months year years"
)
_NEGATIONS = word_set("no not without absent absence neither nor")


@dataclass(frozen=True, eq=False)
class Piece:
    text: str
    role: Role
    caption: str  # that it was cut from
    setting: frozenset[str]  # that caption's opening words: what kind of picture it was said of
    terms: tuple[str, ...]
    content: frozenset[str]
    words: int
    denies: bool


def written(pieces: Sequence[Piece]) -> str:
    """The pieces as sentences."""
    said: list[str] = []
    for piece in pieces:
        if piece.role in ("thing", "addition"):
            said[-1] += f" {piece.text}"
        else:
            said.append(piece.text[0].upper() + piece.text[1:])
    return " ".join(text if text[-1] in "!?。！？।؟" else f"{text}." for text in said)


@lru_cache(maxsize=4_096)
def pieces_of(caption: str, language: Language) -> tuple[Piece, ...]:
    phrasing, style, found = language.phrasing, language.style, []
    setting = frozenset(terms_of(caption)).intersection(phrasing.opening_words)
    unfit = _POINTERS | _HISTORY if language.names.clinical else _POINTERS
    general = (
        generalised(caption, language)[0].removeprefix(style.prefix).removesuffix(style.suffix)
    )
    for role, text in _parts(general, phrasing.countable):
        terms = terms_of(text)
        content, denies = frozenset(terms) - STOP_WORDS, not _NEGATIONS.isdisjoint(terms)
        points = not unfit.isdisjoint(terms) or "this" in terms[role == "opening" :]
        names_picture = role != "opening" or not content.isdisjoint(setting)  # "The cyst shows"
        # Without its sides, "the left lung and the right lung" says one thing twice.
        repeats = "and" in terms and sum(term in content for term in terms) > len(content)
        if len(content) > 1 and names_picture and not (points or repeats) and is_sound(text):
            length = len(words(text))
            found.append(Piece(text, role, caption, setting, terms, content, length, denies))
    return tuple(found)


def _parts(caption: str, countable: Container[str]) -> Iterator[tuple[Role, str]]:
    for statement in statements(caption):
        parts = take_apart(statement, countable)
        yield from (("opening", text) for text in parts.openings)
        yield from (("thing", text) for text in parts.things)
        yield from (("addition", f"and {text}") for text in parts.things if " and " not in text)
        yield from (("statement", text) for text in parts.statements)
