"""What both writers learn from, and by which losses: reference captions, and graded drafts."""

import math
from collections.abc import Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from torch.nn import functional

from cutline.runtime.train import Network, batches_by_length
from cutline.text.stopwords import STOP_WORDS
from cutline.text.words import words
from cutline.writer.context import CHECKS, Tokens

_UTILITY = {"good": 1.0, "thin": 0.5, "slip": 0.0, "wrong": -0.5}
_ROWS = 4  # an example is padded to a multiple of so many tokens
_DRAFT_WEIGHT = 0.3  # of a good draft, beside a reference
_UNLIKELIHOOD_WEIGHT = _PREFERENCE_WEIGHT = 1.5
_PREFERENCE_BETA = 0.3


class Text(NamedTuple):
    """What follows the prompt. A grade is of the tokens from `start` on."""

    tokens: Tokens
    start: int = 0
    grade: str | None = None  # None for a reference caption
    false: Sequence[bool] = ()  # for each token, whether the reader marked its word as false
    weight: float = 1.0  # of a reference caption


def graded_text(
    sentence: str, by_word: Sequence[Tokens], grade: str, false: Sequence[str], after: Tokens = ()
) -> Text:
    """`by_word` is as a `TokenTable` gives it, and `false` has the words that a reader marked."""
    marked = set(words(" ".join(false)))
    marked = marked - STOP_WORDS or marked
    tokens, marks = list(after), [False] * len(after)
    for word, pieces in zip(sentence.split(), by_word, strict=True):
        tokens += pieces
        marks += [not marked.isdisjoint(words(word))] * len(pieces)
    return Text(tuple(tokens), len(after), grade, [*marks[:-1], False])


class HasTexts(Protocol):
    @property
    def texts(self) -> Sequence[Text]: ...


Example = TypeVar("Example", bound=HasTexts)


class Layout(NamedTuple):
    """An example is one row: its prompt, then its texts as a tree, as in `Context`."""

    tokens: np.ndarray  # [examples, length]
    positions: np.ndarray  # [examples, length]
    visible: np.ndarray  # bool [examples, length, length]
    nodes: np.ndarray  # the places of the trees' tokens in the flattened batch
    parents: np.ndarray  # for each node, the place whose state predicts it
    paths: np.ndarray  # [texts, tokens]: which nodes each text is
    counted: np.ndarray  # bool [texts, tokens]: from a text's `start` to its end


class Scored(NamedTuple):
    logprobs: torch.Tensor  # [texts, tokens]
    checks: torch.Tensor  # [texts, tokens, CHECKS]
    counted: torch.Tensor  # as in `Layout`


class WriterNetwork(Network[Sequence[Example]], Generic[Example]):
    def read(self, batch: Sequence[Example]) -> tuple[Layout, torch.Tensor, torch.Tensor]:
        """The batch's layout, and each node's log-probability and checks."""
        raise NotImplementedError

    def scored(self, batch: Sequence[Example]) -> Scored:
        laid, logprobs, checks = self.read(batch)
        paths = self.tensor(laid.paths)
        return Scored(logprobs[paths], checks[paths], self.tensor(laid.counted))

    def loss(self, batch: Sequence[Example]) -> tuple[torch.Tensor, int]:
        """References and good drafts are imitated. Grades add three more terms."""
        texts, scored = _texts(batch), self.scored(batch)
        imitation = [{None: t.weight, "good": _DRAFT_WEIGHT}.get(t.grade, 0) for t in texts]
        imitated = scored.counted * scored.logprobs.new_tensor(imitation)[:, None]
        loss = -(scored.logprobs * imitated).sum()
        if any(text.grade for text in texts):
            loss = loss + _UNLIKELIHOOD_WEIGHT * _unlikelihood_loss(texts, scored)
            loss = loss + _PREFERENCE_WEIGHT * _preference_loss(batch, scored)
            loss = loss + _check_loss(texts, scored)
        return loss / len(batch), len(batch)


def batches(
    examples: Sequence[Example], tokens: int, random: np.random.Generator
) -> list[Sequence[Example]]:
    """Of about so many tokens, prompts aside. Like goes with like, so that little is padding."""
    sizes = [-(-len(_tree(example.texts)) // _ROWS) * _ROWS for example in examples]
    return [[examples[at] for at in rows] for rows in batches_by_length(sizes, tokens, random)]


def lay_out(prompts: Sequence[Sequence[int]], batch: Sequence[HasTexts]) -> Layout:
    trees = [_tree(example.texts) for example in batch]
    longest = max(len(prompt) + len(tree) for prompt, tree in zip(prompts, trees, strict=True))
    length = longest + -longest % _ROWS
    tokens, positions = np.zeros((2, len(batch), length), np.int64)
    visible = np.tile(np.tri(length, dtype=bool), (len(batch), 1, 1))
    nodes: list[int] = []
    parents: list[int] = []
    ways = []
    for row, (example, prompt, tree) in enumerate(zip(batch, prompts, trees, strict=True)):
        first, end = len(prompt), len(prompt) + len(tree)
        numbers = {text: at for at, text in enumerate(tree)} | {(): -1}
        before = [first + numbers[text[:-1]] for text in tree]
        tokens[row, :end] = *prompt, *(text[-1] for text in tree)
        positions[row, :end] = *range(first), *(first + len(text) - 1 for text in tree)
        for slot, parent in enumerate(before if len(example.texts) > 1 else (), first):
            visible[row, slot, :slot] = visible[row, parent, :slot]
        ways += [
            [len(nodes) + numbers[said[: size + 1]] for size in range(len(said))]
            for said, *_ in example.texts
        ]
        nodes += range(row * length + first, row * length + end)
        parents += [row * length + parent for parent in before]
    paths = np.zeros((len(ways), max(map(len, ways))), np.int64)
    counted = np.zeros(paths.shape, bool)
    for at, (way, text) in enumerate(zip(ways, _texts(batch), strict=True)):
        paths[at, : len(way)], counted[at, text.start : len(way)] = way, True
    return Layout(tokens, positions, visible, np.array(nodes), np.array(parents), paths, counted)


def _texts(batch: Sequence[HasTexts]) -> list[Text]:
    return [text for example in batch for text in example.texts]


def _tree(texts: Sequence[Text]) -> list[Tokens]:
    """Every beginning of the texts, once, and each after its own beginnings."""
    starts = (t.tokens[:size] for t in texts for size in range(1, len(t.tokens) + 1))
    return list(dict.fromkeys(starts))


def _unlikelihood_loss(texts: Sequence[Text], scored: Scored) -> torch.Tensor:
    """Against the token at which each false phrase begins (Welleck et al. 2020)."""
    begins = np.zeros(scored.logprobs.shape, bool)
    for row, text in enumerate(texts):
        begins[row, : len(text.false)] = np.diff(np.array(text.false, int), prepend=0) > 0
    chances = scored.logprobs[scored.counted.new_tensor(begins)].exp()
    return -(1.02 - chances).log().sum()


def _preference_loss(batch: Sequence[HasTexts], scored: Scored) -> torch.Tensor:
    """CPO (Xu et al. 2024) on each pair of a picture's drafts, weighted by their gap.

    It has no reference model, so likelihood itself, which the search follows, comes to rank them.
    """
    totals = (scored.logprobs * scored.counted).sum(1)
    utilities = np.array([_UTILITY.get(t.grade or "", math.nan) for e in batch for t in e.texts])
    contests = np.array([(at, t.start) for at, e in enumerate(batch) for t in e.texts])
    rivals = (contests[:, None] == contests).all(-1)
    leads = totals.new_tensor(np.nan_to_num(utilities[:, None] - utilities).clip(0) * rivals)
    rewards = _PREFERENCE_BETA * totals
    losses = -functional.logsigmoid(rewards[:, None] - rewards)
    return (leads * losses).sum()


def _check_loss(texts: Sequence[Text], scored: Scored) -> torch.Tensor:
    """Which words are false, read at each token; and the grade, read at the last."""
    wanted = np.full(scored.checks.shape, math.nan, np.float32)
    for row, text in enumerate(texts):
        if text.grade:
            last, true = len(text.tokens) - 1, text.grade in ("good", "thin")
            if true or any(text.false):
                wanted[row, text.start : last + 1, CHECKS.index("false")] = text.false[text.start :]
            wanted[row, last, CHECKS.index("true")] = true
            wanted[row, last, CHECKS.index("wrong")] = text.grade == "wrong"
            if true and not text.start:
                wanted[row, last, CHECKS.index("particular")] = text.grade == "good"
    targets = scored.checks.new_tensor(wanted)
    known = ~targets.isnan()
    return functional.binary_cross_entropy_with_logits(
        scored.checks[known], targets[known], reduction="sum"
    )
