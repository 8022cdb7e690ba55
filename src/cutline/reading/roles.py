"""Which phrase is a page's title, an axis's label or a shop's name, by its size and place."""

import math
import re
import unicodedata
from dataclasses import replace

from cutline.reading.page import Line, Page
from cutline.reading.phrases import (
    LARGE,
    UNFINISHED,
    Phrase,
    letter_size,
    printed_phrases,
    row_phrases,
    usual_size,
)
from cutline.reading.spelling import is_known
from cutline.text.stopwords import content_words, word_set
from cutline.text.words import words

_TOP = 0.25  # of the page's height: where a title begins
_LABEL_WORDS = 6
_HEADING_WORDS = 12  # in letters of the usual size, more is a paragraph
_SPARSE = 20  # lines; among more, large letters are in an advertisement or a thumbnail
_PROSE_WORDS = 8  # in a line of running text
_LETTERHEAD = 4  # lines of a receipt
_HANDWRITTEN = 1.9  # times the usual size: a note written above a receipt's print
_PROMINENT = 0.04  # letters of a scene, as a share of its shorter side
_TOOLBAR = 3  # so many lines as large in a phrase's row make it a button or a column's name
# What any window or any receipt says.
_COMMONPLACE = word_set(
    """file edit view help window tools menu home search back next close ok cancel yes alt ctrl
    insert format more new open save settings about sign log"""
)
_NUMBER = re.compile(r"[-−$€£]?\d[\d., ]*[%kKM]?")
_CREDIT = re.compile(r"©|\b(?:source|notes?)\b", re.I)
# Signs of code, of icons read as letters, or of several controls read as one line.
_UNTIDY = re.compile(r"[^\w\s.,:'’&%()/?!+-]|_|[a-z][A-Z].* |^\W")
_RECEIPT = re.compile(r"invoice|receipt|welcome|thank|\b(?:cash|copy|bill|tel|tax|date)\b", re.I)


def heading(page: Page, phrases: list[Phrase]) -> Phrase | None:
    """Near the top: the largest phrase, or else centred capitals, or else a lone first line."""
    usual = usual_size(page)
    near = [p for p in phrases if _is_near_top(p, page) and _may_head(p) and len(p.text) > 2]
    near = [p for p in near if p.box.left < 0.6 * page.width]  # further right are stamps and logos
    telling = _telling(near)
    large = [
        p
        for p in near
        # One word's box may owe its size to an icon.
        if p.prominence(usual) >= (LARGE if " " in p.text else LARGE**1.5)
        and _beside(p, page) < _TOOLBAR
        and (p in telling or len(p.text.split()) <= 2)  # "Sign in", but not a bar of menus
    ]
    if large:
        return max(large, key=lambda p: p.prominence(usual) * (1 - p.box.top / page.height))
    short = [p for p in telling if len(p.text.split()) <= _HEADING_WORDS]
    alone = [p for p in short if not (_beside(p, page) or _is_listed(p, page))]
    capitals = (p for p in short if _is_typed_heading(p, page))
    return next(capitals, None) or next((p for p in alone if _is_first(p, page)), None)


def window_title(page: Page, phrases: list[Phrase]) -> Phrase | None:
    """Alone on the top line: several words, or one beside the button that closes the window."""
    closers = [x.box for x in page.lines if x.text in ("X", "×") and x.box.x > 0.9 * page.width]
    fitting = (
        p
        for p in _telling(phrases)
        if len(p.text.split()) <= _HEADING_WORDS
        and (" " in p.text or any(p.box.top < box.y < p.box.bottom for box in closers))
    )
    alone = (p for p in fitting if _is_first(p, page) and not _beside(p, page, ratio=math.inf))
    return next((p for p in alone if _may_head(p) and not _is_listed(p, page)), None)


def message(page: Page, phrases: list[Phrase]) -> Phrase | None:
    """Several words in far larger letters than the rest, wherever they lie."""
    if len(page.lines) > _SPARSE:
        return None
    usual = usual_size(page)
    large = [p for p in _telling(phrases) if " " in p.text and p.prominence(usual) >= LARGE**2]
    return max(large, key=lambda phrase: phrase.size, default=None)


def chart_title(page: Page, phrases: list[Phrase]) -> Phrase | None:
    """Above all else, and centred or large. What is neither heads a legend or an axis."""
    for phrase in phrases:
        is_large = " " in phrase.text and phrase.prominence(usual_size(page)) >= LARGE
        is_flush = len(phrase.text.split()) > 2 and phrase.box.left < page.width / 10
        if (
            (is_large or is_flush or (_is_centred(phrase, page) and not _is_listed(phrase, page)))
            and phrase.box.left < page.width / 2
            and _is_first(phrase, page)
            and not (phrase.vertical or _beside(phrase, page))
        ):
            return phrase
    return None


def axis_labels(page: Page) -> tuple[Phrase | None, Phrase | None]:
    """Of the upright axis and of the level one. Each lies outside the numbers of its axis."""
    ticks = [line.box for line in page.lines if _NUMBER.fullmatch(line.text)]
    if not ticks:
        return None, None
    phrases = [phrase for phrase in row_phrases(page) if not _CREDIT.search(phrase.text)]
    left, bottom = min(box.x for box in ticks), max(box.y for box in ticks)
    upright = [p for p in phrases if p.vertical and p.box.x < left and p.box.y < bottom]
    level = [
        p
        for p in phrases
        if p.box.y > bottom and _is_centred(p, page) and not (_beside(p, page) or p.vertical)
    ]
    short = [p for p in level if len(p.text.split()) <= _LABEL_WORDS]
    return min(upright, key=lambda p: p.box.x, default=None), short[-1] if short else None


def has_years(page: Page) -> bool:
    """Whether a row of years marks a chart's level axis."""
    years = [line.box for line in page.lines if re.fullmatch(r"(?:19|20)\d\d\**", line.text)]
    return any(sum(one.top < other.y < one.bottom for other in years) > 2 for one in years)


def is_prose(page: Page) -> bool:
    counts = [len(line.text.split()) for line in page.lines]
    return 1.5 * sum(count for count in counts if count >= _PROSE_WORDS) > sum(counts) > 100


def is_till_roll(page: Page) -> bool:
    """Long, narrow and with prices."""
    prices = sum(bool(re.search(r"\d[.,]\d\d\b(?![.,])", line.text)) for line in page.lines)
    return page.height > 1.8 * page.width and prices > 2


def shop(page: Page) -> Phrase | None:
    """A receipt's first printed name. If that is illegible there is none: next comes an address."""
    page = replace(page, lines=tuple(map(_without_registration, page.lines)))
    largest = _HANDWRITTEN * usual_size(page)
    for line in page.lines[:_LETTERHEAD]:
        is_print = line.text.isupper() or (letter_size(line) < largest and not line.text.islower())
        if is_print and sum(map(str.isalpha, line.text)) > 2 and not _RECEIPT.search(line.text):
            return next((p for p in printed_phrases(page) if line is p.lines[0]), None)
    return None


def _without_registration(line: Line) -> Line:
    """A company's number may follow its name in brackets."""
    text = re.sub(r" ?\([^()]*\d{4}[^()]*\)$", "", line.text)
    return replace(line, text=text, word_confidences=line.word_confidences[: len(text.split())])


def prominent(page: Page, phrases: list[Phrase]) -> list[Phrase]:
    """A scene's large phrases, those that take up most of it first."""
    large = [p for p in phrases if p.size >= _PROMINENT * min(page.width, page.height)]
    return sorted(large, key=lambda p: p.size * len(p.text) ** 0.5, reverse=True)


def outlined(page: Page, phrases: list[Phrase]) -> list[Phrase]:
    """Those that have a red outline to themselves."""
    inside = ([p for p in phrases if outline.holds(p.box)] for outline in page.outlines)
    return [found[0] for found in inside if len(found) == 1]


def labels(page: Page, phrases: list[Phrase]) -> list[Phrase]:
    """Short phrases, the most telling first."""
    usual = usual_size(page)

    def weight(phrase: Phrase) -> float:
        length = min(len(content_words(phrase.lines[0].text)), 3) ** 0.25
        language = (1 if is_known(phrase.text) else 0.8) * (1 if _may_head(phrase) else 0.8)
        height = 1 - phrase.box.top / page.height / 4
        return phrase.prominence(usual) * length * language * height * phrase.confidence

    return sorted(filter(_is_label, _telling(phrases)), key=weight, reverse=True)


def _is_label(phrase: Phrase) -> bool:
    """Short and whole: no scrap of a sentence."""
    said = phrase.text.split()
    return (
        len(said) <= _LABEL_WORDS
        and {said[0], said[-1]}.isdisjoint(UNFINISHED | {"is", "are"})
        and not (_UNTIDY.search(phrase.text) or _CREDIT.search(phrase.text))
    )


def _is_typed_heading(phrase: Phrase, page: Page) -> bool:
    said = phrase.text.lower().split()
    is_capitals = phrase.text.isupper() and len(said) > 2 and said[-1] not in UNFINISHED
    return is_capitals and _is_centred(phrase, page) and not _beside(phrase, page)


def _is_listed(phrase: Phrase, page: Page) -> bool:
    """Whether its like stands right under it, as in a menu or a legend."""
    box, size = phrase.box, phrase.size
    return any(
        abs(line.box.left - box.left) < size / 2
        and box.bottom < line.box.y < box.bottom + 1.5 * size
        and size / LARGE < letter_size(line) < size * LARGE
        for line in page.lines
    )


def _may_head(phrase: Phrase) -> bool:
    text = phrase.text
    return not (phrase.vertical or text[0].islower() or text[0] == "(" or "=" in text)


def _telling(phrases: list[Phrase]) -> list[Phrase]:
    def tells(text: str) -> bool:
        said = [
            word
            for word in words(text)
            if len(word) > 2 or unicodedata.east_asian_width(word[0]) == "W"
        ]
        return bool(said) and 2 * sum(word in _COMMONPLACE for word in said) <= len(said)

    return [phrase for phrase in phrases if len(phrase.text) > 2 and tells(phrase.text)]


def _is_near_top(phrase: Phrase, page: Page) -> bool:
    return phrase.box.top - page.lines[0].box.top < _TOP * page.height


def _is_first(phrase: Phrase, page: Page) -> bool:
    above = [line for line in page.lines if line.box.y < phrase.box.top and len(line.text) > 1]
    return not above and phrase.box.top < _TOP * page.height


def _beside(phrase: Phrase, page: Page, ratio: float = LARGE**2) -> int:
    """How many other lines share its row, leaving out those smaller by more than `ratio`."""
    return sum(
        phrase.box.top < line.box.y < phrase.box.bottom
        and len(line.text) > 2
        and ratio * letter_size(line) > phrase.size
        for line in page.lines
        if line not in phrase.lines
    )


def _is_centred(phrase: Phrase, page: Page) -> bool:
    return abs(phrase.box.x / page.width - 0.5) < 0.2
