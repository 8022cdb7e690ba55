"""The parts of a chart: its title, the labels of its axes, and what they are marked with."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from operator import attrgetter

from cutline.reading.page import Line, Page
from cutline.reading.phrases import LARGE, Phrase, row_phrases, usual_size
from cutline.reading.roles import CREDIT, beside, is_centred, is_first, is_label, is_listed
from cutline.reading.spelling import is_known

_AXIS_WORDS = 10
_FEWEST_TICKS = 3
_SURE_DATE = 0.95
_NUMBER = re.compile(r"[-−$€£]?\d[\d., ]*[%kKM]?")
_DATE = re.compile(r"(?:[A-Z][a-z]{2} |[QH]\d |FY ?)?((?:19|20)\d\d(?:[-/]\d\d)?)\**")


def without_footer(page: Page) -> Page:
    """In the lower part, a credit ends the chart, as does a long line under its last number."""
    last = max((x.box.y for x in page.lines if _NUMBER.fullmatch(x.text)), default=page.height)
    wide = (x for x in page.lines if x.box.left < page.width / 10 and x.box.right > page.width / 2)
    notes = [x.box.top for x in wide if x.box.top > last]
    credits = notes + [x.box.top for x in page.lines if CREDIT.search(x.text)]
    end = min((top for top in credits if top > page.height / 2), default=page.height)
    return replace(page, lines=tuple(line for line in page.lines if line.box.y < end))


def title(page: Page, phrases: list[Phrase]) -> Phrase | None:
    """Above all else, and centred or large. What is neither heads a legend or an axis."""
    for phrase in phrases:
        is_large = " " in phrase.text and phrase.prominence(usual_size(page)) >= LARGE
        is_flush = len(phrase.text.split()) > 2 and phrase.box.left < page.width / 10
        if (
            (is_large or is_flush or (is_centred(phrase, page) and not is_listed(phrase, page)))
            and phrase.box.left < page.width / 2
            and is_first(phrase, page)
            and not (phrase.vertical or beside(phrase, page) or re.search(r"\d%$", phrase.text))
        ):
            return phrase
    return None


def subtitle(above: Phrase, phrases: list[Phrase]) -> Phrase | None:
    box, size = above.box, above.size
    under = (p for p in phrases if box.bottom < p.box.y and p.box.top < box.bottom + size)
    return next((p for p in under if abs(p.box.left - box.left) < size and " " in p.text), None)


def axis_labels(page: Page) -> tuple[Phrase | None, Phrase | None]:
    """Of the upright axis and of the level one. Each lies outside the numbers of its axis."""
    ticks = [line.box for line in page.lines if _NUMBER.fullmatch(line.text)]
    phrases = [p for p in row_phrases(page) if len(p.text.split()) <= _AXIS_WORDS]
    left = min([page.width / 4, *(box.x for box in ticks)])
    bottom = max((box.y for box in ticks), default=page.height)
    lowest = max(bottom, page.height / 2)
    upright = [p for p in phrases if p.vertical and p.box.x < left and p.box.y < lowest]
    level = [p for p in phrases if p.box.y > bottom and _spans_its_row(p, page)]
    return min(upright, key=lambda p: p.box.x, default=None), level[0] if level else None


def _spans_its_row(phrase: Phrase, page: Page) -> bool:
    """Alone in the middle, or repeated under each panel."""
    box = phrase.box
    row = [x.text for x in page.lines if box.top < x.box.y < box.bottom and x not in phrase.lines]
    if phrase.vertical or phrase.lines[0].is_slanted:
        return False
    return set(row) == {phrase.text} or (is_centred(phrase, page) and not beside(phrase, page))


def period(page: Page) -> str | None:
    """If dates mark an axis: the earliest and the latest, where those at both ends were read."""
    rows = [row for row in _alignments(page.lines) if 2 * _dated(row) > len(row)]
    axis = sorted(max(rows, key=_dated, default=[]), key=lambda line: line.box.x + line.box.y)
    if _dated(axis) < _FEWEST_TICKS:
        return None
    ends = [_DATE.fullmatch(x.text) for x in (axis[0], axis[-1]) if x.confidence >= _SURE_DATE]
    found = sorted({end[1] for end in ends if end})
    return "from {} to {}".format(*found) if len(found) == 2 else "over time"


def _dated(lines: Sequence[Line]) -> int:
    return sum(bool(_DATE.fullmatch(line.text)) for line in lines)


def categories(phrases: list[Phrase]) -> list[Phrase]:
    """The names along an axis, in order."""
    named = {p.lines[0]: p for p in phrases if is_label(p)}
    axis = max(_alignments(list(named)), key=len, default=[])
    axis.sort(key=lambda line: line.box.right + line.box.top)
    # The picture's edge may have cut a long name.
    whole = (x for x in axis if x.box.left >= 0 and (x.text[0].isupper() or is_known(x.text)))
    found = [named[line] for line in whole]
    # Names that repeat each other's words are the upper lines of longer ones.
    firsts = {phrase.text.split()[0] for phrase in found}
    return found if len(firsts) > _FEWEST_TICKS else []


def _alignments(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """Groups that hang from one level axis, or end at one upright axis."""
    for one, edge in product(lines, (attrgetter("top"), attrgetter("right"))):
        group = [x for x in lines if abs(edge(x.box) - edge(one.box)) < one.thickness_px / 2]
        if len(group) >= _FEWEST_TICKS:
            yield group
