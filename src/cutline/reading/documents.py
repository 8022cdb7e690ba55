"""The parts of a paper: a form's name and fields, an article's sections, a receipt's shop."""

import re
from dataclasses import replace

from cutline.reading import roles
from cutline.reading.page import Line, Page
from cutline.reading.phrases import LARGE, Phrase, letter_size, printed_phrases, usual_size
from cutline.reading.secrets import secret_lines
from cutline.text.words import words

_PROSE_WORDS = 7  # in a line of running text
_NAME_WORDS = 9
_FORM_FIELDS = 5  # lines that end in a colon
_LETTERHEAD = 4  # lines of a receipt
_HANDWRITTEN = 1.9  # times the usual size: a note written above a receipt's print
_GENRE = re.compile(
    r"\b(?:agenda|agreement|application|certificate|fax|facsimile|form|invoice|memo|memorandum"
    r"|minutes|order|proposal|report|request|schedule|sheet|statement|summary|ticket)\b"
    r"(?! ?(?:no|number|date|by|to|#|:))",
    re.I,
)
_SECTION = re.compile(r"(?:\d\d?(?:\.\d\d?)*\.?|[IVX]+\.|[A-H]\.|Appendix \w[.:]?) +[A-Z][^=,]{5,}")
_FIGURE = re.compile(r"(?:fig\.|figure) ?\d+[.:]", re.I)
_TABLE = re.compile(r"table [\dIVX]+(?:[.:]|$)", re.I)
_AUTHORS = re.compile(r"[A-Z]\. \w+, (?:and )?[A-Z]\. |\w, [A-Z]\., ")
_SCHOLARLY = re.compile(
    r"\[\d+(?:[,–-] ?\d+)*\]|\bet al\b|\b(?:Eqs?|Figs?|Refs?)\.|^\(\w?\d+(?:\.\d+)?\)$"
    r"|\b(?:Theorem|Lemma|Proof|Proposition|Corollary|arXiv)\b"
)
_RECEIPT = re.compile(
    r"invoice|receipt|welcome|thank|\b(?:cash|copy|bill|dine|tel|tax|date)\b", re.I
)
_TOTAL = re.compile(
    r"(?:grand |net )?(?:tota+le?|su[mn]+[ae]|gesamt\w*|endbetrag|amount due)(?: amount)?"
    r"\W*(?-i:[A-Z]{2,3}(?<!TAX|VAT|GST|PTU|QTY))?\W*",
    re.I,
)
_AMOUNT = re.compile(r"(?:[$€£]|RM)? ?(\d{1,3})[.,](\d\d) ?(?:[€£]|[A-Z]{3})?")


def is_prose(page: Page) -> bool:
    counts = [len(line.text.split()) for line in page.lines]
    running = sum(count for count in counts if count >= _PROSE_WORDS)
    return 1.5 * running > sum(counts) > 100 and page.text.count(":\n") < _FORM_FIELDS


def is_academic(page: Page) -> bool:
    """It cites, proves, or numbers its equations and figures."""
    marks = (_SCHOLARLY.search(x.text) or _FIGURE.match(x.text) for x in page.lines)
    return sum(map(bool, marks)) > 1


def has_two_columns(page: Page) -> bool:
    long = [line.box for line in page.lines if len(line.text.split()) >= _PROSE_WORDS]
    left = sum(box.right < 0.55 * page.width for box in long)
    right = sum(box.left > 0.45 * page.width for box in long)
    return 5 * min(left, right) > len(long)


def contents(page: Page) -> list[str]:
    """What it holds besides text."""
    texts = [line.text for line in page.lines]
    equations = sum("=" in text and len(re.findall("[a-z]{4,}", text)) < 2 for text in texts)
    found = ["equations"] if equations > 1 else []
    for noun, caption in (("figure", _FIGURE), ("table", _TABLE)):
        if count := sum(bool(caption.match(text)) for text in texts):
            found.append(f"a {noun}" if count == 1 else f"{noun}s")
    return found + ["a list of references"] * (sum(bool(_AUTHORS.search(x)) for x in texts) > 4)


def name(page: Page, phrases: list[Phrase]) -> Phrase | None:
    """What a paper calls itself, as in "Travel Request Form"."""
    found = (
        p
        for p in phrases
        if _GENRE.search(p.text)
        and len(p.text.split()) <= _NAME_WORDS
        and (p.text.isupper() or p.text.istitle())
        and p.box.top < 0.4 * page.height
        and (roles.is_centred(p, page) or p.prominence(usual_size(page)) >= LARGE)
        and not (p.vertical or re.search(r"[(:]|\.$| BY$", " ".join(x.text for x in p.lines)))
    )
    return max(found, key=lambda p: p.size * min(len(p.text.split()), 3), default=None)


def fields(ranked: list[Phrase]) -> list[Phrase]:
    """A form's questions, but for those of one word, which any form asks."""
    return [p for p in ranked if p.lines[-1].text.endswith(":") and " " in p.text]


def sections(phrases: list[Phrase]) -> list[Phrase]:
    """Numbered headings. A numbered sentence has a full stop."""
    return [p for p in phrases if _SECTION.fullmatch(p.text) and not re.search(r"[a-z)]\.", p.text)]


def is_till_roll(page: Page) -> bool:
    """Long, narrow and with prices."""
    prices = sum(bool(re.search(r"\d[.,]\d\d\b(?![.,])", line.text)) for line in page.lines)
    return page.height > 1.8 * page.width and prices > 2


def shop(page: Page) -> Phrase | None:
    """A receipt's first printed name. If that is illegible there is none: next comes an address."""
    page = replace(page, lines=tuple(map(_without_registration, page.lines)))
    largest, head = _HANDWRITTEN * usual_size(page), page.lines[:_LETTERHEAD]
    names = {p.lines[0]: p for p in printed_phrases(page) if p.lines[0] in head}
    for line in head:
        is_print = line.text.isupper() or (letter_size(line) < largest and not line.text.islower())
        if is_print and sum(map(str.isalpha, line.text)) > 2 and not _RECEIPT.search(line.text):
            # Under a logo, the name may come again in full.
            single = (p for p in names.values() if len(p.lines) == 1)
            fuller = (p for p in single if set(words(p.text)) > set(words(line.text)))
            return next(fuller, names[line]) if line in names else None
    return None


def _without_registration(line: Line) -> Line:
    """A company's number may follow its name in brackets."""
    text = re.sub(r" ?\([^()]*\d{4}[^()]*\)$", "", line.text)
    return replace(line, text=text, word_confidences=line.word_confidences[: len(text.split())])


def total(page: Page) -> Phrase | None:
    """The amount that stands beside the word for it, unless such amounts disagree."""
    labels = [line.box for line in page.lines if _TOTAL.fullmatch(line.text)]
    found = {
        amount.groups(): line
        for line in page.lines
        if (amount := _AMOUNT.fullmatch(line.text))
        and any(box.top < line.box.y < box.bottom and box.x < line.box.x for box in labels)
    }
    if len(found) != 1:
        return None
    [line] = found.values()
    is_fit = min(line.word_confidences) >= 0.9 and line not in secret_lines(page.lines)
    return Phrase((line,)) if is_fit else None
