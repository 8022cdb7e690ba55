"""The captions that speak about a picture: its neighbours', those searched, and the writer's."""

from dataclasses import dataclass

import numpy as np

from cutline.methods.neighbourhood import captions_of
from cutline.methods.query import Batch, Query, content_of, words_of
from cutline.methods.results import Candidate
from cutline.models.beam import Beam, Guide
from cutline.models.judge import Judge
from cutline.models.vocabulary import UNKNOWN, plain_tokens
from cutline.models.writer import Writer
from cutline.text.ngrams import Frequencies
from cutline.text.votes import Votes

_VOTING_NEIGHBOURS = 50
_VOTING_CAPTIONS = 100
_ECHO_WORDS = 7
_REPEAT_NATS = 3.0
_FEW_DOCUMENTS = 50  # below this, how rare a word is in the library says little


@dataclass(frozen=True, eq=False)
class Pool:
    """Retrieved captions, and how much each one's vote counts."""

    captions: list[Candidate]
    shares: np.ndarray  # [2, captions]: as a neighbour's, and as searched; each sums to 1 or 0
    votes: Votes


def softmax(values: list[float], temperature: float) -> np.ndarray:
    shares = np.exp((np.array(values) - max(values, default=0)) / temperature)
    return shares / shares.sum()


def rarity(query: Query) -> Frequencies | None:
    frequencies = query.language.frequencies
    return frequencies if frequencies.documents >= _FEW_DOCUMENTS else None


def pool(query: Query) -> Pool:
    settings = query.settings
    # Long captions differ so much that it takes more of them to agree.
    voters = None if query.language.phrasing.usual_words else _VOTING_NEIGHBOURS
    near = captions_of(query.similar_images[:voters])[:_VOTING_CAPTIONS]
    found = captions_of(query.searched if near else query.neighbours, "search")
    shares = np.zeros((2, len(near) + len(found)))
    for row, columns, captions, temperature in (
        (0, slice(len(near)), near, settings.neighbour_temperature),
        (1, slice(len(near), None), found, settings.search_temperature),
    ):
        shares[row, columns] = softmax([c.measures["nearness"] for c in captions], temperature)
    votes = Votes([words_of(c.text) for c in near + found], shares, rarity(query))
    return Pool(near + found, shares, votes)


def writer_of(batch: Batch) -> Writer | None:
    """The library's writer, or the starter's where that writes as the library does."""
    if own := batch.view.part(Writer):
        return own
    judge = batch.view.part(Judge)
    return batch.starter.part(Writer) if batch.starter and judge and judge.borrows_writer else None


def forecasts(batch: Batch) -> list[np.ndarray]:
    writer = writer_of(batch)
    assert writer
    return list(writer.forecast.chances(batch.vectors))


def _guide(batch: Batch, writer: Writer) -> Guide:
    """Draw the writer to the words that are forecast, and away from saying a thing twice."""
    first_use = np.zeros((len(batch.pictures), len(writer.vocabulary)), np.float32)
    first_use[:, writer.forecast.ids] = batch.settings.forecast_pull * np.array(
        batch.each(forecasts)
    )
    return Guide(first_use, -_REPEAT_NATS * writer.vocabulary.is_content)


def echoes(text: str) -> bool:
    """Whether a content word comes back soon, as in "a mountain with mountains"."""
    stems = [word.removesuffix("s") for word in content_of(text)]
    return any(stem in stems[at + 1 : at + _ECHO_WORDS] for at, stem in enumerate(stems))


def drafts(batch: Batch) -> list[list[Candidate]]:
    """What the writer says of each picture, measured against it where the encoder reads text."""
    writer, settings = writer_of(batch), batch.settings
    if writer is None:
        return [[] for _ in batch.pictures]
    vocabulary = writer.vocabulary
    required = set(vocabulary.encode(t for text in settings.require for t in plain_tokens(text)))
    beam = Beam(
        settings.beam,
        min(settings.max_words or writer.max_tokens, writer.max_tokens),
        banned=(UNKNOWN, *vocabulary.encode(word.lower() for word in settings.ban)),
        required=tuple(sorted(required - {UNKNOWN})),
    )
    results = []
    for vector, written in zip(
        batch.vectors,
        writer.write(batch.vectors, beam, batch.device, _guide(batch, writer)),
        strict=True,
    ):
        written = [h for h in written if not echoes(vocabulary.decode(h.tokens))]
        likeness = writer.sketch.vectors([h.tokens for h in written]) @ vector
        shares = softmax([h.log_probability for h in written], 1)
        results.append(
            [
                Candidate(
                    vocabulary.decode(h.tokens),
                    "writer",
                    measures={"likelihood": np.exp(h.per_token), "likeness": fit, "share": share},
                )
                for h, fit, share in zip(written, likeness.tolist(), shares.tolist(), strict=True)
            ]
        )
    return results
