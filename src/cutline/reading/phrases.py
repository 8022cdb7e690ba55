"""Join a page's lines into phrases, and keep those that are fit to quote."""

import functools
import math
import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from PIL import ImageFont

from cutline.reading.page import Box, Line, Page
from cutline.reading.secrets import is_secret, secret_lines
from cutline.reading.spelling import homoglyph_lines, is_known, word_confidence
from cutline.text.stopwords import CONJUNCTIONS, DETERMINERS, PREPOSITIONS, content_words
from cutline.text.words import words

MOST_WORDS, _MOST_CHARACTERS = 20, 130  # more is long text
_SURE_IN_PRINT, _SURE_IN_SCENE = 0.85, 0.9  # the least confidence in a quoted word
LARGE = 1.15  # times the page's usual size of letters
_SAME_SIZE = 1.25  # lines in one size of type differ by less than this factor
# What may stand alone in a text. The others are how crosses, rings and magnifiers are read.
_CHARACTERS = set(string.ascii_letters + string.digits + "%$€£¥#") - set("OoQXx")
_TERM = re.compile(r"[A-Za-z][a-z]{3,} [a-z]{4,}(?<!ed|ly)(?<!less|more)")
UNFINISHED = CONJUNCTIONS | DETERMINERS | PREPOSITIONS | {"&"}
_font = functools.cache(ImageFont.load_default)


@dataclass(frozen=True)
class Phrase:
    lines: tuple[Line, ...]

    @functools.cached_property
    def _words(self) -> list[tuple[str, float]]:
        """With their confidences, and without the icons that were read as letters at either end."""
        found = [
            (word, word_confidence(word, lowest))
            for line in self.lines
            for word, lowest in zip(line.text.split(), line.word_confidences, strict=True)
        ]
        for end in (0, -1):
            while found and _is_icon(*found[end]):
                found.pop(end)
        last, confidence = found[-1] if len(found) > 2 else ("", 1)
        if confidence < _SURE_IN_PRINT and re.fullmatch(r"\(.*\)", last):
            found.pop()  # an abbreviation or a unit, which the rest can do without
        return found

    @functools.cached_property
    def text(self) -> str:
        text = " ".join(word for word, _ in self._words).strip(" :,;*|")
        text = re.sub(r"^[·•←-⯿]+|[·•←-⯿]+$", "", text)  # icons that touch a word
        whole = re.sub(r"\.{2,}$|…$", "", text)  # as after a menu's item
        return whole if is_known(whole.rpartition(" ")[2]) else text

    @property
    def confidence(self) -> float:
        return math.prod(confidence for _, confidence in self._words)

    def is_legible(self, least: float) -> bool:
        return all(line.text for line in self.lines) and all(c >= least for _, c in self._words)

    @functools.cached_property
    def size(self) -> float:
        return max(map(letter_size, self.lines))

    def prominence(self, usual_size: float) -> float:
        """Its size over the usual, drawn toward 1 where few letters make that uncertain."""
        letters = max(len(line.text) for line in self.lines)
        return (self.size / usual_size) ** (letters / (letters + 3))

    @functools.cached_property
    def box(self) -> Box:
        lefts, tops, rights, bottoms = zip(*(line.box for line in self.lines), strict=True)
        return Box(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def vertical(self) -> bool:
        return self.lines[0].vertical


def row_phrases(page: Page) -> list[Phrase]:
    """Single lines. The detector may break one at a space."""
    return [row for row in _rows(page, spacing=0) if _is_quotable(row, _SURE_IN_PRINT, page)]


def printed_phrases(page: Page) -> list[Phrase]:
    """Of a screen or a sheet, where a line stands alone unless it plainly runs on."""
    parts, found = _joined(_rows(page, spacing=0), _runs_on), []
    ends = {part.lines[-1] for part in parts}
    for block in _joined(parts, functools.partial(_continues_title, usual_size(page), page.width)):
        stops = [at for at, line in enumerate(block.lines, 1) if line in ends]
        starts = (Phrase(block.lines[:stop]) for stop in reversed(stops))
        found += [p for p in starts if _is_quotable(p, _SURE_IN_PRINT, page)][:1]
    return found


def sign_phrases(page: Page) -> list[Phrase]:
    """Of a scene, where words that lie together belong together whatever their sizes.

    None is quoted without its beginning, which may be "NO".
    """
    found = []
    lettering = replace(page, lines=tuple(line for line in page.lines if not _is_pictogram(line)))
    for block in _joined(_rows(lettering, spacing=1), _is_below):
        found += [p for p in _beginnings(block) if _is_quotable(p, _SURE_IN_SCENE, page)][:1]
    return found


def recurring_phrases(page: Page) -> list[Phrase]:
    """Pairs of words that running text repeats, the commonest first. They tell its subject."""
    pairs = defaultdict(list)
    for line in page.lines:
        if line not in _withheld(page):
            both = pairwise(line.text.split()), pairwise(line.word_confidences)
            for said, confidences in zip(*both, strict=True):
                text = " ".join(said).rstrip(".,;")
                if _TERM.fullmatch(text) and len(content_words(text)) == 2:
                    pairs[text].append(replace(line, text=text, word_confidences=confidences))
    found: list[Phrase] = []
    for lines in sorted(pairs.values(), key=len, reverse=True):
        term, used = Phrase((lines[0],)), {word for p in found for word in words(p.text)}
        is_new = len(lines) > 1 and used.isdisjoint(words(term.text))
        if is_new and is_known(term.text) and _is_quotable(term, _SURE_IN_PRINT, page):
            found.append(term)
    return found


def usual_size(page: Page) -> float:
    return median([letter_size(line) for line in page.lines if len(line.text) > 2] or [page.height])


def letter_size(line: Line) -> float:
    """In pixels. The detector's boxes are loose, so the letters' widths have a say too."""
    if len(line.text) < 3 or not line.text.isascii():
        return 0.8 * line.thickness_px
    by_width = max(line.length_px - line.thickness_px / 3, 1) / _ems(line.text)
    return min(math.sqrt(0.8 * line.thickness_px * by_width), line.thickness_px)


@functools.lru_cache(maxsize=4096)
def _ems(text: str) -> float:
    return _font(100).getlength(text) / 100


@functools.lru_cache(maxsize=1)
def _withheld(page: Page) -> set[Line]:
    return secret_lines(page.lines) | homoglyph_lines(page.lines)


def _is_icon(word: str, confidence: float) -> bool:
    if len(word) > 1:
        return not any(map(str.isalnum, word))
    return word not in _CHARACTERS or confidence < _SURE_IN_SCENE


def _is_pictogram(line: Line) -> bool:
    return len(line.text) == 1 and line.text not in _CHARACTERS and line.confidence < _SURE_IN_SCENE


def _is_cropped(phrase: Phrase, page: Page) -> bool:
    """Whether the picture's edge seems to run through its first or last word."""
    first, last = phrase.text.partition(" ")[0], phrase.text.rpartition(" ")[2]
    overhang = phrase.size / 2  # the detector's boxes reach less far past whole letters
    return (phrase.box.left < -overhang and not is_known(first)) or (
        phrase.box.right > page.width + overhang and not is_known(last)
    )


def _is_quotable(phrase: Phrase, least_confidence: float, page: Page) -> bool:
    text = phrase.text
    return (
        sum(map(str.isalpha, text)) >= max(2, len(text) / 2)
        and len(text.split()) <= MOST_WORDS
        and len(text) <= _MOST_CHARACTERS
        and not re.search(r"(?:\.\.|…|-)$|_ | _|[a-z]- [a-z]", text)  # cut short, or broken up
        and text.count('"') % 2 == 0
        and text.count("(") == text.count(")")
        and phrase.is_legible(least_confidence)
        and not _is_cropped(phrase, page)
        and _withheld(page).isdisjoint(phrase.lines)
        and not is_secret(text)
    )


def _joined(parts: Iterable[Phrase], follows: Callable[[Phrase, Phrase], bool]) -> list[Phrase]:
    """Each part is added to the latest phrase that it follows."""
    phrases: list[Phrase] = []
    for part in parts:
        for at in reversed(range(len(phrases))):
            if follows(phrases[at], part):
                phrases[at] = Phrase(phrases[at].lines + part.lines)
                break
        else:
            phrases.append(part)
    return phrases


def _beginnings(block: Phrase) -> list[Phrase]:
    """The block, then what comes before each change to smaller letters."""
    sizes = [letter_size(line) for line in block.lines]
    stops = [at for at in range(1, len(sizes)) if _SAME_SIZE * sizes[at] < min(sizes[:at])]
    return [block, *(Phrase(block.lines[:stop]) for stop in reversed(stops))]


def _rows(page: Page, spacing: float) -> list[Phrase]:
    """In the page's order. `spacing` is the widest gap inside one, in letter sizes."""
    lines = sorted(page.lines, key=lambda line: _as_read(line).left)
    rows = _joined((Phrase((line,)) for line in lines), functools.partial(_is_beside, spacing))
    places = {line: at for at, line in enumerate(page.lines)}
    return sorted(rows, key=lambda row: min(places[line] for line in row.lines))


def _as_read(line: Line) -> Box:
    """Its box, turned so that it runs from left to right. Upright labels run upwards."""
    box = line.box
    return Box(-box.bottom, box.left, -box.top, box.right) if line.vertical else box


def _is_beside(spacing: float, first: Phrase, second: Phrase) -> bool:
    before, after = _as_read(first.lines[-1]), _as_read(second.lines[0])
    small, large = sorted((first.size, second.size))
    return (
        first.vertical == second.vertical
        and abs(before.y - after.y) < large / 2
        and large < 2 * small
        and -large < after.left - before.right < large * max(spacing, first.vertical / 2)
        and (spacing > 0 or all(map(_may_be_piece, (first, second))))
    )


def _may_be_piece(phrase: Phrase) -> bool:
    return sum(map(str.isalpha, phrase.text)) > 1 and not phrase.lines[0].is_slanted


def _is_below(first: Phrase, second: Phrase, spacing: float = 0.8, ratio: float = 2.5) -> bool:
    last = first.lines[-1]
    if not first.box.overlaps(second.box) or first.vertical or second.vertical:
        return False
    small, large = sorted((letter_size(last), second.size))
    return (
        second.box.top - first.box.bottom < spacing * small
        and second.box.y - last.box.y > small / 2
        and large < ratio * small
    )


def _is_next_line(first: Phrase, second: Phrase) -> bool:
    last = Phrase(tuple(x for x in first.lines if x.box.bottom > first.lines[-1].box.y)).box
    shift = min(abs(first.box.left - second.box.left), abs(last.x - second.box.x))
    return (
        _is_below(first, second, spacing=0.4, ratio=_SAME_SIZE)
        and shift <= 2 * first.size
        and not second.lines[0].is_slanted
    )


def _runs_on(first: Phrase, second: Phrase) -> bool:
    is_prose = not first.text.islower() or first.text.count(" ") > 2  # not a list of names
    return _is_next_line(first, second) and (
        first.lines[-1].text.rpartition(" ")[2].lower() in UNFINISHED - {"a"}
        or first.lines[-1].text.endswith((",", " a"))
        or (is_prose and second.lines[0].text.lstrip("& ")[:1].islower())
    )


def _continues_title(usual: float, width: int, first: Phrase, second: Phrase) -> bool:
    """Both are large, and the first line was full. If it had room, the second is a subtitle."""
    is_short = first.box.right < 0.7 * width and not (first.text.isupper() or first.text.istitle())
    has_room = is_short or second.lines[0].length_px > 1.3 * first.lines[-1].length_px
    return (
        _is_next_line(first, second)
        and min(first.prominence(usual), second.prominence(usual)) >= LARGE
        and not (has_room and abs(first.box.left - second.box.left) < first.size)
    )
