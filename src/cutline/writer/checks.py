"""What a writer makes of a sentence, whoever wrote it: how likely it is, and where it is false."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from cutline.writer.context import Context, Tokens

# Logits that are read from each token's state. The first says that the token's word is false. The
# others speak at a sentence's end: it is true; its subject is wrong; if true, it is particular.
CHECKS = "false", "true", "wrong", "particular"
CHECKS_BIAS = -2.5, 0.0, -3.0, 1.0  # before training


class Checked(NamedTuple):
    """A word is what lies between spaces."""

    words: list[str]
    logprobs: np.ndarray  # [words]
    false: np.ndarray  # [words]: the logit that a reader would mark the word as false
    ending: float  # the log-probability of the last token, as a rule the full stop
    verdicts: dict[str, float]  # the logit of each of `CHECKS` at that token
    per_token: float  # the mean log-probability


def checked(context: Context, texts: Sequence[str], after: str = "") -> list[Checked]:
    """Of a text that is more than twice as long as a draft, only the beginning is read."""
    table = context.table
    start, words = table.tokens(after), [table.by_word(text) for text in texts]
    whole = [start + tuple(chain(*each))[: 2 * table.most_tokens] for each in words]
    context.read(whole)

    def along(text: str, by_word: list[Tokens], tokens: Tokens) -> Checked:
        places = range(len(start), len(tokens))
        logprobs = [context.logprob(tokens[:at], tokens[at]) for at in places]
        checks = np.array([context[tokens[: at + 1]].checks for at in places])
        end = max(len(places) - 1, 1)
        starts = [at for at in accumulate(map(len, by_word), initial=0) if at < end]
        return Checked(
            text.split()[: len(starts)],
            np.add.reduceat(logprobs[:end], starts),
            np.maximum.reduceat(checks[:end, CHECKS.index("false")], starts),
            logprobs[-1],
            dict(zip(CHECKS, checks[-1].tolist(), strict=True)),
            sum(logprobs) / len(logprobs),
        )

    return list(map(along, texts, words, whole))
