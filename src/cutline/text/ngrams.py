"""Count n-grams as arrays. BLEU, CIDEr and consensus ranking all stand on this file.

An n-gram is a 64-bit hash that is the same in every process and on every platform. Libraries
store these hashes, so changing the recipe changes the library format.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import chain
from typing import TypeVar

import numpy as np

MAX_ORDER = 4  # the order is kept in a hash's two lowest bits
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it loses nothing

Words = Sequence[str]
T = TypeVar("T")


class Memo(dict[str, T]):
    """A function's results, word by word: half the cost of `lru_cache` on every hit."""

    def __init__(self, function: Callable[[str], T]) -> None:
        self.function = function

    def __missing__(self, word: str) -> T:
        if len(self) >= 1 << 17:  # a server must not grow for ever
            self.clear()
        value = self[word] = self.function(word)
        return value


@Memo
def _word_hashes(word: str) -> int:
    digest = blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little")


@dataclass(frozen=True, eq=False)
class Ngrams:
    """A sparse table of counts: a row for each caption, a column for each distinct n-gram.

    Its entries are sorted by column, then by row.
    """

    hashes: np.ndarray  # uint64 [columns], sorted
    rows: np.ndarray  # [entries]
    columns: np.ndarray  # [entries]
    counts: np.ndarray  # [entries]
    lengths: np.ndarray  # [captions], in words

    @classmethod
    def count(cls, captions: Sequence[Words], orders: int = MAX_ORDER) -> "Ngrams":
        """Every run of 1 to `orders` words in each caption."""
        if not 1 <= orders <= MAX_ORDER:
            raise ValueError(f"orders is {orders}; expected 1 to {MAX_ORDER}")
        lengths = np.fromiter(map(len, captions), np.int64, len(captions))
        words = np.fromiter(map(_word_hashes.__getitem__, chain.from_iterable(captions)), np.uint64)
        owner = np.repeat(np.arange(len(captions)), lengths)
        words_after = np.cumsum(lengths)[owner] - np.arange(len(words)) - 1
        run, found, owners = words, [], []
        for extra in range(orders):
            if extra:
                run = (run[:-1] ^ (run[:-1] >> 29)) * _MIXER + words[extra:]
            inside = words_after[: len(run)] >= extra
            found.append(run[inside] << 2 | extra)
            owners.append(owner[: len(run)][inside])
        hashes = np.concatenate(found)
        by_hash = np.argsort(hashes)
        hashes = hashes[by_hash]
        is_new = _changes(hashes)
        # Column and row in one integer, because a plain sort is far faster than a stable one.
        shift = len(captions).bit_length()
        pairs = np.sort((np.cumsum(is_new) - 1) << shift | np.concatenate(owners)[by_hash])
        starts = np.flatnonzero(_changes(pairs))
        counts, pairs = np.diff(starts, append=len(pairs)), pairs[starts]
        return cls(
            hashes.compress(is_new), pairs & ((1 << shift) - 1), pairs >> shift, counts, lengths
        )

    @cached_property
    def cells(self) -> np.ndarray:
        """Each entry's place in a flattened [captions, 4 orders] array."""
        return self.rows * MAX_ORDER + (self.hashes & 3).view(np.int64)[self.columns]

    def totals(self, amounts: np.ndarray, entries: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Add up an amount for each of the entries, by caption and order: [captions, 4]."""
        sums = np.bincount(self.cells[entries], amounts, len(self.lengths) * MAX_ORDER)
        return sums.reshape(-1, MAX_ORDER)

    def norms(self, weights: np.ndarray) -> np.ndarray:
        """The length of each caption's vector of each order: [entries] -> [captions, 4]."""
        return np.sqrt(self.totals(weights * weights))

    def document_counts(self, documents: np.ndarray) -> np.ndarray:
        """How many documents hold each n-gram, given each caption's: rising, or -1 for none."""
        owners = documents[self.rows]
        columns, owners = self.columns[owners >= 0], owners[owners >= 0]
        first = _changes(columns) | _changes(owners)
        return np.bincount(columns.compress(first), minlength=len(self.hashes))


def _changes(values: np.ndarray) -> np.ndarray:
    """True at the start of each run of equal values."""
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def inverse_frequency(counts: np.ndarray, documents: int) -> np.ndarray:
    """ln(documents / count), an unseen n-gram counting as seen once (Vedantam et al. 2015)."""
    return np.log(max(documents, 1) / np.maximum(counts, 1))


@dataclass(frozen=True, eq=False)
class Frequencies:
    """In how many documents each n-gram occurs. A document is one image's captions."""

    hashes: np.ndarray  # uint64, sorted
    counts: np.ndarray  # uint32
    documents: int

    @classmethod
    def count(cls, documents: Sequence[Sequence[Words]], min_count: int = 1) -> "Frequencies":
        """Count orders 1 to 4. `min_count=2` saves most of the space and changes no idf."""
        table = Ngrams.count(list(chain.from_iterable(documents)))
        sizes = np.fromiter(map(len, documents), np.int64, len(documents))
        counts = table.document_counts(np.repeat(np.arange(len(documents)), sizes))
        kept = counts >= max(min_count, 1)
        return cls(table.hashes[kept], counts[kept].astype(np.uint32), len(documents))

    def idf(self, hashes: np.ndarray) -> np.ndarray:
        """CIDEr's weight for each n-gram."""
        counts = np.zeros(len(hashes))
        if len(self.hashes):
            at = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
            counts = np.where(self.hashes[at] == hashes, self.counts[at], counts)
        return inverse_frequency(counts, self.documents)


def _unit_weights(table: Ngrams, frequencies: Frequencies | None) -> np.ndarray:
    """Each entry's tf-idf, scaled so that a caption's vector of each order has length 1."""
    weights = table.counts.astype(np.float64)
    if frequencies is not None and frequencies.documents > 1:
        weights *= frequencies.idf(table.hashes)[table.columns]
    norms = table.norms(weights).ravel()[table.cells]
    return (weights / np.where(norms > 0, norms, 1)).astype(np.float32)


def similarity(
    a: Sequence[Words], b: Sequence[Words], frequencies: Frequencies | None, orders: int = MAX_ORDER
) -> np.ndarray:
    """The mean over orders of the cosine of tf-idf vectors: float32 [len(a), len(b)] in [0, 1].

    Plain counts stand in when there are no frequencies, or when they come from a single document
    and so call every n-gram worthless. As in CIDEr, an order that a caption lacks scores 0.
    """
    from scipy.sparse import csr_array

    table = Ngrams.count([*a, *b], orders)
    units = _unit_weights(table, frequencies)

    def side(chosen: np.ndarray, first: int, size: int) -> csr_array:  # [n-grams, captions]
        sizes = np.bincount(table.columns[chosen] + 1, minlength=len(table.hashes) + 1)
        parts = units[chosen], table.rows[chosen] - first, np.cumsum(sizes)
        return csr_array(parts, shape=(len(table.hashes), size))

    left = side(np.flatnonzero(table.rows < len(a)), 0, len(a))
    right = side(np.flatnonzero(table.rows >= len(a)), len(a), len(b))
    return np.minimum((left.T.tocsr() @ right).toarray() / np.float32(orders), 1)


class Votes:
    """The mean `similarity` to a pool's captions under several weightings, in linear time."""

    def __init__(self, pool: Sequence[Words], weights: np.ndarray, frequencies: Frequencies | None):
        """`weights` is [weightings, len(pool)]."""
        self._frequencies = frequencies
        table = Ngrams.count(pool)
        units = _unit_weights(table, frequencies)
        self._hashes = table.hashes
        self._totals = np.array(  # [weightings, n-grams]
            [np.bincount(table.columns, units * w[table.rows], len(table.hashes)) for w in weights]
        )
        self.of_pool = self._score(table, units, table.columns)  # [weightings, len(pool)]

    def of(self, captions: Sequence[Words]) -> np.ndarray:
        """[weightings, len(captions)]"""
        if not len(self._hashes):
            return np.zeros((len(self._totals), len(captions)))
        table = Ngrams.count(captions)
        places = np.minimum(np.searchsorted(self._hashes, table.hashes), len(self._hashes) - 1)
        shared = (self._hashes[places] == table.hashes)[table.columns]
        units = _unit_weights(table, self._frequencies) * shared
        return self._score(table, units, places[table.columns])

    def _score(self, table: Ngrams, units: np.ndarray, places: np.ndarray) -> np.ndarray:
        size = len(table.lengths)
        sums = [np.bincount(table.rows, units * total[places], size) for total in self._totals]
        return np.array(sums) / MAX_ORDER
