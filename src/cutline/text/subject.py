"""Call the main subject of an English caption by a given name."""

import re

from cutline.text.sentences import sentences
from cutline.text.stopwords import DETERMINERS, STOP_WORDS, word_set
from cutline.text.tagger import tag
from cutline.text.words import tokens

# "A close-up of a dog" is about the dog.
_VIEWS = word_set(
    """photo photograph picture image close-up closeup close up view shot portrait painting drawing
    illustration sketch render rendering cartoon"""
)
_SHOWS = word_set("of shows showing depicts depicting")
_WITHIN = word_set("and , -")  # "a black and white dog"


def naming(text: str, subject: str) -> str:
    """The first noun phrase gives way to `subject`, as does "the dog" in a later sentence.

    A caption that has no such phrase gets the subject before it.
    """
    if re.search(rf"(?<!\w){re.escape(subject)}(?!\w)", text):
        return text
    first, *further = sentences(text)
    if (found := _main_phrase(first)) is None:
        return f"{subject}, {text}"
    start, end = found
    again = re.compile(rf"(?i)\bthe {re.escape(tokens(first[:end])[-1])}\b")
    renamed = (again.sub(lambda _: subject, sentence) for sentence in further)
    return " ".join([first[:start] + subject + first[end:], *renamed])


def _main_phrase(sentence: str) -> tuple[int, int] | None:
    said = tokens(sentence)
    lower = [word.lower() for word in said]
    tags, spans, position = tag([lower])[0], [], 0
    for word in said:
        position = sentence.index(word, position) + len(word)
        spans.append((position - len(word), position))
    start = 0
    while (end := _phrase_end(lower, tags, start)) > start:
        if lower[end - 1] not in _VIEWS or not _SHOWS.intersection(lower[end : end + 1]):
            return spans[start][0], spans[end - 1][1]
        start = end + 1
    return None


def _phrase_end(words: list[str], tags: list[str], start: int) -> int:
    """Just after the last noun of the phrase that opens at `start`; `start` if it has none."""
    end = start
    for at in range(start, len(words)):
        word, has_noun = words[at], end > start
        if word in _VIEWS or (tags[at] == "NOUN" and word not in STOP_WORDS):
            is_verb = has_noun and word.endswith("s") and words[start] in ("a", "an")
            if is_verb and not word.endswith(
                ("ss", "us")
            ):  # "a dog rests", whatever the tagger says
                break
            end = at + 1
        elif (
            has_noun and not (tags[at] == "ADJ" and tags[at + 1 : at + 2] == ["NOUN"])
        ) or word in STOP_WORDS - DETERMINERS - _WITHIN:
            break
    return end
