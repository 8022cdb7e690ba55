"""Sentences that quote a picture. Each function gives its choices, the fullest first."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cutline.reading import charts, documents, roles
from cutline.reading.kinds import Kind
from cutline.reading.page import Page
from cutline.reading.phrases import (
    MOST_WORDS,
    Phrase,
    printed_phrases,
    recurring_phrases,
    row_phrases,
    sign_phrases,
)
from cutline.text.stopwords import DETERMINERS, PREPOSITIONS
from cutline.text.words import words

_MOST_LABELS = 3
_TELLING_TITLE = 6  # words; labels add nothing to a chart's title of so many
_SIGN = re.compile(
    r"(?<!stop )\b(sign|banner|billboard|plaque|poster|notice|logo|label|book cover)\b"
    r"(?! (?:an?|the|post|pole|board|language|of|for)\b|['-])"
)
_BEARER = re.compile(  # with the lettering that a quotation replaces
    _SIGN.pattern
    + r"(?: with (?:[\w-]+ ){0,3}?(?:lettering|letters|text|writing|words)\b"
    + r"(?: on it)?(?: and a logo)?(?! and))?"
    + r"(?! with\b)"
)
_VIEWPOINT = re.compile(r",? (?:is )?(?:seen|shown|viewed) (?:from \w+|close up)$")
_LETTERING = re.compile(r"\b(lettering|letters|text|writing)\b(?: on it\b)?(?! message| box)")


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
    title, more = _PARTS[kind.name](page, printed_phrases(page))
    start, quoted = (f"{named(kind)} {title.text}", title.quoted) if title else (named(kind), ())
    for part in more:
        if _length([*quoted, *part.quoted]) <= MOST_WORDS:
            yield Wording(_closed(f"{start} {part.text}"), [*quoted, *part.quoted])
    if title:
        yield Wording(_closed(start), quoted)


def extended(sentence: str, page: Page, kind: Kind | None = None) -> Iterator[Wording]:
    """The sentence with a title or a scene's most prominent words, unless it says them already."""
    body = _VIEWPOINT.sub("", sentence.rstrip("."))
    for some, is_main in _news(sentence, page, kind):
        if is_main and (found := _BEARER.search(body) or _LETTERING.search(body)):
            start, rest = body[: found.end(1)], body[found.end() :]
            verb = "reads" if not rest and start == sign_subject(body) else "reading"
            text = f"{start} {verb} {_listed(some)}{rest}"
        else:
            noun = "word" if len(some) == 1 and " " not in some[0].text else "words"
            text = f"{body}, with the {noun} {_listed(some)}"
        yield Wording(_closed(text), some)


def sign_subject(sentence: str) -> str | None:
    """The sentence's first words, if they name a sign: "A green sign"."""
    start = sentence[: found.end(1)] if (found := _SIGN.search(sentence)) else ""
    is_first_noun = (DETERMINERS | PREPOSITIONS).isdisjoint(words(start)[1:])
    return start if is_first_noun and re.match(r"An? ", start) else None


def read_out(subject: str, page: Page) -> Iterator[Wording]:
    """What a sign says, and nothing of where it stands."""
    for some, _ in _news(subject, page):
        yield Wording(_closed(f"{subject} reads {_listed(some)}"), some)


def _news(said: str, page: Page, kind: Kind | None = None) -> Iterator[tuple[list[Phrase], bool]]:
    """Choices of what to add, in reading order, and whether each has the most prominent phrase."""
    if kind:
        title, _ = _PARTS[kind.name](page, printed_phrases(page))
        prominent = list(title.quoted) if title else []
    else:
        prominent = roles.prominent(page, sign_phrases(page))
    news = _distinct(prominent, said)
    chosen = _within_limit([p for p in news[:2] if 3 * p.size > news[0].size])
    for count in range(len(chosen), 0, -1):
        yield sorted(chosen[:count], key=lambda p: p.box.top), chosen[0] is prominent[0]


def _screenshot(page: Page, phrases: list[Phrase]) -> Parts:
    heading, message = roles.heading(page, phrases), roles.message(page, phrases)
    title = _part("that reads", message) if message is not heading else None
    title = title or _part("titled", roles.window_title(page, phrases)) or _part("headed", heading)
    said = title.quoted if title else ()
    marked = _within_limit([p for p in roles.outlined(page, phrases) if p not in said][:2], said)
    more = [Wording(f"shows {_listed(marked)} outlined in red", marked)] if marked else []
    return title, more + _examples("shows items such as", roles.labels(page, phrases), title)


def _document(page: Page, phrases: list[Phrase]) -> Parts:
    if documents.is_prose(page) or documents.is_academic(page):
        return _article(page, phrases)
    title = _part("headed", documents.name(page, phrases) or roles.heading(page, phrases))
    labels = roles.labels(page, phrases)
    if len(fields := documents.fields(labels)) > _MOST_LABELS:
        return title, _examples("has fields such as", fields, title)
    return title, _examples("includes text such as", labels, title)


def _article(page: Page, phrases: list[Phrase]) -> Parts:
    section = max(documents.sections(phrases), key=lambda p: len(p.text), default=None)
    heading = _part("has the heading", section or roles.heading(page, phrases))
    topics = _examples("mentions", recurring_phrases(page), heading, alone="mentions")
    more = topics or _examples("includes text such as", roles.labels(page, phrases), heading)
    if heading:
        more = [*(_both(heading, " and ", part) for part in topics), heading]
    contents = documents.contents(page)
    return Wording(f"with {_series(contents)}") if contents else None, more


def _diagram(page: Page, phrases: list[Phrase]) -> Parts:
    first = charts.title(page, phrases)
    title = _part("titled", first if first is roles.message(page, phrases) else None)
    return title, _examples("shows labels such as", roles.labels(page, phrases), title)


def _chart(page: Page, _: list[Phrase]) -> Parts:
    page = charts.without_footer(page)
    phrases = printed_phrases(page)
    name, (upright, level) = charts.title(page, phrases), charts.axis_labels(page)
    title, labels = _part("titled", name), roles.labels(page, row_phrases(page))
    measure = _part("shows", upright or level or (name and charts.subtitle(name, phrases)))
    if measure and upright and level:
        return title, [_both(measure, " against ", Wording(_listed([level]), [level]))]
    categories = charts.categories(page)
    if not measure:
        more = _examples("compares categories such as", categories, title, alone=None)
        is_told = name and len(name.text.split()) >= _TELLING_TITLE
        return title, more + ([] if is_told else _examples("shows labels such as", labels, title))
    if charts.has_dates(page):
        span = charts.dates(page)
        details = [Wording("from {} to {}".format(*span) if span else "over time")]
    else:
        details = _examples("for categories such as", categories, measure, alone=None)
        details += [] if title else _examples("with labels such as", labels, measure, alone=None)
    return title, [*(_both(measure, " ", detail) for detail in details), measure]


def _receipt(page: Page, phrases: list[Phrase]) -> Parts:
    shop, total = documents.shop(page), _part("shows a total of", documents.total(page))
    title = _part("headed" if shop and documents.name(page, [shop]) else "from", shop)
    return title, [total] if total else []


_PARTS = {
    "screenshot": _screenshot,
    "document": _document,
    "diagram": _diagram,
    "chart": _chart,
    "receipt": _receipt,
}


def _part(link: str, phrase: Phrase | None) -> Wording | None:
    return Wording(f"{link} {_listed([phrase])}", [phrase]) if phrase else None


def _both(first: Wording, link: str, second: Wording) -> Wording:
    return Wording(first.text + link + second.text, [*first.quoted, *second.quoted])


def _examples(
    link: str, ranked: list[Phrase], title: Wording | None, alone: str | None = "shows the text"
) -> list[Wording]:
    """Three or fewer. After a title, one alone must be more than a word."""
    said = title.quoted if title else ()
    best = _distinct(ranked, title.text if title else "")
    best = _within_limit(best[:_MOST_LABELS], said)
    found = []
    for count in range(len(best), 0, -1):
        some = sorted(best[:count], key=lambda phrase: phrase.box.top + phrase.box.right / 4)
        if count > 1:
            found.append(Wording(f"{link} {_listed(some)}", some))
        elif alone and (not title or _length(some) > 1):
            found.append(Wording(f"{alone} {_listed(some)}", some))
    return found


def _distinct(phrases: Iterable[Phrase], said: str) -> list[Phrase]:
    """Those that each bring a new word."""
    seen, kept = _singular(said), []
    for phrase in phrases:
        if not seen.issuperset(own := _singular(phrase.text)):
            seen.update(own)
            kept.append(phrase)
    return kept


def _singular(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words(text)}


def _within_limit(phrases: list[Phrase], said: Sequence[Phrase] = ()) -> list[Phrase]:
    while phrases and _length([*said, *phrases]) > MOST_WORDS:
        phrases = phrases[:-1]
    return phrases


def _length(phrases: Sequence[Phrase]) -> int:
    return sum(len(phrase.text.split()) for phrase in phrases)


def _listed(phrases: Sequence[Phrase]) -> str:
    return _series(f"“{p.text}”" if '"' in p.text else f'"{p.text}"' for p in phrases)


def _series(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def _closed(sentence: str) -> str:
    return sentence if re.search(r'[.!?]["”]$', sentence) else f"{sentence}."
