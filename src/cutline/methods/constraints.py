"""Hold a caption to the user's limits: its length, and required and banned words."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cutline.language import generalised
from cutline.methods.query import Query
from cutline.methods.results import Candidate
from cutline.methods.settings import Settings
from cutline.text.fluency import is_sound
from cutline.text.modifiers import beginnings
from cutline.text.words import words_of


def cleaned(query: Query, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Those that can be said and that obey the settings, shortened where that is enough."""
    for candidate in candidates:
        text, facts = generalised(candidate.text, query.language)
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
