"""Draft sentences by beam search, for several pictures in step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutline.writer.context import Context, State, Tokens, read_together

_MOST_TOKENS = 24
_ENDING_NATS = 4.0  # a sentence may end wherever the full stop costs no more than this
_LIMITED_NATS = 12.0  # the same, under a length limit
_HOPELESS_NATS = 2.0  # a beam that is this far behind the best finished sentence is dropped
_REQUIRED_NATS = 7.0  # the logit bias of a required phrase that has not been said


class Hypothesis(NamedTuple):
    tokens: Tokens
    logprob: float


@dataclass(eq=False)
class BeamSearch:
    """Of one picture."""

    context: Context
    vocabulary: np.ndarray  # the token of each of the model's logits, in order
    full_stop: int
    width: int
    start: Tokens = ()
    required: Sequence[Tokens] = ()  # phrases
    banned: Sequence[Tokens] = ()
    fits: Callable[[Tokens], bool] | None = None  # whether a text is within a length limit

    def __post_init__(self) -> None:
        self.beams = [Hypothesis(self.start, 0.0)]
        self.finished: list[Hypothesis] = []

    def step(self) -> None:
        """Lengthen the beams, whose states must be known. Those that may end here also do."""
        for tokens, logprob in self.beams:
            ending = logprob_of(self.context[tokens], self.full_stop, self.vocabulary)
            if ending > -(_LIMITED_NATS if self.fits else _ENDING_NATS) and not self._unsaid(
                tokens
            ):
                self.finished.append(Hypothesis((*tokens, self.full_stop), logprob + ending))
        floor = max((h.logprob for h in self.finished), default=-np.inf) - _HOPELESS_NATS
        longer = _likeliest([h for beam in self.beams for h in self._extended(beam)])
        longer = [h for h in longer if self.fits is None or self.fits(h.tokens)]
        self.beams = [h for h in longer[: self.width] if h.logprob > floor]

    def _extended(self, beam: Hypothesis) -> list[Hypothesis]:
        state, said = self.context[beam.tokens], beam.tokens
        barred = {self.full_stop} | {
            last for *first, last in self.banned if list(said[len(said) - len(first) :]) == first
        }
        count = min(self.width + len(barred), len(self.vocabulary) - 1)
        steps: dict[Tokens, float] = {
            (token,): float(state.logprobs[at])
            for at in np.argpartition(-state.logprobs, count)[:count]
            if (token := int(self.vocabulary[at])) not in barred
        }
        for phrase in self._unsaid(said):
            steps[phrase] = logprob_of(state, phrase[0], self.vocabulary) + _REQUIRED_NATS
        return [Hypothesis(said + step, beam.logprob + p) for step, p in steps.items()]

    def _unsaid(self, tokens: Tokens) -> list[Tokens]:
        return [
            phrase
            for phrase in self.required
            if all(tokens[at : at + len(phrase)] != phrase for at in range(len(tokens)))
        ]


def search_together(searches: Sequence[BeamSearch]) -> list[list[Hypothesis]]:
    """For each, every sentence that a beam could have ended, likeliest first."""
    for _ in range(_MOST_TOKENS):
        read_together({search.context: [h.tokens for h in search.beams] for search in searches})
        for search in searches:
            search.step()
    return [_likeliest(search.finished) for search in searches]


def logprob_of(state: State, token: int, vocabulary: np.ndarray) -> float:
    """A token outside the vocabulary counts as the least likely one in it."""
    at = np.searchsorted(vocabulary, token)
    known = at < len(vocabulary) and vocabulary[at] == token
    return float(state.logprobs[at] if known else state.logprobs.min())


def _likeliest(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda h: -h.logprob)
