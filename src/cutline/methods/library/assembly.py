"""For a library of long captions: put one together from what the captions nearby agree on."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cutline.language import generalised
from cutline.methods.criteria import likeness
from cutline.methods.library.pieces import Piece, Role, pieces_of, written
from cutline.methods.library.pools import pool
from cutline.methods.query import Query, once
from cutline.methods.ranking import Candidate
from cutline.tagging.concepts import Concepts
from cutline.text.phrasing import terms_of
from cutline.text.words import says, says_any

Use = tuple[str, int]  # a word, and how often the text has had it before
_SEARCH_SHARE = 0.3
_DETECTOR_SHARE = 0.3
_LONE_VOTE = 0.02  # this much of a word's strongest vote is ignored: one vote is no consensus

_READ_WORDS = 4_000  # whole captions are taken apart, best first, until this many words are read
_READ_CAPTIONS = 10  # and at least this many, however long they are
_FIRST_SENTENCES: tuple[tuple[Role, ...], ...] = (
    ("opening", "thing"),
    ("opening", "thing", "addition"),
    ("statement",),
)
_STARTS = 3  # first pieces that are tried for each
_SHORTEST, _LONGEST = 0.75, 1.5  # times the library's median length
_KEEP_WITHIN = 0.97  # of the best expected overlap; a caption below that does not compete
_REPEATED_SHARE = 1 / 3  # of a later piece's content words
# A word raises an F score when its chance is above half that score, which the best whole caption's
# falls a little short of.
_BAR = 0.55
_RARITY_COST = 0.1  # in matches: the cost of a common word that is rarer here than in the library


def uses(terms: Sequence[str], before: Mapping[str, int]) -> Iterator[Use]:
    counts: dict[str, int] = {}
    for term in terms:
        yield term, before.get(term, 0) + counts.get(term, 0)
        counts[term] = counts.get(term, 0) + 1


@lru_cache(maxsize=4_096)
def _uses_in(text: str) -> tuple[Use, ...]:
    return tuple(uses(terms_of(text), {}))


@dataclass(frozen=True, eq=False)
class Expectation:
    """Which words the true caption is likely to have, and so how much a text would share."""

    chances: dict[Use, float]
    length: float  # of the true caption, in words
    voters: list[str]  # the captions that voted, the weightiest first

    def matches(self, terms: Sequence[str], before: Mapping[str, int]) -> float:
        """How many of these words the true caption is expected to have, after those `before`."""
        return sum(self.chances.get(use, 0.0) for use in uses(terms, before))

    def overlap(self, text: str) -> float:
        """The expected F score of the text's words against the true caption's."""
        terms = terms_of(text)
        return 2 * self.matches(terms, {}) / (len(terms) + self.length)


@once
def expectation(query: Query) -> Expectation:
    around = pool(query)
    shares = np.array([1 - _SEARCH_SHARE, _SEARCH_SHARE]) @ around.shares
    # The pictures of one case often share a caption, whose vote grows as the root of their number.
    repeats = Counter((c.text, c.origin) for c in around.captions)
    weights: defaultdict[str, float] = defaultdict(float)
    for c, share in zip(around.captions, shares.tolist(), strict=True):
        weights[c.text] += share / repeats[c.text, c.origin] ** 0.5
    # In an F score, a word counts for less against a longer caption.
    usual = query.language.phrasing.usual_words
    for text in weights:
        weights[text] /= usual + len(terms_of(text))
    total = sum(weights.values())
    voters = {text: weights[text] / total for text in sorted(weights, key=lambda t: -weights[t])}

    chances: dict[Use, float] = {}
    for text, share in voters.items():
        for use in _uses_in(text):
            chances[use] = chances[use] + share if use in chances else max(share - _LONE_VOTE, 0)
    concepts = query.batch.part(Concepts)
    if concepts.layers:
        for word, chance in zip(concepts.words, query.concept_probabilities.tolist(), strict=True):
            if (word, 0) in chances:
                chances[word, 0] += _DETECTOR_SHARE * (chance - chances[word, 0])
    length = sum(share * len(terms_of(text)) for text, share in voters.items())
    return Expectation(chances, length, list(voters))


class Offer(NamedTuple):
    """A piece for one picture. Offers sort best first."""

    loss: float  # its cost, less the matches that it is expected to bring
    rank: int
    cost: float
    piece: Piece


class Assembly:
    """A caption that grows piece by piece, and never contradicts or repeats itself."""

    def __init__(self, query: Query, first: Piece) -> None:
        self._expected, self._phrasing = expectation(query), query.language.phrasing
        longest = _LONGEST * self._phrasing.usual_words
        self._room = min(longest, query.settings.max_words or longest)
        self.pieces: list[Piece] = []
        self._words = 0
        self._said: Counter[str] = Counter()
        # Only the first piece says what kind of picture this is, and none comes from another kind.
        self._barred = set(self._phrasing.opening_words)
        self._unlike = self._phrasing.clashing_with(first.content & self._barred) - first.content
        self._remote = _remote_from(first.caption, query)
        self._add(first)

    def _add(self, piece: Piece) -> None:
        self.pieces.append(piece)
        self._words += piece.words
        self._said.update(piece.terms)
        self._barred |= self._phrasing.clashing_with(piece.content)
        if piece.denies:
            self._barred |= piece.content

    def accepts(self, piece: Piece) -> bool:
        strict = piece.denies or piece.role == "addition"
        may_repeat = 0 if strict else _REPEATED_SHARE * (len(piece.content) - 1)
        return (
            self._words + piece.words <= self._room
            and piece.content.isdisjoint(self._barred)
            and not (piece.role == "addition" and self._is_list_closed)
            and piece.caption not in self._remote
            and piece.setting.isdisjoint(self._unlike)
            and sum(word in self._said for word in piece.content) <= may_repeat
        )

    @property
    def _is_list_closed(self) -> bool:
        """A second "and" reads badly, and after "no mass" it would deny what it adds."""
        return self.pieces[-1].denies or "and" in self.pieces[-1].terms

    def _best_first(self, offers: Iterable[Offer]) -> Iterator[Offer]:
        """Each time, the best for the caption as it then stands.

        A piece's worth only falls as the caption grows, so few are weighed again (lazy greedy).
        """
        heap = sorted(offers)
        while heap:
            offer = heapq.heappop(heap)
            if self.accepts(offer.piece):
                loss = offer.cost - self._expected.matches(offer.piece.terms, self._said)
                if heap and loss > heap[0].loss + 1e-9:
                    heapq.heappush(heap, offer._replace(loss=loss))
                else:
                    yield offer._replace(loss=loss)

    def take_one(self, offers: Iterable[Offer]) -> bool:
        if best := next(self._best_first(offers), None):
            self._add(best.piece)
        return bool(best)

    def fill(self, offers: Iterable[Offer]) -> None:
        """Add pieces while they pay, or while the caption is too short for the library."""
        for offer in self._best_first(offers):
            if offer.loss >= 0 and self._words >= _SHORTEST * self._phrasing.usual_words:
                return
            self._add(offer.piece)

    @property
    def text(self) -> str:
        return written(self.pieces)


def _remote_from(caption: str, query: Query) -> set[str]:
    """Captions whose pictures lie farther from this caption's than the neighbourhood reaches.

    An unusual picture has neighbours of several kinds, and no word need show that they differ.
    """
    pictures = _pictures(query)
    if caption not in pictures:
        return set()
    least = query.similar_images[-1].cosine
    return {other for other, vector in pictures.items() if vector @ pictures[caption] < least}


@once
def _pictures(query: Query) -> dict[str, np.ndarray]:
    """The image vector of each caption nearby that has one."""
    if not query.similar_images:
        return {}
    hits = [*query.searched, *query.similar_images]
    vectors = query.view.images.vectors([hit.example for hit in hits])
    pairs = zip(hits, vectors, strict=True)
    return {text: vector for hit, vector in pairs if vector.any() for _, text in hit.captions}


def with_assembled(query: Query, whole: Sequence[Candidate]) -> list[Candidate]:
    """Of these and some assembled captions, those likeliest to share words with the true one."""
    if not query.language.phrasing.usual_words:
        return list(whole)
    candidates = [*whole, *assembled(query)]
    overlaps = [expectation(query).overlap(candidate.text) for candidate in candidates]
    least = _KEEP_WITHIN * max(overlaps, default=0)
    ranked = sorted(zip(overlaps, candidates, strict=True), key=lambda pair: -pair[0])
    return [candidate for overlap, candidate in ranked if overlap >= least]


def assembled(query: Query) -> Iterator[Candidate]:
    """Captions that start from each of the best openings, and from each of the best statements."""
    offers: dict[Role, list[Offer]] = defaultdict(list)
    for offer in sorted(_offers(query)):
        offers[offer.piece.role].append(offer)
    for start, *rest in _FIRST_SENTENCES:
        for first in offers[start][:_STARTS]:
            assembly = Assembly(query, first.piece)
            if not all(assembly.take_one(offers[role]) for role in rest):
                continue
            for phrase in query.settings.require:
                if not says(assembly.text, phrase):
                    assembly.take_one(o for o in offers["statement"] if says(o.piece.text, phrase))
            assembly.fill(offers["statement"])
            text, facts = generalised(
                assembly.text, query.language
            )  # a joint may have made a new fact
            if text and not facts and query.settings.allows(text):
                yield _candidate(query, text, assembly.pieces)


def _offers(query: Query) -> Iterator[Offer]:
    expected, banned = expectation(query), query.settings.ban
    bar = _BAR * max((expected.overlap(text) for text in expected.voters), default=0)
    rates = query.language.phrasing.rates
    unlikely = {
        word for word, rate in rates.items() if expected.chances.get((word, 0), 0) < rate / 2
    }
    seen, read = set(), 0
    for count, caption in enumerate(expected.voters):
        if read >= _READ_WORDS and count >= _READ_CAPTIONS:
            return
        read += len(terms_of(caption))
        for piece in pieces_of(caption, query.language):
            if (piece.role, piece.terms) in seen or (banned and says_any(piece.text, banned)):
                continue
            seen.add((piece.role, piece.terms))
            cost = bar * len(piece.terms) + _RARITY_COST * len(piece.content & unlikely)
            yield Offer(cost - expected.matches(piece.terms, {}), len(seen), cost, piece)


def _candidate(query: Query, text: str, pieces: Sequence[Piece]) -> Candidate:
    by_text = {c.text: c for c in reversed(pool(query).captions)}
    sources = [by_text[piece.caption] for piece in pieces]
    return Candidate(
        text,
        "assembled",
        sources[0].source,
        measures={"likeness": float(np.asarray(likeness(query, sources)).mean())},
        pieces=tuple((p.text, c.source or "") for p, c in zip(pieces, sources, strict=True)),
    )
