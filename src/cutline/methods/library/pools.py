"""The captions that speak about a picture, and criteria of consensus with them.

They are its neighbours', those searched, and the writer's. Only the same word counts as a match.
"""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from cutline.methods.criteria import Candidates, criterion
from cutline.methods.neighbourhood import captions_of
from cutline.methods.query import Batch, Query, once
from cutline.methods.ranking import Candidate
from cutline.options import Positive, PositiveInt
from cutline.probability import softmax
from cutline.text.fluency import echoes
from cutline.text.ngrams import Frequencies, Votes
from cutline.text.words import words_of
from cutline.writer.search import BeamSearch, search_together
from cutline.writer.small import SmallModel

_VOTING_NEIGHBOURS = 50
_VOTING_CAPTIONS = 100
_ECHO_GAP = 6  # content words, within which a draft may not use one again
_LENGTH_NATS = 0.5  # what a draft earns for each word
_FEW_DOCUMENTS = 50  # below this, how rare a word is in the library says little


@dataclass(frozen=True)
class LibrarySettings:
    searched: PositiveInt = 100  # captions that vote
    search_temperature: Positive = 0.015  # in cosine: how fast a vote fades
    neighbour_temperature: Positive = 0.03
    finalists: PositiveInt = 12  # retrieved captions that compete
    beam: PositiveInt = 8  # drafts to write


@dataclass(frozen=True, eq=False)
class Pool:
    """Retrieved captions, and how much each one's vote counts."""

    captions: list[Candidate]
    shares: np.ndarray  # [2, captions]: as a neighbour's, and as searched; each sums to 1 or 0
    votes: Votes


def rarity(query: Query) -> Frequencies | None:
    frequencies = query.language.frequencies
    return frequencies if frequencies.documents >= _FEW_DOCUMENTS else None


@once
def pool(query: Query) -> Pool:
    settings = query.settings.of(LibrarySettings)
    # Long captions differ so much that it takes more of them to agree.
    voters = None if query.language.phrasing.usual_words else _VOTING_NEIGHBOURS
    near = captions_of(query.similar_images[:voters])[:_VOTING_CAPTIONS]
    hits = query.search_captions(settings.searched) if near else query.neighbours
    found = captions_of(hits[: settings.searched], "search")
    shares = np.zeros((2, len(near) + len(found)))
    for row, columns, captions, temperature in (
        (0, slice(len(near)), near, settings.neighbour_temperature),
        (1, slice(len(near), None), found, settings.search_temperature),
    ):
        nearness = np.array([caption.measures["nearness"] for caption in captions])
        shares[row, columns] = softmax(nearness / temperature)
    votes = Votes([words_of(c.text) for c in near + found], shares, rarity(query))
    return Pool(near + found, shares, votes)


@once
def drafts(batch: Batch) -> list[list[Candidate]]:
    """What the library's own writer says of each picture, if it has one."""
    model, settings = batch.view.part(SmallModel), batch.settings
    if model is None:
        return [[] for _ in batch.pictures]
    width = settings.of(LibrarySettings).beam
    required = dict.fromkeys(settings.require, 1.0)
    tags = [required | found for found in model.tags(list(batch.vectors))]
    limits = settings.require, settings.ban, settings.max_words
    searches = [
        BeamSearch(context, width, "", *limits, _LENGTH_NATS)
        for context in model.on(batch.device).look(batch.pictures, tags)
    ]
    return [_candidates(found, width) for found in search_together(searches)]


def _candidates(logprobs: dict[str, float], most: int) -> list[Candidate]:
    texts = list(islice((text for text in logprobs if not echoes(text, _ECHO_GAP)), most))
    shares = softmax(np.array([logprobs[t] + _LENGTH_NATS * len(words_of(t)) for t in texts]))
    return [
        Candidate(
            text[0].lower() + text[1:].removesuffix("."),  # the library's style gives it its form
            "writer",
            measures={
                "likelihood": np.exp(logprobs[text] / (len(words_of(text)) + 1)),
                "share": share,
            },
        )
        for text, share in zip(texts, shares.tolist(), strict=True)
    ]


@criterion("neighbours")
def agreement_with_neighbours(query: Query, candidates: Candidates) -> np.ndarray:
    return pool(query).votes.of([words_of(c.text) for c in candidates])[0]


@criterion("searched")
def agreement_with_searched(query: Query, candidates: Candidates) -> np.ndarray:
    return pool(query).votes.of([words_of(c.text) for c in candidates])[1]


@criterion("drafts")
def agreement_with_drafts(query: Query, candidates: Candidates) -> np.ndarray:
    """Agreement with all that the writer said."""
    if not (written := drafts(query.batch)[query.index]):
        return np.zeros(len(candidates))
    shares = np.sqrt([[draft.measures["share"] for draft in written]])
    votes = Votes([words_of(draft.text) for draft in written], shares / shares.sum(), rarity(query))
    return votes.of([words_of(c.text) for c in candidates])[0]


@criterion("length")
def usual_length(query: Query, candidates: Candidates) -> np.ndarray:
    """How near its length is to that of the captions around it."""
    around = pool(query)
    usual = np.average(
        [len(words_of(c.text)) for c in around.captions], weights=around.shares.sum(0)
    )
    lengths = np.array([len(words_of(candidate.text)) for candidate in candidates])
    return -np.square(np.log((lengths + 1) / (usual + 1)))


@criterion("likelihood")
def likelihood(_: Query, candidates: Candidates) -> list[float]:
    """A draft's probability for each word; 0 for a retrieved caption."""
    return [candidate.measures.get("likelihood", 0.0) for candidate in candidates]
