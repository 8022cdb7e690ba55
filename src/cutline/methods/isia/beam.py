"""Beam search for a batch of pictures, over any model that keeps its state in rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutline.text.repetition import repeats_ngram
from cutline.text.vocabulary import END, UNKNOWN

# (last tokens [rows], state, logit_bias [words]) -> the words on offer [rows, offers], their
# log-probabilities, and the next state. The likeliest are offered, once `logit_bias` is added.
Step = Callable[
    [np.ndarray, list[np.ndarray], np.ndarray], tuple[np.ndarray, np.ndarray, list[np.ndarray]]
]
_ALWAYS = 1e4


@dataclass(frozen=True)
class Beam:
    width: int = 5
    max_tokens: int = 24
    banned: tuple[int, ...] = (UNKNOWN,)
    margin: float = 7.0  # a continuation this many nats behind its picture's best is dropped
    allow_repeats: bool = False  # of a token, or of three in a row
    keep_unfinished: bool = False  # whether a caption that reaches `max_tokens` counts


class Hypothesis(NamedTuple):
    tokens: tuple[int, ...]
    log_probability: float

    @property
    def per_token(self) -> float:
        return self.log_probability / (len(self.tokens) + 1)


def beam_search(
    step: Step, state: list[np.ndarray], vocabulary: int, beam: Beam
) -> list[list[Hypothesis]]:
    """Up to `beam.width` captions for each row of `state`, likeliest per token first."""
    finished: list[list[Hypothesis]] = [[] for _ in state[0]]
    owners = np.arange(len(finished))  # each live row's picture, rising
    live: list[tuple[int, ...]] = [()] * len(finished)
    scores = np.zeros(len(finished), np.float32)
    logit_bias = np.zeros(vocabulary, np.float32)
    logit_bias[END], logit_bias[list(beam.banned)] = _ALWAYS, -_ALWAYS
    for length in range(beam.max_tokens + 1):
        said = np.array(live, np.int64)  # [rows, length]
        offers, gains, state = step(
            said[:, -1] if length else np.full(len(live), END), state, logit_bias
        )
        gains = np.where(logit_bias[offers] < 0, -np.inf, gains)
        _constrain(gains, offers == END, said, beam)
        best = np.full(len(finished), -np.inf, np.float32)
        np.maximum.at(best, owners, gains.max(1) + scores)
        floors = best[owners] - beam.margin - scores
        cells = np.nonzero(gains > floors[:, None])
        rows, words = cells[0], offers[cells]
        totals = scores[rows] + gains[cells]
        order = np.lexsort((words, -totals, owners[rows]))
        pictures = owners[rows[order]]
        order = order[np.arange(len(order)) - np.searchsorted(pictures, pictures) < 4 * beam.width]

        room = [beam.width - len(done) for done in finished]
        kept, longer = [], []
        for at, row, word in zip(
            *(a.tolist() for a in (order, rows[order], words[order])), strict=True
        ):
            picture, tokens = owners[row], (*live[row], word)
            if not room[picture] or (not beam.allow_repeats and _repeats(tokens)):
                continue
            room[picture] -= 1
            if word == END:
                finished[picture].append(Hypothesis(live[row], float(totals[at])))
            else:
                kept.append(at)
                longer.append(tokens)
        if not kept:
            break
        live, owners, scores = longer, owners[rows[kept]], totals[kept]
        state = [part[rows[kept]] for part in state]
    return [sorted(done, key=lambda hypothesis: -hypothesis.per_token) for done in finished]


def _constrain(gains: np.ndarray, ends: np.ndarray, said: np.ndarray, beam: Beam) -> None:
    if said.shape[1] == 0:
        gains[ends] = -np.inf
    if said.shape[1] == beam.max_tokens:  # only an ending is left, and the model must mean it
        meant = gains == gains.max(1, keepdims=True)
        gains[~ends] = -np.inf
        gains[ends & ~meant] = 0 if beam.keep_unfinished else -np.inf


def _repeats(tokens: tuple[int, ...]) -> bool:
    return repeats_ngram(tokens, 1, within=1) or repeats_ngram(tokens, 3)
