"""Sentences that quote a picture. Each function gives its choices, the fullest first."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cutline.reading import charts, documents, roles
from cutline.reading.kinds import Kind
from cutline.reading.page import Page
from cutline.reading.phrases import MOST_WORDS, Phrase, printed_phrases, recurring_phrases
from cutline.text.clauses import is_clause
from cutline.text.inflection import indefinite_article
from cutline.text.stopwords import DETERMINERS, PREPOSITIONS
from cutline.text.words import words

_MOST_LABELS = 3
_SCREENS = {"a dialog box": "dialog box", "a software interface": "screen"}
_SIGN = re.compile(
    r"(?<!stop )\b(sign(?:post)?|banner|billboard|plaque|poster|notice|logo|label|book cover)s?"
    r"\b(?! (?:an?|the|post|pole|board|language|of|for)\b|['-])"
)
_LETTERING = re.compile(r"\b(lettering|letters|text|writing)\b(?: on it\b)?(?! message| box)")
_LETTERED = re.compile(  # what a quotation replaces
    rf" with (?:an? )?((?:[\w-]+ ){{0,3}}?){_LETTERING.pattern}(?: and a logo)?(?! and)"
)
_VIEWPOINT = re.compile(r",? (?:is )?(?:seen|shown|viewed) (?:from (?:the )?\w+|close up)$")
_POSTURE = re.compile(rf" (?:is|are|stands?|sits?)(?= (?:\w+ed|set|{'|'.join(PREPOSITIONS)}) )")


class Wording(NamedTuple):
    text: str
    quoted: Sequence[Phrase] = ()

    @property
    def confidence(self) -> float:
        """That its quotations were read exactly."""
        return math.prod(phrase.confidence for phrase in self.quoted)


Parts = tuple[Wording | None, list[Wording]]  # the title, and choices of what may follow it


def named(kind: Kind) -> str:
    return f"{indefinite_article(kind.noun).capitalize()} {kind.noun}"


def composed(kind: Kind, page: Page) -> Iterator[Wording]:
    """The kind of picture, its title if it has one, and a little more."""
    title, more = _PARTS[kind.name](page, printed_phrases(page))
    start, quoted = (f"{named(kind)} {title.text}", title.quoted) if title else (named(kind), ())
    screen = _SCREENS.get(kind.noun.removeprefix("screenshot of "))
    if screen and quoted and _is_name(quoted[0]):
        start = f"A screenshot of the {_listed(quoted)} {screen}"
    for part in more:
        if _length([*quoted, *part.quoted]) <= MOST_WORDS:
            yield Wording(_closed(f"{start} {part.text}"), [*quoted, *part.quoted])
    if title:
        yield Wording(_closed(start), quoted)


def extended(sentence: str, page: Page, kind: Kind | None = None) -> Iterator[Wording]:
    """The sentence with a title or a scene's most prominent words, unless it says them already."""
    sign = _SIGN.search(body := _VIEWPOINT.sub("", sentence.rstrip(".")))
    is_subject = not kind and sign and _is_subject(body[: sign.end()])
    found = sign or _LETTERING.search(body)
    start, rest = (body[: found.end()], body[found.end() :]) if found else (body, "")
    look, rest = (match[1], rest[match.end() :]) if (match := _LETTERED.match(rest)) else ("", rest)
    for some, is_main in _news("" if is_subject else sentence, page, kind):
        if is_subject:
            texts = _read_out(start, rest, look, _listed(some))
        elif found and is_main and not rest.startswith(" with "):
            texts = [f"{start.removesuffix(' on it')} reading {_listed(some)}{rest}"]
        else:
            link = " shows" if re.match("An? ", body) and not is_clause(body) else ", with"
            texts = [f"{body}{link} the word{'s' * (_length(some) > 1)} {_listed(some)}"]
        yield from (Wording(_closed(text), some) for text in texts)


def _is_subject(start: str) -> bool:
    first, *further = words(start)
    openers = ("two", "three", "four", "several") if start.endswith("s") else ("a", "an")
    is_phrase = (DETERMINERS | PREPOSITIONS).isdisjoint(further) and not is_clause(start)
    return is_phrase and first in openers


def _read_out(sign: str, rest: str, look: str, quotation: str) -> list[str]:
    """The sign with its setting, then with the look of its letters, then alone."""
    reads = f"{'read' if sign.endswith('s') else 'reads'} {quotation}"
    setting = re.sub(r" hangs?\b", " hanging", _POSTURE.sub("", rest, count=1))
    placed = [f"{sign}{setting} {reads}"] if setting and not is_clause(sign + setting) else []
    return placed + [f"{sign} {reads} in {look}lettering"] * bool(look) + [f"{sign} {reads}"]


def _news(said: str, page: Page, kind: Kind | None = None) -> Iterator[tuple[list[Phrase], bool]]:
    """Choices of what to add, in reading order, and whether each has the most prominent phrase."""
    if kind:
        title, _ = _PARTS[kind.name](page, printed_phrases(page))
        prominent = list(title.quoted) if title else []
    else:
        prominent = roles.prominent(page)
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
    more = _contents("shows items such as", page, [p for p in phrases if p not in marked], title)
    if marked:
        mark = Wording(f"{_listed(marked)} outlined in red", marked)
        alone = Wording(f"shows {mark.text}", marked)
        more = [*(_both(part, ", with ", mark) for part in more), alone, *more]
    return title, more


def _contents(link: str, page: Page, phrases: list[Phrase], title: Wording | None) -> list[Wording]:
    """A form's fields, or else the most telling labels."""
    labels = roles.labels(page, phrases)
    if len(fields := documents.fields(labels)) >= _MOST_LABELS:
        return _examples("has fields such as", fields, title)
    return _examples(link, labels, title)


def _document(page: Page, phrases: list[Phrase]) -> Parts:
    if documents.is_prose(page) or documents.is_academic(page):
        return _article(page, phrases)
    title = _part("headed", documents.name(page, phrases) or roles.heading(page, phrases))
    return title, _contents("includes text such as", page, phrases, title)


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
    title, below = _part("titled", name), name and charts.subtitle(name, phrases)
    used = {p.text for p in (name, below, upright, level) if p}
    labels = roles.labels(page, [p for p in phrases if not any(text in p.text for text in used)])
    measure = _part("shows", upright or level or (below if name and _is_name(name) else None))
    links = ("for", "with") if measure else ("compares", "has")
    details = _examples(f"{links[1]} labels such as", labels, title or measure, alone=None)
    if measure and upright and level:
        measure = _both(measure, " against ", Wording(_listed([level]), [level]))
    if period := charts.period(page):
        details = [Wording(period if measure else f"shows data {period}")]
    else:
        categories = charts.categories(phrases)
        details = _examples(f"{links[0]} categories such as", categories, None, None) + details
    more = [*(_both(measure, " ", part) for part in details), measure] if measure else details
    return title, more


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
    seen, kept = {word.removesuffix("s") for word in words(said)}, []
    for phrase in phrases:
        if not seen.issuperset(own := {word.removesuffix("s") for word in words(phrase.text)}):
            seen.update(own)
            kept.append(phrase)
    return kept


def _within_limit(phrases: list[Phrase], said: Sequence[Phrase] = ()) -> list[Phrase]:
    while phrases and _length([*said, *phrases]) > MOST_WORDS:
        phrases = phrases[:-1]
    return phrases


def _is_name(title: Phrase) -> bool:
    """Rather than a statement."""
    return len(title.text.split()) < 7 and not title.text.startswith("The ")


def _length(phrases: Sequence[Phrase]) -> int:
    return sum(len(phrase.text.split()) for phrase in phrases)


def _listed(phrases: Sequence[Phrase]) -> str:
    return _series(f"“{p.text}”" if '"' in p.text else f'"{p.text}"' for p in phrases)


def _series(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def _closed(sentence: str) -> str:
    return sentence if re.search(r'[.!?]["”]$', sentence) else f"{sentence}."
