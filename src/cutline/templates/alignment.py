"""Align captions of one pattern in columns, as sequences are aligned to a profile."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

Span = tuple[str, ...]  # words, each with the space before it
Table = dict[int, list[Span]]  # the columns of each caption that fits, by its place in the list

_SAMPLE = 120  # captions that the columns are found on
_SHAPES_TRIED, _ROUNDS = 5, 3
_FEWEST_ROWS = 4
_LONGEST_TERM = 4  # words
_NEARLY_ALL = 0.9
# Of the words in varying columns, the share in a term that recurs. Free sentences stay under these.
_REPEATED_AT_FIRST, _REPEATED = 0.4, 0.65
_MISFIT_NATS = 6.0  # a word, for a caption that the columns do not fit


def align(captions: Mapping[int, Span]) -> Table:
    """The captions that share the commonest pattern, in columns; empty if there is none."""
    sample = dict(list(captions.items())[:: len(captions) // _SAMPLE + 1])
    tables = []
    for table in _starts(sample):
        for _ in range(_ROUNDS):
            table = _realigned(table, sample) if _repeated(table) >= _REPEATED_AT_FIRST else {}
        if _repeated(table := _merged(table)) >= _REPEATED:
            tables.append(table)

    def worth(table: Table) -> float:
        return _likelihood(table) + _MISFIT_NATS * sum(len(sample[at]) for at in table)

    best = max(tables, key=worth, default={})
    return best and _realigned(best, captions)


def _starts(captions: Mapping[int, Span]) -> Iterator[Table]:
    """Captions of one shape with a word to a column; and those cut at the words that all have."""
    uses = Counter(word for words in captions.values() for word in set(words))
    by_word: defaultdict[object, Table] = defaultdict(dict)
    by_frame: defaultdict[object, Table] = defaultdict(dict)

    def frame(word: str) -> str:
        return word * (uses[word] >= _NEARLY_ALL * len(captions) or not word[-1].isalnum())

    for at, words in captions.items():
        by_word[tuple(map(frame, words))][at] = [(word,) for word in words]
        runs = [(fixed, tuple(run)) for fixed, run in groupby(words, frame)]
        by_frame[tuple(fixed for fixed, _ in runs)][at] = [run for _, run in runs]
    for tables, tried in ((by_word, _SHAPES_TRIED), (by_frame, 1)):
        largest = sorted(tables.values(), key=len, reverse=True)[:tried]
        yield from (table for table in largest if len(table) >= _FEWEST_ROWS)


class _Column:
    """A Chinese restaurant process: a term comes as often as it has, or is spelt anew."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.terms, self._rows = Counter(spans), len(spans)
        self._words = Counter(word for span in self.terms for word in span)
        self.is_fixed = max(self.terms.values()) >= _NEARLY_ALL * self._rows

    def logprob(self, span: Span, own: Span | None) -> float:
        """By the other captions. `own` is what this one has in the column now."""
        alone = own if own is not None and self.terms[own] == 1 else ()
        spelling = math.prod(
            (self._words[word] - alone.count(word) + 0.05) / (len(self._words) + 5) for word in span
        )
        novelty = 0.05 * len(self.terms) ** 2 / self._rows
        return math.log((self.terms[span] - (span == own) + novelty * spelling) / self._rows)


def _columns(table: Table) -> list[_Column]:
    return [_Column(spans) for spans in zip(*table.values(), strict=True)]


def _repeated(table: Table) -> float:
    varying = (column.terms for column in _columns(table) if len(column.terms) > 1)
    uses = [(len(span) * n, n > 1) for terms in varying for span, n in terms.items()]
    return sum(words for words, again in uses if again) / max(sum(words for words, _ in uses), 1)


def _likelihood(table: Table) -> float:
    """Of each caption, given the others."""
    return sum(
        n * column.logprob(span, span)
        for column in _columns(table)
        for span, n in column.terms.items()
    )


def _merged(table: Table) -> Table:
    """Join neighbouring columns that depend on each other, as "navy" and "blue" do."""
    columns = _columns(table)
    for c in reversed(range(len(columns) - 1)):
        if len(columns[c].terms) > 1 and len(columns[c + 1].terms) > 1:
            joined = {at: [*r[:c], r[c] + r[c + 1], *r[c + 2 :]] for at, r in table.items()}
            table = max(table, joined, key=_likelihood)
    return table


def _realigned(table: Table, captions: Mapping[int, Span]) -> Table:
    """The captions that fit: they change nothing that is fixed, and half their terms are known."""
    columns, fitting = _columns(table), {}
    known = {word for column in columns for span in column.terms for word in span}
    varying = sum(not column.is_fixed for column in columns)
    for at, words in captions.items():
        own: Sequence[Span | None] = table[at] if at in table else [None] * len(columns)
        if 2 * sum(word in known for word in words) < len(words):
            continue
        if row := _dealt(words, columns, own):
            cells = zip(columns, row, own, strict=True)
            new = [c for c, span, was in cells if span and c.terms[span] == (span == was)]
            strays = sum(column.is_fixed for column in new)
            is_whole = 2 * sum(map(bool, row)) > len(row)
            if is_whole and len(new) <= (1 if strays else (varying + 1) / 2):
                fitting[at] = row
    return fitting


def _dealt(words: Span, columns: Sequence[_Column], own: Sequence[Span | None]) -> list[Span]:
    """Viterbi: the likeliest way to deal the words out to the columns."""
    best: dict[int, tuple[float, list[Span]]] = {0: (0.0, [])}
    for column, was in zip(columns, own, strict=True):
        longest = max(_LONGEST_TERM, *map(len, column.terms))
        reached: dict[int, tuple[float, list[Span]]] = {}
        for start, (score, row) in best.items():
            for end in range(start, min(start + longest, len(words)) + 1):
                total = score + column.logprob(words[start:end], was)
                if end not in reached or total > reached[end][0]:
                    reached[end] = total, [*row, words[start:end]]
        best = reached
    return best.get(len(words), (0.0, []))[1]
