"""One picture's prompt, and everything that the language model has read after it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cutline.runtime import Compiled, Input, Network, Ops, Tensor
from cutline.writer import decoder
from cutline.writer.adapter import Adapter
from cutline.writer.decoder import HEAD_WIDTH, KV_HEADS, LAYERS, WIDTH, Layer
from cutline.writer.smolvlm import SmolVlm

Tokens = tuple[int, ...]
_CACHE_STEP = 32  # tokens; the cache grows in steps, as each new shape costs the runtime time
INPUTS = (
    Input((1, -1, WIDTH)),
    *[Input((1, -1, 1, HEAD_WIDTH))] * 2,
    Input((1, 1, -1, -1)),
    Input((1, -1), "int32"),
    *[Input((1, KV_HEADS, -1, HEAD_WIDTH))] * (2 * LAYERS),
)


def network(model: SmolVlm, adapter: Adapter, turn: np.ndarray) -> Network:
    """The adapted decoder over `INPUTS`, with its residual stream rotated by `turn`.

    As in `encoders/siglip_weights.py`, the function stays the same, and suits int8.
    """

    def layer(at: int) -> Layer:
        qkv, out, gate_up, down, attention_gain, mlp_gain = adapter.applied(model.layer(at), at)
        return Layer(
            qkv * attention_gain @ turn, turn.T @ out, gate_up * mlp_gain @ turn, turn.T @ down
        )

    lm_head = model.lm_head(adapter.vocabulary)
    lm_head = (lm_head - lm_head.mean(0)) @ turn  # softmax ignores what all rows share
    checks, checks_bias = (adapter.arrays[n].astype(np.float32) for n in ("checks", "checks_bias"))
    checks = turn.T @ checks.T

    def run(
        ops: Ops, x: Tensor, cos: Tensor, sin: Tensor, bias: Tensor, rows: Tensor, *past: Tensor
    ) -> list[Tensor]:
        turned = ops.matmul(x, ops.constant(turn))
        states, present = decoder.decode(ops, layer, turned, (cos, sin), bias, past)
        states = ops.take(states, rows)
        checked = ops.matmul(states, ops.constant(checks)) + ops.constant(checks_bias)
        return [ops.linear(states, lm_head), checked, ops.concat(present, 0)]

    return run


class State(NamedTuple):
    """What the model makes of the prompt and some tokens after it."""

    slots: tuple[int, ...]  # where the cache holds those tokens
    logprobs: np.ndarray  # of the next token: [vocabulary]
    checks: np.ndarray  # logits, in the order of `adapter.CHECKS`


class Context:
    """Texts form a tree after the prompt, so a beginning that several share is read once.

    The tree lies in one key-value cache, and a mask lets each token see only its own ancestors.
    """

    def __init__(self, model: Compiled, embeddings: np.ndarray, prompt: np.ndarray) -> None:
        self._model, self._embeddings, self._prompt_size = model, embeddings, len(prompt)
        self._cache = np.zeros((2 * LAYERS, 1, KV_HEADS, 1, HEAD_WIDTH), np.float32)
        self._used = 0
        size = len(prompt)
        visible = np.hstack([np.zeros((size, 1), bool), np.tri(size, dtype=bool)])
        logprobs, checks = self._run(prompt, np.arange(size), visible, [size - 1])
        self._states: dict[Tokens, State] = {(): State((), logprobs[0], checks[0])}

    def __getitem__(self, text: Tokens) -> State:
        return self._states[text]

    def read(self, texts: Iterable[Tokens]) -> None:
        """Make the state of each text and of all its beginnings known, in one pass."""
        starts = (text[:size] for text in texts for size in range(1, len(text) + 1))
        new: dict[Tokens, tuple[int, ...]] = {t: () for t in starts if t not in self._states}
        if not new:
            return
        room, used = self._cache.shape[3], self._used
        visible = np.zeros((len(new), room + len(new)), bool)
        visible[:, : self._prompt_size] = True
        for row, text in enumerate(new):
            before = new[text[:-1]] if text[:-1] in new else self[text[:-1]].slots
            new[text] = (*before, used + row)
            visible[row, [slot if slot < used else slot - used + room for slot in new[text]]] = True
        embedded = self._embeddings[[text[-1] for text in new]].astype(np.float32)
        positions = np.array([self._prompt_size + len(text) - 1 for text in new])
        found = self._run(embedded, positions, visible, range(len(new)))
        self._states.update(zip(new, map(State, new.values(), *found), strict=True))

    def _run(
        self, x: np.ndarray, positions: np.ndarray, visible: np.ndarray, rows: Iterable[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        logits, checks, present = self._model(
            x[None],
            *decoder.rope(positions[None]),
            decoder.attention_bias(visible[None]),
            np.array([list(rows)], np.int32),
            *self._cache,
        )
        start, self._used = self._used, self._used + len(x)
        if (lacking := self._used - self._cache.shape[3]) > 0:
            more = -(-lacking // _CACHE_STEP) * _CACHE_STEP
            self._cache = np.pad(self._cache, [(0, 0)] * 3 + [(0, more), (0, 0)])
        self._cache[:, 0, :, start : self._used] = present
        logits = logits[0] - logits[0].max(1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(1, keepdims=True)), checks[0]
