"""Hold a caption to the user's limits: its length, and required and banned words."""

from collections.abc import Iterable

from cutline.methods.settings import Settings
from cutline.text.words import words_of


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
