"""Find a caption's facts, take them out of each sentence, and put the caption together again."""

import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache

from cutline.text.facts import lexicon as lex
from cutline.text.facts.finder import Finder
from cutline.text.facts.names import Names
from cutline.text.facts.patterns import TRIGGERS, stated_facts, with_sides_spelt
from cutline.text.facts.removal import without_facts
from cutline.text.facts.word import LABEL_ENDS, Kind, Word, spell
from cutline.text.sentences import sentences
from cutline.text.stopwords import STOP_WORDS
from cutline.text.words import segments, spans, words


@dataclass(frozen=True, slots=True)
class Generalised:
    text: str  # empty when nothing worth saying is left
    facts: tuple[str, ...] = ()  # what was left out, as written
    unsure: tuple[str, ...] = ()  # words of another language that stay, but may be names


def generalise(text: str, names: Names) -> Generalised:
    """`text` without its names, places, dates, measurements, references and credits."""
    return Generalised(text) if _is_plain(text, names) else _generalise(text, names)


def _is_plain(text: str, names: Names) -> bool:
    """A quick proof that an ordinary English caption holds no fact."""
    lower = text.lower()
    parts = lower.rstrip(". \n").replace(",", " ").split()
    harmless, watched, suspect_openers = _word_classes()
    if text[1:] != lower[1:] or not parts or not harmless.issuperset(parts):
        return False
    if names.language != "en" or parts[0] in suspect_openers or not names.proper.isdisjoint(parts):
        return False
    return watched.isdisjoint(parts) if text == lower else len(parts) > 1


@cache
def _word_classes() -> tuple[frozenset[str], ...]:
    """Words that start no rule; that start one in a lower-case caption; and as the first word."""
    known = lex.lexicon()
    return (
        (known.common | STOP_WORDS | lex.TERMS) - TRIGGERS,
        known.names.union(lex.GIVEN, lex.NAMING, lex.HEADS, lex.TITLES),
        known.names.union(lex.GIVEN, lex.TITLES, known.surnames - known.everyday - STOP_WORDS),
    )


@lru_cache(maxsize=8192)  # similar pictures are offered the same captions
def _generalise(original: str, names: Names) -> Generalised:
    text = " ".join(unicodedata.normalize("NFC", original).split())
    english = names.reads_as_english(text)
    clinical = names.clinical or lex.is_clinical(words(text))
    text = with_sides_spelt(text) if clinical else text
    found = [
        (start, end, kind)
        for start, end, kind in stated_facts(text, clinical)
        if not names.kept.issuperset(stems(text[start:end]))
    ]
    facts: list[str] = []
    unsure: list[str] = []
    kept: list[str] = []
    for sentence in _split(text, sorted(found, key=lambda span: span[0])):
        finder = Finder(sentence, names, english, clinical)
        source, space = spell(sentence), " " * sentence[0].spaced
        rest = finder.fused()
        if stated := [word.text for word in rest if word.kind]:
            facts += stated
            rest = without_facts(rest, english)
            if not _says_something(rest):
                continue
        kept.append(space + (_dressed(rest, source) if stated else source))
        unsure += finder.unsure(rest)
    text = "".join(kept).strip() if facts else original
    return Generalised(text, tuple(dict.fromkeys(facts)), tuple(dict.fromkeys(unsure)))


def stems(text: str) -> list[str]:
    """The words of a text as `Names` lists them."""
    found = (Word(word) for word in segments(unicodedata.normalize("NFC", text)))
    return [word.stem for word in found if not word.is_mark]


def _split(text: str, facts: list[tuple[int, int, Kind]]) -> list[list[Word]]:
    """Sentences of words, each of the facts as one word."""
    placed: list[tuple[int, Word]] = []
    masked, position = [], 0  # a full stop inside a fact ends no sentence
    for start, end, kind in [*facts, (len(text), len(text), None)]:
        masked += [text[position:start], "X" * (end - start)]
        for first, last in spans(text, segments(text[position:start]), position):
            placed.append((first, Word(text[first:last], text[first - 1 : first] == " ")))
        if kind:
            placed.append(
                (start, Word(text[start:end].strip(), text[start - 1 : start] == " ", kind))
            )
        position = end
    outline, starts, position = "".join(masked), set(), 0
    for sentence in sentences(outline.lower() if text.islower() else outline):
        position += outline[position : position + 1] == " "
        starts.add(position)
        position += len(sentence)
    split: list[list[Word]] = []
    for position, word in placed:
        if position in starts or not split:
            split.append([])
        split[-1].append(word)
    return split


def _says_something(sentence: list[Word]) -> bool:
    ends = [i for i, word in enumerate(sentence[:6]) if word.text in LABEL_ENDS]
    labelled = ends and any(word.lower in lex.PICTURE_WORDS for word in sentence[: ends[0]])
    body = sentence[ends[0] :] if labelled else sentence
    return bool({w.lower for w in body if not w.is_mark} - STOP_WORDS - lex.PICTURE_WORDS)


def _dressed(rest: list[Word], source: str) -> str:
    """What is left of a sentence, with the capitals and the closing mark that it had."""
    text = spell(rest)
    if source.isupper():
        text = text.upper()
    elif not source[0].islower() and rest[0].text.islower():
        text = text[0].upper() + text[1:]
    return text + "." if source.endswith(".") and not text.endswith(".") else text
