"""Beam search for a batch of pictures, over a model that keeps its state in rows."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from cutline.text.fluency import repeats_ngram
from cutline.text.vocabulary import END, UNKNOWN
from cutline.writer.search import Hypothesis

State = list[np.ndarray]
Step = Callable[[np.ndarray, State], tuple[np.ndarray, State]]  # last tokens -> [rows, words]
_MARGIN_NATS = 7.0  # a continuation this far behind its picture's best is dropped
_TRIED = 4  # continuations for each beam, as some will repeat themselves


class Beam(NamedTuple):
    width: int
    banned: tuple[int, ...] = ()
    allow_repeats: bool = True  # of a token, or of three in a row


def beam_search(step: Step, state: State, beam: Beam, max_tokens: int) -> list[Hypothesis]:
    """The likeliest caption for each row of `state`. One that reaches `max_tokens` stops there."""
    finished: list[list[Hypothesis]] = [[] for _ in state[0]]
    pictures, live = list(range(len(finished))), [Hypothesis((), 0.0)] * len(finished)
    while live:
        logprobs, state = step(np.array([(END, *h.tokens)[-1] for h in live]), state)
        logprobs[:, list(beam.banned)] = -np.inf
        if not live[0].tokens:
            logprobs[:, END] = -np.inf
        elif len(live[0].tokens) == max_tokens:  # an ending that is forced costs nothing
            endings = np.where(logprobs.argmax(1) == END, logprobs[:, END], 0)
            logprobs[:], logprobs[:, END] = -np.inf, endings
        kept: list[tuple[int, Hypothesis]] = []  # each with its parent's row
        for picture, rows in groupby(range(len(live)), pictures.__getitem__):
            room = beam.width - len(finished[picture])
            for row, longer in islice(_continuations(live, list(rows), logprobs, beam), room):
                if longer.tokens[-1] == END:
                    finished[picture].append(longer._replace(tokens=live[row].tokens))
                else:
                    kept.append((row, longer))
        parents, live = [row for row, _ in kept], [longer for _, longer in kept]
        pictures, state = [pictures[row] for row in parents], [part[parents] for part in state]
    nothing = Hypothesis((UNKNOWN,), -np.inf)
    return [max(found, key=lambda h: h.logprob, default=nothing) for found in finished]


def _continuations(
    live: Sequence[Hypothesis], rows: list[int], logprobs: np.ndarray, beam: Beam
) -> Iterator[tuple[int, Hypothesis]]:
    """Of one picture's rows, likeliest first."""
    totals = logprobs[rows] + np.array([[live[row].logprob] for row in rows], np.float32)
    close = np.flatnonzero(totals > totals.max() - _MARGIN_NATS)
    for cell in close[np.argsort(-totals.ravel()[close])[: _TRIED * beam.width]].tolist():
        place, word = divmod(cell, totals.shape[1])
        tokens = (*live[rows[place]].tokens, word)
        if beam.allow_repeats or not (repeats_ngram(tokens, 1, 1) or repeats_ngram(tokens, 3)):
            yield rows[place], Hypothesis(tokens, float(totals[place, word]))
