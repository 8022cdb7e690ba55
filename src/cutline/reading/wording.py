"""Sentences that quote a picture. Each function gives its choices, the fullest first."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cutline.reading import roles
from cutline.reading.kinds import Kind
from cutline.reading.page import Page
from cutline.reading.phrases import MOST_WORDS, Phrase, printed_phrases, sign_phrases
from cutline.text.words import words

_MOST_LABELS = 3
_BEARER = re.compile(
    r"(?<!stop )\b(sign|banner|billboard|plaque|poster|notice|logo)\b"
    r"(?! (?:an?|the|post|pole|board|language|of|for)\b|['-])"
    r"(?: with (?:[\w-]+ ){0,3}?(?:lettering|letters|text|writing|words)\b(?: on it)?(?! and))?"
)


class Wording(NamedTuple):
    text: str
    quoted: Sequence[Phrase] = ()

    @property
    def confidence(self) -> float:
        """That its quotations were read exactly."""
        return math.prod(phrase.confidence for phrase in self.quoted)


Parts = tuple[Wording | None, list[Wording]]  # the title, and choices of what may follow it


def named(kind: Kind) -> str:
    return f"{'An' if kind.noun[0] in 'aeiou' else 'A'} {kind.noun}"


def composed(kind: Kind, page: Page) -> Iterator[Wording]:
    """The kind of picture, its title if it has one, and a little more."""
    phrases = printed_phrases(page)
    title, more = _PARTS[kind.name](page, phrases)
    if title:
        start = f"{named(kind)} {title.text}"
        for part in more:
            yield Wording(_closed(f"{start}, {part.text}"), [*title.quoted, *part.quoted])
        yield Wording(_closed(start), title.quoted)
    else:
        yield from (Wording(_closed(f"{named(kind)} {part.text}"), part.quoted) for part in more)


def extended(sentence: str, page: Page, kind: Kind | None = None) -> Iterator[Wording]:
    """The sentence with a title or a scene's most prominent words, unless it says them already."""
    if kind:
        title, _ = _PARTS[kind.name](page, printed_phrases(page))
        prominent = list(title.quoted) if title else []
    else:
        prominent = roles.prominent(page, sign_phrases(page))
    news = _distinct(prominent, sentence)
    chosen = _within_limit([p for p in news[:2] if 2 * p.size > news[0].size])
    bearer = _BEARER.search(sentence)
    for count in range(len(chosen), 0, -1):
        some = chosen[:count]
        if bearer and count == 1 and some[0] is prominent[0]:
            start, end = sentence[: bearer.end(1)], sentence[bearer.end() :].rstrip(".")
            yield Wording(_closed(f"{start} reading {_listed(some)}{end}"), some)
        else:
            noun = "word" if count == 1 and " " not in some[0].text else "words"
            yield Wording(_closed(f"{sentence.rstrip('.')}, with the {noun} {_listed(some)}"), some)


def _screenshot(page: Page, phrases: list[Phrase]) -> Parts:
    heading, message = roles.heading(page, phrases), roles.message(page, phrases)
    title = _part("that reads", message) if message is not heading else None
    title = title or _part("headed", heading)
    said = title.quoted if title else ()
    marked = _within_limit([p for p in roles.outlined(page, phrases) if p not in said][:2], said)
    more = [Wording(f"with {_listed(marked)} outlined in red", marked)] if marked else []
    return title, more + _examples("text", page, phrases, title)


def _document(page: Page, phrases: list[Phrase]) -> Parts:
    title = _part("headed", roles.heading(page, phrases))
    return title, _examples("text", page, phrases, title)


def _diagram(page: Page, phrases: list[Phrase]) -> Parts:
    first = roles.chart_title(page, phrases)
    title = _part("titled", first if first is roles.message(page, phrases) else None)
    return title, _examples("labels", page, phrases, title)


def _chart(page: Page, phrases: list[Phrase]) -> Parts:
    title = _part("titled", roles.chart_title(page, phrases))
    upright, level = roles.axis_labels(page)
    more = []
    if upright and level:
        axes = f"{_listed([upright])} against {_listed([level])}"
        more.append(Wording(f"{'plotting' if title else 'of'} {axes}", [upright, level]))
    elif axis := _part("with an axis labeled", upright):
        more.append(axis)
    return title, more + _examples("labels", page, phrases, title)


def _receipt(page: Page, phrases: list[Phrase]) -> Parts:
    return _part("from", roles.shop(page)), []


_PARTS = {
    "screenshot": _screenshot,
    "document": _document,
    "diagram": _diagram,
    "chart": _chart,
    "receipt": _receipt,
}


def _part(link: str, phrase: Phrase | None) -> Wording | None:
    return Wording(f"{link} {_listed([phrase])}", [phrase]) if phrase else None


def _examples(noun: str, page: Page, phrases: list[Phrase], title: Wording | None) -> list[Wording]:
    said = title.quoted if title else ()
    best = _distinct(roles.labels(page, phrases), title.text if title else "")
    best = _within_limit(best[: _MOST_LABELS - len(said)], said)
    found = []
    fewest = 2 if title and best and len(best[0].text.split()) < 3 else 1
    for count in range(len(best), fewest - 1, -1):
        some = sorted(best[:count], key=phrases.index)
        link = f"with {noun} such as" if count > 1 else "with the text"
        found.append(Wording(f"{link} {_listed(some)}", some))
    return found


def _distinct(phrases: Iterable[Phrase], said: str) -> list[Phrase]:
    """Those that each bring a new word."""
    seen, kept = set(words(said)), []
    for phrase in phrases:
        if not seen.issuperset(own := words(phrase.text)):
            seen.update(own)
            kept.append(phrase)
    return kept


def _within_limit(phrases: list[Phrase], said: Sequence[Phrase] = ()) -> list[Phrase]:
    while phrases and sum(len(p.text.split()) for p in (*said, *phrases)) > MOST_WORDS:
        phrases = phrases[:-1]
    return phrases


def _listed(phrases: Sequence[Phrase]) -> str:
    *first, last = (f"“{p.text}”" if '"' in p.text else f'"{p.text}"' for p in phrases)
    return f"{', '.join(first)} and {last}" if first else last


def _closed(sentence: str) -> str:
    return sentence if re.search(r'[.!?]["”]$', sentence) else f"{sentence}."
