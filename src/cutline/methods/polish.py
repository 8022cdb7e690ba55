"""Make a candidate fit to be said of another picture, and hold it to what the user asked for."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from cutline.language import Language
from cutline.methods.query import Query, words_of
from cutline.methods.results import Candidate
from cutline.methods.settings import Settings
from cutline.text.facts import generalise
from cutline.text.fluency import is_fluent, is_junk
from cutline.text.modifiers import beginnings
from cutline.text.style import Style


@lru_cache(maxsize=4096)
def sayable(text: str, language: Language) -> tuple[str, tuple[str, ...]]:
    """The text in the library's style and without its picture's facts, or ""; and those facts."""
    facts: tuple[str, ...] = ()
    if not language.names_are_subjects:
        general = generalise(text, language.names)
        text, facts = general.text, general.facts
    elif language.style == Style() and text[0].isupper():
        return text, facts  # the bank is written in this style, and its capitals are meant
    return (language.style.apply(text) if is_sound(text) else ""), facts


def is_sound(text: str) -> bool:
    return bool(words_of(text)) and is_fluent(text.rstrip(" ,;")) and not is_junk(text)


def polished(query: Query, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Those that can be said and that obey the settings, shortened where that is enough."""
    for candidate in candidates:
        text, facts = sayable(candidate.text, query.language)
        if text := obeying(text, query):
            yield replace(candidate, text=text, left_out=facts)


def obeying(text: str, query: Query) -> str:
    """The text, or its longest beginning that obeys the settings, or ""."""
    settings = query.settings
    if not text or not settings.constrained or obeys(text, settings):
        return text
    dress = query.language.style.apply
    shorter = (dress(start) for start in beginnings(text) if is_sound(start))
    return next((start for start in shorter if obeys(start, settings)), "")


def obeys(text: str, settings: Settings) -> bool:
    return (
        len(words_of(text)) <= (settings.max_words or len(text))
        and all(says(text, phrase) for phrase in settings.require)
        and not says_any(text, settings.ban)
    )


def says_any(text: str, banned: Iterable[str]) -> bool:
    return any(says(text, word + end) for word in banned for end in ("", "s", "'s"))


def says(text: str, phrase: str) -> bool:
    return f" {' '.join(words_of(phrase))} " in f" {' '.join(words_of(text))} "
