"""Draft sentences: a beam search for the likeliest, and samples for variety, in the same passes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutline.writer.context import Context, Tokens

_MOST_TOKENS = 24
_TEMPERATURE = 0.8
_SAMPLED_NATS = 2.5  # a token is sampled only if it is within this of the likeliest
_ENDING_NATS = 4.0  # a sentence may end wherever the full stop costs no more than this
_HOPELESS_NATS = 2.0  # a beam that is this far behind the best finished sentence is dropped
_REQUIRED_NATS = 7.0  # the logit bias of a required phrase that has not been said


class Hypothesis(NamedTuple):
    tokens: Tokens
    logprob: float


@dataclass(frozen=True, eq=False)
class Search:
    vocabulary: np.ndarray  # the token of each of the model's logits, in order
    full_stop: int
    logit_bias: np.ndarray  # -inf for what must not be written
    beams: int
    samples: int
    required: Sequence[Tokens] = ()

    def sentences(self, context: Context, start: Tokens = ()) -> list[Hypothesis]:
        """Each sentence that was met after `start`, likeliest first. It includes `start`.

        The noise is seeded anew, so the result depends on nothing but the context.
        """
        noise = np.random.default_rng(0)
        beams = [Hypothesis(start, 0.0)]
        samples, finished = beams * self.samples, dict[Tokens, float]()
        for _ in range(_MOST_TOKENS):
            context.read(h.tokens for h in (*beams, *samples))
            for tokens, logprob in (*beams, *samples):
                ending = self.logprob(context, tokens, self.full_stop)
                if ending > -_ENDING_NATS and not self._unsaid(tokens):
                    finished[*tokens, self.full_stop] = logprob + ending
            floor = max(finished.values(), default=-np.inf) - _HOPELESS_NATS
            longer = [h for beam in beams for h in self._extended(context, beam)]
            beams = [h for h in _likeliest(longer)[: self.beams] if h.logprob > floor]
            samples = [h for s in samples if (h := self._sampled(context, s, noise))]
            if not (beams or samples):
                break
        return _likeliest([Hypothesis(*each) for each in finished.items()])

    def logprob(self, context: Context, before: Tokens, token: int) -> float:
        """A token outside the vocabulary counts as the least likely one in it."""
        logprobs, at = context[before].logprobs, np.searchsorted(self.vocabulary, token)
        known = at < len(logprobs) and self.vocabulary[at] == token
        return float(logprobs[at] if known else logprobs.min())

    def _extended(self, context: Context, beam: Hypothesis) -> list[Hypothesis]:
        logprobs = context[beam.tokens].logprobs + self.logit_bias
        best = np.argpartition(-logprobs, self.beams)[: self.beams + 1]
        steps = {(int(self.vocabulary[at]),): float(logprobs[at]) for at in best}
        for phrase in self._unsaid(beam.tokens):
            steps[phrase] = self.logprob(context, beam.tokens, phrase[0]) + _REQUIRED_NATS
        steps.pop((self.full_stop,), None)
        return [Hypothesis(beam.tokens + step, beam.logprob + p) for step, p in steps.items()]

    def _sampled(
        self, context: Context, sample: Hypothesis, noise: np.random.Generator
    ) -> Hypothesis | None:
        logprobs = context[sample.tokens].logprobs + self.logit_bias
        likely = np.flatnonzero(logprobs > logprobs.max() - _SAMPLED_NATS)
        at = likely[np.argmax(logprobs[likely] / _TEMPERATURE + noise.gumbel(size=len(likely)))]
        if (token := int(self.vocabulary[at])) == self.full_stop:
            return None
        return Hypothesis((*sample.tokens, token), sample.logprob + float(logprobs[at]))

    def _unsaid(self, tokens: Tokens) -> list[Tokens]:
        return [
            phrase
            for phrase in self.required
            if all(tokens[at : at + len(phrase)] != phrase for at in range(len(tokens)))
        ]


def _likeliest(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda h: -h.logprob)
