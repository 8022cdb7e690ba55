"""Find the pattern that a library's captions share, and the parts of it that vary.

"Used skirt in blue, plain." and its like are aligned in columns. A column is fixed, or follows
another ("an" before "orange"), or is a slot with terms of its own. No language is assumed.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, permutations, takewhile
from operator import eq
from statistics import fmean

from cutline.templates.alignment import Span, align
from cutline.text.style import is_tag_list
from cutline.text.words import segments, spans

FEWEST_CAPTIONS = 8
_LEAST_SHARE = 0.2  # of the library's captions, that a template must fit
_MOST_SLOTS, _MOST_TAGS = 8, 200
_EXHAUSTED_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Template:
    rows: list[list[str]]  # the captions, in columns
    slots: list[list[int]]  # each slot's column, then the columns that follow it
    capital: bool  # whether the first letter is one
    inflects: bool  # whether terms that differ in their ending are forms of one term

    @cached_property
    def _leaders(self) -> list[dict[str, str]]:
        columns = ([row[slot[0]] for row in self.rows] for slot in self.slots)
        return [_leaders(column, self.inflects) for column in columns]

    @cached_property
    def _endings(self) -> list[dict[str, str]]:
        """The last letter of each form of an inflected term; "" for a bare stem."""
        return [
            {
                form: form[_shared(form, other) :][-1:]
                for form, other in permutations(leaders, 2)
                if leaders[form] == leaders[other]
            }
            for leaders in self._leaders
        ]

    @cached_property
    def terms(self) -> list[list[str]]:
        """Of each slot, the commonest first. "" says nothing."""
        return [list(dict.fromkeys(leaders.values())) for leaders in self._leaders]

    @cached_property
    def choices(self) -> list[list[int]]:
        """For each row, the term that it has in each slot."""
        slots = list(zip(self.slots, self.terms, self._leaders, strict=True))
        return [[terms.index(of[row[s[0]]]) for s, terms, of in slots] for row in self.rows]

    @property
    def is_exhausted(self) -> bool:
        """Whether the rows have nearly every combination of terms, and nothing new can be said."""
        combinations = math.prod(map(len, self.terms))
        said = len(set(map(tuple, self.choices)))
        return len(self.slots) > 1 and said >= _EXHAUSTED_SHARE * combinations

    @cached_property
    def _rows_with(self) -> dict[tuple[int, int], list[list[str]]]:
        found = defaultdict(list)
        for row, choice in zip(self.rows, self.choices, strict=True):
            for slot_and_term in enumerate(choice):
                found[slot_and_term].append(row)
        return found

    def write(self, choice: Sequence[int]) -> str:
        """The caption that has these terms."""
        parts = list(self.rows[0])
        for slot, (lead, *followers) in enumerate(self.slots):
            rows = self._rows_with[slot, choice[slot]]
            forms = Counter(row[lead] for row in rows)
            parts[lead] = max(forms, key=lambda form: self._agreement(slot, form, choice))
            for column in followers:
                parts[column] = Counter(row[column] for row in rows).most_common(1)[0][0]
        text = "".join(parts).lstrip(", ")
        return text[:1].upper() + text[1:] if self.capital else text

    def _agreement(self, slot: int, form: str, choice: Sequence[int]) -> float:
        """Naive Bayes: how often the other terms went with this ending ("robe noire")."""
        lead, endings = self.slots[slot][0], self._endings[slot]
        if form not in endings:
            return 0.0
        others = (self._rows_with[other] for other in enumerate(choice) if other[0] != slot)
        alike = (sum(endings.get(row[lead]) == endings[form] for row in rows) for rows in others)
        return sum(math.log(count + 0.1) for count in alike)


def find_templates(captions: Sequence[str], inflects: bool) -> list[tuple[Template, list[int]]]:
    """Each template, and the places of the captions that make its rows."""
    fewest, found = max(FEWEST_CAPTIONS, _LEAST_SHARE * len(captions)), []
    lists = [at for at, caption in enumerate(captions) if is_tag_list(caption)]
    if len(lists) >= fewest and len({captions[at].count(",") for at in lists}) > 1:
        return [(_of_tags([captions[at] for at in lists]), lists)]
    left = _spaced(captions)
    while len(table := align(left)) >= fewest:
        rows = [["".join(span) for span in row] for row in table.values()]
        if len(slots := _slots(rows, inflects)) <= _MOST_SLOTS:
            capital = 2 * sum(captions[at][0].isupper() for at in table) > len(table)
            found.append((Template(rows, slots, capital, inflects), list(table)))
        left = {at: words for at, words in left.items() if at not in table}
    return found


def _of_tags(captions: Sequence[str]) -> Template:
    """Lists of any length. Tags that stand in one place and never meet share a slot."""
    lists = [[tag.strip() for tag in caption.split(",")] for caption in captions]
    places: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for row, tags in enumerate(lists):
        for place, tag in enumerate(tags):
            places[tag][row] = place
    columns: list[tuple[float, dict[int, str]]] = []
    for tag in sorted(places, key=lambda tag: -len(places[tag]))[:_MOST_TAGS]:
        usual = fmean(places[tag].values())
        free = (
            c for at, c in columns if abs(at - usual) < 0.5 and c.keys().isdisjoint(places[tag])
        )
        if (column := next(free, None)) is None:
            columns.append((usual, column := {}))
        column |= dict.fromkeys(places[tag], f", {tag}")
    columns.sort(key=lambda each: each[0])
    rows = [[column.get(row, "") for _, column in columns] for row in range(len(lists))]
    slots = [[at] for at, parts in enumerate(zip(*rows, strict=True)) if len(set(parts)) > 1]
    return Template(rows, slots, capital=False, inflects=False)


def _spaced(captions: Sequence[str]) -> dict[int, Span]:
    """Each caption's words. The first loses its capital, unless it could have one anywhere."""
    split = {at: segments(caption) for at, caption in enumerate(captions) if caption}
    inner = {word for words in split.values() for word in words[1:]}
    has_capitals = 2 * sum(c[1:] != c[1:].lower() for c in captions) > len(captions)
    spaced = {}
    for at, words in split.items():
        text = f" {captions[at]}"
        pieces = [text[a:b] for (_, a), (_, b) in pairwise([(0, 0), *spans(text, words)])]
        if words[0][1:] == words[0][1:].lower() and (words[0].lower() in inner or not has_capitals):
            pieces[0] = pieces[0].lower()
        spaced[at] = tuple(pieces)
    return spaced


def _slots(rows: Sequence[Sequence[str]], inflects: bool) -> list[list[int]]:
    """The columns that vary, each under the first one that settles it."""
    columns = list(zip(*rows, strict=True))
    leaders = [_leaders(column, inflects) for column in columns]
    terms = [[of[form] for form in column] for of, column in zip(leaders, columns, strict=True)]
    slots: list[list[int]] = []
    varying = [at for at, column in enumerate(columns) if len(set(column)) > 1]
    for at in sorted(varying, key=lambda at: (-len(set(terms[at])), -len("".join(columns[at])))):
        settling = (slot for slot in slots if _settles(terms[slot[0]], columns[at]))
        if slot := next(settling, None):
            slot.append(at)
        else:
            slots.append([at])
    return sorted(slots)


def _settles(lead: Sequence[str], column: Sequence[str]) -> bool:
    distinct = len(set(lead))
    return 2 * distinct <= len(lead) and len(set(zip(lead, column, strict=True))) == distinct


def _leaders(column: Sequence[str], inflects: bool) -> dict[str, str]:
    """For each form, the commonest form of its term."""
    leaders: dict[str, str] = {}
    for form, _ in Counter(column).most_common():
        same = (other for other in leaders.values() if inflects and _are_forms(form, other))
        leaders[form] = next(same, form)
    return leaders


def _shared(first: str, second: str) -> int:
    """How many letters both start with."""
    return sum(1 for _ in takewhile(bool, map(eq, first, second)))


def _are_forms(first: str, second: str) -> bool:
    """ "rojo" and "roja", "blanc" and "blanche"; but not "Bluse" and "Blume"."""
    first, second = first.strip(), second.strip()
    stem = _shared(first, second)
    return (
        first[:1].islower()
        and stem >= 3
        and max(len(first), len(second)) - stem <= min(stem - 2, 2)
    )
