"""One picture's prompt, and everything that the language model has read after it."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from cutline.encoders.tensors import StoredTensor
from cutline.runtime import Compiled, Input, Network, Ops, Tensor
from cutline.writer import decoder
from cutline.writer.adapter import Adapter
from cutline.writer.decoder import HEAD_WIDTH, KV_HEADS, LAYERS, WIDTH, Layer
from cutline.writer.smolvlm import SmolVlm

Tokens = tuple[int, ...]
_FIRST_ROOM, _MORE_ROOM = 176, 64  # tokens in a cache; each new shape costs the runtime time
# A pass is padded to a multiple of so many tokens. Then pictures' passes are alike and can be
# joined, and the runtime, which keeps megabytes for each shape, meets few.
_ROWS = 4
INPUTS = (
    Input((-1, -1, WIDTH)),
    *[Input((-1, -1, 1, HEAD_WIDTH))] * 2,
    Input((-1, 1, -1, -1)),
    Input((-1, -1), "int32"),
    *[Input((-1, KV_HEADS, -1, HEAD_WIDTH))] * (2 * LAYERS),
)


def network(model: SmolVlm, adapter: Adapter, turn: np.ndarray, eager: bool) -> Network:
    """The adapted decoder over `INPUTS`, with its residual stream rotated by `turn`.

    As in `encoders/siglip_weights.py`, the function stays the same, and suits int8. An `eager`
    backend runs this on every call, so the layers are kept; a traced one holds one at a time.
    """

    def layer(at: int) -> Layer:
        qkv, out, gate_up, down, attention_gain, mlp_gain = adapter.applied(model.layer(at), at)
        return Layer(
            qkv * attention_gain @ turn, turn.T @ out, gate_up * mlp_gain @ turn, turn.T @ down
        )

    layers: Callable[[int], Layer] = functools.cache(layer) if eager else layer
    lm_head = model.lm_head(adapter.vocabulary)
    lm_head = (lm_head - lm_head.mean(0)) @ turn  # softmax ignores what all rows share
    checks, checks_bias = (adapter.arrays[n].astype(np.float32) for n in ("checks", "checks_bias"))
    checks = turn.T @ checks.T

    def run(
        ops: Ops, x: Tensor, cos: Tensor, sin: Tensor, bias: Tensor, rows: Tensor, *past: Tensor
    ) -> list[Tensor]:
        turned = ops.matmul(x, ops.constant(turn))
        states, present = decoder.decode(ops, layers, turned, (cos, sin), bias, past)
        states = ops.take(states, rows)
        checked = ops.matmul(states, ops.constant(checks)) + ops.constant(checks_bias)
        return [ops.linear(states, lm_head), checked, ops.concat(present, 1)]

    return run


class State(NamedTuple):
    """What the model makes of the prompt and some tokens after it."""

    slots: tuple[int, ...]  # where the cache holds those tokens
    logprobs: np.ndarray  # of the next token: [vocabulary]
    checks: np.ndarray  # logits, in the order of `adapter.CHECKS`


class _Pass(NamedTuple):
    """What one picture asks of the model."""

    context: "Context"
    texts: dict[Tokens, tuple[int, ...]]  # those whose states are wanted, and their slots
    x: np.ndarray  # [tokens, 960]
    positions: np.ndarray  # [tokens]
    visible: np.ndarray  # bool [tokens, the cache's room + tokens]
    rows: np.ndarray  # the tokens whose states are wanted
    kept: int  # how many of the tokens are no padding


class Context:
    """Texts form a tree after the prompt, so a beginning that several share is read once.

    The tree lies in one key-value cache, and a mask lets each token see only its own ancestors.
    """

    def __init__(self, model: Compiled, embeddings: StoredTensor, prompt: np.ndarray) -> None:
        self.model, self._embeddings, self._prompt_size = model, embeddings, (size := len(prompt))
        self.cache = np.zeros((2 * LAYERS, KV_HEADS, 1, HEAD_WIDTH), np.float32)
        self._used = 0
        self._states: dict[Tokens, State] = {}
        x = np.pad(prompt, ((0, -size % _ROWS), (0, 0)))
        visible = np.hstack([np.zeros((len(x), 1), bool), np.tri(len(x), dtype=bool)])
        _run([_Pass(self, {(): ()}, x, np.arange(len(x)), visible, np.array([size - 1]), size)])

    def __getitem__(self, text: Tokens) -> State:
        return self._states[text]

    def read(self, texts: Iterable[Tokens]) -> None:
        """Make the state of each text and of all its beginnings known, in one pass."""
        read_together({self: texts})

    def pass_for(self, texts: Iterable[Tokens]) -> _Pass:
        starts = (text[:size] for text in texts for size in range(1, len(text) + 1))
        new: dict[Tokens, tuple[int, ...]] = {t: () for t in starts if t not in self._states}
        room, used, size = self.cache.shape[2], self._used, len(new) + -len(new) % _ROWS
        tokens, positions = np.zeros((2, size), int)
        visible = np.zeros((size, room + size), bool)
        visible[:, : self._prompt_size] = True
        for row, text in enumerate(new):
            before = new[text[:-1]] if text[:-1] in new else self[text[:-1]].slots
            new[text] = (*before, used + row)
            visible[row, [slot if slot < used else slot - used + room for slot in new[text]]] = True
            tokens[row], positions[row] = text[-1], self._prompt_size + len(text) - 1
        x = self._embeddings[tokens].astype(np.float32)
        return _Pass(self, new, x, positions, visible, np.arange(size), len(new))

    def keep(
        self, done: _Pass, logits: np.ndarray, checks: np.ndarray, present: np.ndarray
    ) -> None:
        start, self._used = self._used, self._used + done.kept
        if self._used > self.cache.shape[2]:
            room = _FIRST_ROOM + max(-(-(self._used - _FIRST_ROOM) // _MORE_ROOM), 0) * _MORE_ROOM
            before, self.cache = (
                self.cache,
                np.zeros((2 * LAYERS, KV_HEADS, room, HEAD_WIDTH), np.float32),
            )
            self.cache[:, :, :start] = before[:, :, :start]
        present = present.reshape(2 * LAYERS, KV_HEADS, -1, HEAD_WIDTH)
        self.cache[:, :, start : self._used] = present[:, :, : done.kept]
        states = map(State, done.texts.values(), log_softmax(logits, 1), checks)
        self._states.update(zip(done.texts, states, strict=True))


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
    outputs = contexts[0].model(
        np.stack(x),
        *decoder.rope(np.stack(positions)),
        decoder.attention_bias(np.stack(visible)),
        np.array(rows, np.int32),
        *_side_by_side(contexts),
    )
    for done, *found in zip(passes, *outputs, strict=True):
        done.context.keep(done, *found)


def _side_by_side(contexts: Sequence[Context]) -> np.ndarray:
    """Their caches as one array, [2 * LAYERS, contexts, ...], of which each then holds a view.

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
