"""SmolVLM's language model, a Llama decoder, as a network that both captions and trains."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cutline.runtime import ANY, WIDE, Ops, Span, Tensor

WIDTH, LAYERS, HEAD_WIDTH, MLP_WIDTH = 960, 32, 64, 2560
HEADS, KV_HEADS = 15, 5
GROUP = HEADS // KV_HEADS  # query heads that share a key and a value
_QKV = WIDTH, KV_HEADS * HEAD_WIDTH, KV_HEADS * HEAD_WIDTH
_ROPE_THETA, _NORM_EPS = 100_000, 1e-5
_ROTATED_SPAN = -4.5, 4.5
_MASKED = -1e9
_MINUS_ONE = np.array(-1, np.float32)


class Layer(NamedTuple):
    """Matrices are [out, in]. Where the stream is rotated, the gains are in those that read it."""

    qkv: np.ndarray
    out: np.ndarray
    gate_up: np.ndarray
    down: np.ndarray
    attention_gain: np.ndarray | None = None
    mlp_gain: np.ndarray | None = None


MATRICES = Layer._fields[:4]


def rope(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[batch, tokens] -> cosines and sines [batch, tokens, 1, 64] (Su et al. 2021)."""
    speeds = _ROPE_THETA ** (-np.arange(0, HEAD_WIDTH, 2) / HEAD_WIDTH)
    angles = positions[:, :, None, None] * speeds
    cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
    return np.concatenate([cos, cos], -1), np.concatenate([sin, sin], -1)


def attention_bias(visible: np.ndarray) -> np.ndarray:
    """bool [batch, tokens, keys] -> [batch, 1, tokens * GROUP, keys], a row for each query."""
    return np.where(visible, np.float32(0), np.float32(_MASKED)).repeat(GROUP, 1)[:, None]


def decode(
    ops: Ops,
    layers: Callable[[int], Layer],
    x: Tensor,
    turns: tuple[Tensor, Tensor],
    bias: Tensor,
    past: Sequence[Tensor] = (),
) -> tuple[Tensor, list[Tensor]]:
    """Embeddings [batch, tokens, 960] -> normalised states, and each layer's keys and values.

    Keys and values, those in `past` too, are [batch, KV_HEADS, tokens, 64], in turn.
    """
    present = []
    for at in range(LAYERS):
        layer = layers(at)
        normal, span = _norm(ops, x, layer.attention_gain)
        queries, keys, values = (
            ops.reshape(part, (0, 0, size // HEAD_WIDTH, HEAD_WIDTH))
            for part, size in zip(ops.linears(normal, layer.qkv, _QKV, span), _QKV, strict=True)
        )
        queries, keys = _turned(ops, queries, *turns), _turned(ops, keys, *turns)
        seen = [ops.transpose(new, (0, 2, 1, 3)) for new in (keys, values)]
        present += seen
        if past:
            seen = [ops.concat([past[2 * at + i], new], 2) for i, new in enumerate(seen)]
        mixed = _attended(ops, queries, seen, bias)
        x = x + ops.linear(mixed, layer.out, span=WIDE)

        normal, span = _norm(ops, x, layer.mlp_gain)
        gate, up = ops.linears(normal, layer.gate_up, (MLP_WIDTH, MLP_WIDTH), span)
        x = x + ops.linear(ops.silu(gate) * up, layer.down, span=WIDE)
    return ops.rms_norm(x, _NORM_EPS), present


def _norm(ops: Ops, x: Tensor, gain: np.ndarray | None) -> tuple[Tensor, Span]:
    normal = ops.rms_norm(x, _NORM_EPS)
    return (normal, _ROTATED_SPAN) if gain is None else (normal * ops.constant(gain), ANY)


def _turned(ops: Ops, heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """In the form that OpenVINO runs as one node."""
    half = HEAD_WIDTH // 2
    second = ops.slice(heads, 3, half, HEAD_WIDTH) * ops.constant(_MINUS_ONE)
    return heads * cos + ops.concat([second, ops.slice(heads, 3, 0, half)], 3) * sin


def _attended(ops: Ops, queries: Tensor, seen: list[Tensor], bias: Tensor) -> Tensor:
    """A group's queries become further rows, so that no key is copied for them."""
    grouped = ops.reshape(queries, (0, -1, KV_HEADS, GROUP * HEAD_WIDTH))
    rows = ops.reshape(ops.transpose(grouped, (0, 2, 1, 3)), (0, KV_HEADS, -1, HEAD_WIDTH))
    keys, values = seen
    mixed = ops.attention(rows, keys, values, bias)
    grouped = ops.reshape(mixed, (0, KV_HEADS, -1, GROUP * HEAD_WIDTH))
    return ops.reshape(ops.transpose(grouped, (0, 2, 1, 3)), (0, -1, WIDTH))
