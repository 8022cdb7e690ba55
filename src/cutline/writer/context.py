"""One picture's prompt, and everything that the language model has read after it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import log_softmax

from cutline.runtime import Compiled, Input, Network, Ops, Tensor
from cutline.writer import decoder
from cutline.writer.decoder import HEAD_WIDTH, Layer, Shape

Tokens = tuple[int, ...]
_MORE_ROOM = 64  # tokens in a cache; each new shape costs the runtime time
# A pass is padded to a multiple of so many tokens. Then pictures' passes are alike and can be
# joined, and the runtime, which keeps megabytes for each shape, meets few.
_ROWS = 4


def inputs(shape: Shape) -> tuple[Input, ...]:
    """Embeddings, their rotations, the mask, the rows whose states are wanted, and the cache."""
    return (
        Input((-1, -1, shape.width)),
        *[Input((-1, -1, 1, HEAD_WIDTH))] * 2,
        Input((-1, 1, -1, -1)),
        Input((-1, -1), "int32"),
        *[Input((-1, shape.kv_heads, -1, HEAD_WIDTH))] * (2 * shape.layers),
    )


def network(
    shape: Shape,
    layers: Callable[[int], Layer],
    heads: Callable[[Ops, Tensor], tuple[Tensor, Tensor]],
    turn: np.ndarray | None = None,
) -> Network:
    """A decoder over `inputs`. `heads` make the token table's outputs and the checks of a state.

    The embeddings are first rotated by `turn`, for layers that were rotated likewise.
    """

    def run(
        ops: Ops, x: Tensor, cos: Tensor, sin: Tensor, bias: Tensor, rows: Tensor, *past: Tensor
    ) -> list[Tensor]:
        x = x if turn is None else ops.matmul(x, ops.constant(turn))
        states, present = decoder.decode(ops, shape, layers, x, (cos, sin), bias, past)
        return [*heads(ops, ops.take(states, rows)), ops.concat(present, 1)]

    return run


class LanguageModel(NamedTuple):
    run: Compiled  # a `network`
    shape: Shape
    room: int  # tokens in a cache at first: enough for most pictures


class TokenTable(Protocol):
    """How a writer spells, reads and predicts tokens. It may depend on the picture."""

    @property
    def vocabulary(self) -> np.ndarray:
        """The tokens that may be written, rising."""

    @property
    def stop(self) -> int:
        """The token that ends a draft."""

    @property
    def barred(self) -> Tokens:
        """Those of the vocabulary that are no text."""

    @property
    def most_tokens(self) -> int:
        """In a draft."""

    def tokens(self, text: str) -> Tokens: ...

    def by_word(self, sentence: str) -> list[Tokens]:
        """The tokens of each word between spaces. The very last is the sentence's ending."""

    def text(self, tokens: Tokens) -> str: ...

    def embedded(self, tokens: np.ndarray) -> np.ndarray: ...

    def logits(self, texts: Sequence[Tokens], outputs: np.ndarray) -> np.ndarray:
        """[texts, vocabulary], from what the network made of each text."""


class State(NamedTuple):
    """What the model makes of the prompt and some tokens after it."""

    slots: tuple[int, ...]  # where the cache holds those tokens
    logprobs: np.ndarray  # of the next token: [vocabulary]
    checks: np.ndarray  # logits, in the order of `checks.CHECKS`


class _Pass(NamedTuple):
    """What one picture asks of the model."""

    context: "Context"
    texts: dict[Tokens, tuple[int, ...]]  # those whose states are wanted, and their slots
    x: np.ndarray  # [tokens, width]
    positions: np.ndarray  # [tokens]
    visible: np.ndarray  # bool [tokens, the cache's room + tokens]
    rows: np.ndarray  # the tokens whose states are wanted
    kept: int  # how many of the tokens are no padding


class Context:
    """Texts form a tree after the prompt, so a beginning that several share is read once.

    The tree lies in one key-value cache, and a mask lets each token see only its own ancestors.
    """

    def __init__(self, model: LanguageModel, table: TokenTable, prompt_size: int) -> None:
        self.model, self.table, self._prompt_size = model, table, prompt_size
        self.cache, self._used = self._empty_cache(1), 0
        self._states: dict[Tokens, State] = {}

    def __getitem__(self, text: Tokens) -> State:
        return self._states[text]

    def logprob(self, text: Tokens, token: int) -> float:
        """Of a token after a known text. One outside the vocabulary counts as the least likely."""
        vocabulary, logprobs = self.table.vocabulary, self[text].logprobs
        at = vocabulary.searchsorted(token)
        known = at < len(vocabulary) and vocabulary[at] == token
        return float(logprobs[at] if known else logprobs.min())

    def read(self, texts: Iterable[Tokens]) -> None:
        """Make the state of each text and of all its beginnings known, in one pass."""
        read_together({self: texts})

    def pass_for(self, texts: Iterable[Tokens]) -> _Pass:
        new: dict[Tokens, tuple[int, ...]] = {}
        for text in texts:
            known = next(size for size in range(len(text), -1, -1) if text[:size] in self._states)
            new |= {text[: size + 1]: () for size in range(known, len(text))}
        room, used, size = self.cache.shape[2], self._used, len(new) + -len(new) % _ROWS
        tokens, positions = np.zeros((2, size), int)
        visible = np.zeros((size, room + size), bool)
        visible[:, : self._prompt_size] = True
        for row, text in enumerate(new):
            before = new[text[:-1]] if text[:-1] in new else self[text[:-1]].slots
            new[text] = (*before, used + row)
            visible[row, [slot if slot < used else slot - used + room for slot in new[text]]] = True
            tokens[row], positions[row] = text[-1], self._prompt_size + len(text) - 1
        x = self.table.embedded(tokens)
        return _Pass(self, new, x, positions, visible, np.arange(size), len(new))

    def keep(
        self, done: _Pass, outputs: np.ndarray, checks: np.ndarray, present: np.ndarray
    ) -> None:
        start, self._used = self._used, self._used + done.kept
        if self._used > self.cache.shape[2]:
            first = self.model.room
            room = first + max(-(-(self._used - first) // _MORE_ROOM), 0) * _MORE_ROOM
            before, self.cache = self.cache, self._empty_cache(room)
            self.cache[:, :, :start] = before[:, :, :start]
        present = present.reshape(*self.cache.shape[:2], -1, HEAD_WIDTH)
        self.cache[:, :, start : self._used] = present[:, :, : done.kept]
        logits = self.table.logits(list(done.texts), outputs[: len(done.texts)])
        states = map(State, done.texts.values(), log_softmax(logits, 1), checks)
        self._states.update(zip(done.texts, states, strict=True))

    def _empty_cache(self, room: int) -> np.ndarray:
        shape = self.model.shape
        return np.zeros((2 * shape.layers, shape.kv_heads, room, HEAD_WIDTH), np.float32)


def prompted(
    model: LanguageModel, tables: Sequence[TokenTable], prompts: Sequence[np.ndarray]
) -> list[Context]:
    """A context for each of some embedded prompts of one size: [tokens, width]."""
    size = len(prompts[0])
    rows = np.arange(size + -size % _ROWS)
    visible = np.hstack([np.zeros((len(rows), 1), bool), np.tri(len(rows), dtype=bool)])
    contexts = [Context(model, table, size) for table in tables]
    padded = np.pad(prompts, ((0, 0), (0, -size % _ROWS), (0, 0)))
    last = np.array([size - 1])
    _run(
        [
            _Pass(c, {(): ()}, x, rows, visible, last, size)
            for c, x in zip(contexts, padded, strict=True)
        ]
    )
    return contexts


def read_together(wanted: Mapping[Context, Iterable[Tokens]]) -> None:
    """`read` for several pictures. Reading the weights is most of a short pass, so they share it.

    Only passes of one shape are joined, so each picture's numbers are what they would be alone.
    """
    alike = defaultdict(list)
    for context, texts in wanted.items():
        if (asked := context.pass_for(texts)).kept:
            alike[asked.visible.shape].append(asked)
    for passes in alike.values():
        _run(passes)


def _run(passes: Sequence[_Pass]) -> None:
    contexts, _, x, positions, visible, rows, _ = zip(*passes, strict=True)
    model = contexts[0].model
    outputs = model.run(
        np.stack(x),
        *decoder.rope(np.stack(positions)),
        decoder.attention_bias(model.shape, np.stack(visible)),
        np.array(rows, np.int32),
        *_side_by_side(contexts),
    )
    for done, *found in zip(passes, *outputs, strict=True):
        done.context.keep(done, *found)


def _side_by_side(contexts: Sequence[Context]) -> np.ndarray:
    """Their caches as one array, [2 * layers, contexts, ...], of which each then holds a view.

    So they are copied only when the company changes.
    """
    caches = [context.cache for context in contexts]
    if len(caches) == 1:
        return caches[0][:, None]
    whole = caches[0].base
    places = [] if whole is None else [view.ctypes.data for view in whole.swapaxes(0, 1)]
    if whole is None or places != [cache.ctypes.data for cache in caches]:
        whole = np.stack(caches, 1)
        for at, context in enumerate(contexts):
            context.cache = whole[:, at]
    return whole
