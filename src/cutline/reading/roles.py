"""Which phrase is a page's title and which are its labels, by their size and place."""

import math
import re
import unicodedata

from cutline.reading.page import Page
from cutline.reading.phrases import LARGE, UNFINISHED, Phrase, letter_size, sign_phrases, usual_size
from cutline.reading.spelling import is_known
from cutline.text.stopwords import content_words, word_set
from cutline.text.words import words

_TOP = 0.3  # of the page's height: where a title begins
_LABEL_WORDS = 6
_HEADING_WORDS = 12  # in letters of the usual size, more is a paragraph
_SPARSE = 20  # lines; among more, large letters are in an advertisement or a thumbnail
_PROMINENT = 0.04  # letters of a scene, as a share of its shorter side
_TOOLBAR = 3  # so many lines as large in a phrase's row make it a button or a column's name
# What any window or any receipt says.
_COMMONPLACE = word_set(
    """file edit view help window tools menu home search back next close ok cancel yes alt ctrl
    insert format more new open save settings about sign log add
    remove apply delete browse select previous run"""
)
_MENUS = word_set("file edit view help tools window")
CREDIT = re.compile(r"©|^(?:data )?(?:sources?|notes?) ?:", re.I)
# Signs of code, of icons read as letters, or of several controls read as one line.
_UNTIDY = re.compile(
    r"[^\w\s.,:'’&%()/?!+·•-]|_|[a-z][A-Z].* |^\W|^\d+\W? [a-z]|\w{4}\. ?\w+ |\b(\w+) \1\b"
)
_NO_HEADING = re.compile(r"^\(|[=√]| > |(?:,.*){3}")  # a formula, a trail of links, authors


def heading(page: Page, phrases: list[Phrase]) -> Phrase | None:
    """Near the top: the largest phrase, or else centred capitals, or else a lone first line."""
    usual = usual_size(page)
    near = [p for p in phrases if p.box.top - page.lines[0].box.top < _TOP * page.height]
    # Further right are stamps and logos.
    near = [p for p in near if p.box.left < 0.6 * page.width and _may_head(p) and len(p.text) > 2]
    telling = _telling(near)
    large = [
        p
        for p in near
        # One word's box may owe its size to an icon.
        if p.prominence(usual) >= (LARGE if " " in p.text else LARGE**1.5)
        and beside(p, page, LARGE**2 if " " in p.text else LARGE**3) < _TOOLBAR
        and (p in telling or len(p.text.split()) <= 2)  # "Sign in", but not a bar of menus
    ]
    if large:
        return max(large, key=lambda p: p.prominence(usual) * (1 - p.box.top / page.height))
    short = [p for p in telling if len(p.text.split()) <= _HEADING_WORDS]
    alone = [p for p in short if not (beside(p, page) or is_listed(p, page))]
    capitals = (p for p in short if _is_typed_heading(p, page))
    return next(capitals, None) or next((p for p in alone if is_first(p, page)), None)


def window_title(page: Page, phrases: list[Phrase]) -> Phrase | None:
    """Alone on the top line: several words, or one beside the button that closes the window."""
    closers = [x.box for x in page.lines if x.text in ("X", "×") and x.box.x > 0.9 * page.width]
    for phrase in _telling(phrases):
        is_closable = any(phrase.box.top < box.y < phrase.box.bottom for box in closers)
        if len(phrase.text.split()) > _HEADING_WORDS or not is_first(phrase, page):
            continue
        is_alone = beside(phrase, page, ratio=math.inf) <= is_closable  # but for a search box
        is_name = _may_head(phrase) and (is_closable or " " in phrase.text)
        if is_alone and (" - " in phrase.text or (is_name and not is_listed(phrase, page))):
            return phrase
    return None


def message(page: Page, phrases: list[Phrase]) -> Phrase | None:
    """Several words in far larger letters than the rest, wherever they lie."""
    if len(page.lines) > _SPARSE:
        return None
    usual = usual_size(page)
    large = [p for p in _telling(phrases) if " " in p.text and p.prominence(usual) >= LARGE**2]
    return max(large, key=lambda phrase: phrase.size, default=None)


def prominent(page: Page) -> list[Phrase]:
    """A scene's large phrases, those that take up most of it first."""
    large = [p for p in sign_phrases(page) if p.size >= _PROMINENT * min(page.width, page.height)]
    return sorted(large, key=lambda p: p.size * len(p.text) ** 0.5, reverse=True)


def outlined(page: Page, phrases: list[Phrase]) -> list[Phrase]:
    """Those that have a red outline to themselves."""
    inside = ([p for p in phrases if outline.holds(p.box)] for outline in page.outlines)
    return [found[0] for found in inside if len(found) == 1]


def labels(page: Page, phrases: list[Phrase]) -> list[Phrase]:
    """Short phrases, the most telling first."""
    usual = usual_size(page)
    menus = [x.box for x in page.lines if _MENUS.intersection(x.text.lower().split()[:1])]

    def is_menu(phrase: Phrase) -> bool:
        in_row = sum(phrase.box.top < box.y < phrase.box.bottom for box in menus)
        return in_row > 1 or len(_MENUS.intersection(words(phrase.text))) > 1

    def weight(phrase: Phrase) -> float:
        length = min(len(content_words(phrase.lines[0].text)), 3) ** 0.4
        language = (1 if is_known(phrase.text) else 0.8) * (1 if _may_head(phrase) else 0.8)
        height = 1 - phrase.box.top / page.height / 4
        return phrase.prominence(usual) * length * language * height * phrase.confidence

    fitting = (p for p in _telling(phrases) if is_label(p) and not is_menu(p))
    return sorted(fitting, key=weight, reverse=True)


def is_label(phrase: Phrase) -> bool:
    """Short and whole: no scrap of a sentence."""
    said = phrase.text.split()
    return (
        len(said) <= _LABEL_WORDS
        and {said[0], said[-1].lower()}.isdisjoint(UNFINISHED | {"is", "are"})
        and not (_UNTIDY.search(phrase.text) or CREDIT.search(phrase.text))
    )


def _is_typed_heading(phrase: Phrase, page: Page) -> bool:
    said = phrase.text.lower().split()
    is_capitals = phrase.text.isupper() and len(said) > 1 and said[-1] not in UNFINISHED
    return is_capitals and is_centred(phrase, page) and not beside(phrase, page)


def is_listed(phrase: Phrase, page: Page) -> bool:
    """Whether its like stands right under it, as in a menu or a legend."""
    box, size = phrase.box, phrase.size
    return any(
        abs(line.box.left - box.left) < size / 2
        and box.bottom < line.box.y < box.bottom + 1.5 * size
        and size / LARGE < letter_size(line) < size * LARGE
        for line in page.lines
    )


def _may_head(phrase: Phrase) -> bool:
    return not (phrase.vertical or phrase.text[0].islower() or _NO_HEADING.search(phrase.text))


def _telling(phrases: list[Phrase]) -> list[Phrase]:
    def tells(text: str) -> bool:
        said = [w for w in words(text) if len(w) > 2 or unicodedata.east_asian_width(w[0]) == "W"]
        return bool(said) and 2 * sum(word in _COMMONPLACE for word in said) <= len(said)

    return [phrase for phrase in phrases if len(phrase.text) > 2 and tells(phrase.text)]


def is_first(phrase: Phrase, page: Page) -> bool:
    above = [line for line in page.lines if line.box.y < phrase.box.top and len(line.text) > 1]
    return not above and phrase.box.top < _TOP * page.height


def beside(phrase: Phrase, page: Page, ratio: float = LARGE**2) -> int:
    """How many other lines share its row, leaving out those smaller by more than `ratio`."""
    return sum(
        phrase.box.top < line.box.y < phrase.box.bottom
        and len(line.text) > 2
        and ratio * letter_size(line) > phrase.size
        for line in page.lines
        if line not in phrase.lines
    )


def is_centred(phrase: Phrase, page: Page) -> bool:
    return abs(phrase.box.x / page.width - 0.5) < 0.2
