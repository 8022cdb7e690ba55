"""Draft sentences by beam search, for several pictures in step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cutline.writer.context import Context, Tokens, read_together

_ENDING_NATS = 4.0  # a sentence may end wherever its ending costs no more than this
_LIMITED_NATS = 12.0  # the same, under a length limit
_HOPELESS_NATS = 2.0  # a beam that is this far behind the best finished sentence is dropped
_REQUIRED_NATS = 7.0  # the logit bias of a required phrase that has not been said


class Hypothesis(NamedTuple):
    tokens: Tokens
    logprob: float


class BeamSearch:
    """For a picture's first sentence, or for the one `after` a text.

    Each token earns `length_nats`, without which the shortest sentences would end the search.
    """

    def __init__(
        self,
        context: Context,
        width: int,
        after: str = "",
        require: Sequence[str] = (),
        ban: Sequence[str] = (),
        max_words: int | None = None,
        length_nats: float = 0.0,
    ) -> None:
        table = context.table
        forms = [form for w in ban if w for form in (w.lower(), w.capitalize(), f"{w}s")]
        self.context, self._width, self._length_nats = context, width, length_nats
        self._start, self._max_words = table.tokens(after), None if after else max_words
        self._required = [table.tokens(phrase) for phrase in require if phrase]
        self._banned = [*((t,) for t in (table.stop, *table.barred)), *map(table.tokens, forms)]
        self._steps_left = table.most_tokens
        self.beams = [Hypothesis(self._start, 0.0)]
        self.finished: list[Hypothesis] = []

    def step(self) -> None:
        """Lengthen the beams, whose states must be known. Those that may end here also do."""
        stop = self.context.table.stop
        least = -(_LIMITED_NATS if self._max_words else _ENDING_NATS)
        for tokens, logprob in self.beams:
            if (ending := self.context.logprob(tokens, stop)) > least and not self._unsaid(tokens):
                self.finished.append(Hypothesis((*tokens, stop), logprob + ending))
        floor = max((h.logprob for h in self.finished), default=-np.inf) - _HOPELESS_NATS
        longer = _likeliest([h for beam in self.beams for h in self._extended(beam)])
        longer = [h for h in longer if h.logprob > floor and self._fits(h.tokens)]
        self._steps_left -= 1
        self.beams = longer[: self._width] if self._steps_left else []

    def drafts(self) -> dict[str, float]:
        """Every sentence that a beam could have ended, the best first, and its log-probability."""
        text, start = self.context.table.text, len(self._start)
        return {
            text(tokens[start:]): score - self._length_nats * (len(tokens) - start - 1)
            for tokens, score in _likeliest(self.finished)
        }

    def _extended(self, beam: Hypothesis) -> list[Hypothesis]:
        said, vocabulary = beam.tokens, self.context.table.vocabulary
        logprobs = self.context[said].logprobs
        barred = {
            last for *first, last in self._banned if list(said[len(said) - len(first) :]) == first
        }
        count = min(self._width + len(barred), len(vocabulary))
        best = np.argpartition(logprobs, -count)[-count:]
        steps: dict[Tokens, float] = {
            (token,): logprob
            for token, logprob in zip(
                vocabulary[best].tolist(), logprobs[best].tolist(), strict=True
            )
            if token not in barred
        }
        for phrase in self._unsaid(said):
            steps[phrase] = self.context.logprob(said, phrase[0]) + _REQUIRED_NATS
        so_far = beam.logprob + self._length_nats
        return [Hypothesis(said + step, so_far + logprob) for step, logprob in steps.items()]

    def _fits(self, tokens: Tokens) -> bool:
        limit = self._max_words
        return not limit or len(self.context.table.text(tokens).split()) <= limit

    def _unsaid(self, tokens: Tokens) -> list[Tokens]:
        return [
            phrase
            for phrase in self._required
            if all(tokens[at : at + len(phrase)] != phrase for at in range(len(tokens)))
        ]


def search_together(searches: Sequence[BeamSearch]) -> list[dict[str, float]]:
    """Run the searches to their ends, and give the drafts of each."""
    while live := [search for search in searches if search.beams]:
        read_together({search.context: [h.tokens for h in search.beams] for search in live})
        for search in live:
            search.step()
    return [search.drafts() for search in searches]


def _likeliest(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda h: -h.logprob)
