"""A Llama decoder of any size, as a network that both captions and trains."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cutline.runtime.ops import ANY, WIDE, Ops, Span, Tensor

HEAD_WIDTH = 64
_ROPE_THETA, _NORM_EPS = 100_000, 1e-5
_MASKED = -1e9
_MINUS_ONE = np.array(-1, np.float32)


class Shape(NamedTuple):
    width: int
    layers: int
    kv_heads: int
    mlp_width: int
    span: Span  # of its normalised states, where the gains are in the matrices

    @property
    def group(self) -> int:
        """How many query heads share a key and a value."""
        return self.width // HEAD_WIDTH // self.kv_heads

    @property
    def qkv(self) -> tuple[int, int, int]:
        return self.width, self.kv_heads * HEAD_WIDTH, self.kv_heads * HEAD_WIDTH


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


def attention_bias(shape: Shape, visible: np.ndarray) -> np.ndarray:
    """bool [batch, tokens, keys] -> [batch, 1, tokens * group, keys], a row for each query."""
    return np.where(visible, np.float32(0), np.float32(_MASKED)).repeat(shape.group, 1)[:, None]


def decode(
    ops: Ops,
    shape: Shape,
    layers: Callable[[int], Layer],
    x: Tensor,
    turns: tuple[Tensor, Tensor],
    bias: Tensor,
    past: Sequence[Tensor] = (),
) -> tuple[Tensor, list[Tensor]]:
    """Embeddings [batch, tokens, width] -> normalised states, and each layer's keys and values.

    Keys and values, those in `past` too, are [batch, kv_heads, tokens, 64], in turn.
    """
    present = []
    for at in range(shape.layers):
        layer = layers(at)
        normal, span = _norm(ops, shape, x, layer.attention_gain)
        parts = ops.linears(normal, layer.qkv, shape.qkv, span)
        queries, keys, values = (
            ops.reshape(part, (0, 0, size // HEAD_WIDTH, HEAD_WIDTH))
            for part, size in zip(parts, shape.qkv, strict=True)
        )
        queries, keys = _turned(ops, queries, *turns), _turned(ops, keys, *turns)
        seen = [ops.transpose(new, (0, 2, 1, 3)) for new in (keys, values)]
        present += seen
        if past:
            seen = [ops.concat([past[2 * at + i], new], 2) for i, new in enumerate(seen)]
        mixed = _attended(ops, shape, queries, seen, bias)
        x = x + ops.linear(mixed, layer.out, span=WIDE)

        normal, span = _norm(ops, shape, x, layer.mlp_gain)
        gate, up = ops.linears(normal, layer.gate_up, (shape.mlp_width,) * 2, span)
        x = x + ops.linear(ops.silu(gate) * up, layer.down, span=WIDE)
    return ops.rms_norm(x, _NORM_EPS), present


def _norm(ops: Ops, shape: Shape, x: Tensor, gain: np.ndarray | None) -> tuple[Tensor, Span]:
    normal = ops.rms_norm(x, _NORM_EPS)
    return (normal, shape.span) if gain is None else (normal * ops.constant(gain), ANY)


def _turned(ops: Ops, heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """In the form that OpenVINO runs as one node."""
    half = HEAD_WIDTH // 2
    second = ops.slice(heads, 3, half, HEAD_WIDTH) * ops.constant(_MINUS_ONE)
    return heads * cos + ops.concat([second, ops.slice(heads, 3, 0, half)], 3) * sin


def _attended(ops: Ops, shape: Shape, queries: Tensor, seen: list[Tensor], bias: Tensor) -> Tensor:
    """A group's queries become further rows, so that no key is copied for them."""
    heads, together = shape.kv_heads, shape.group * HEAD_WIDTH
    grouped = ops.reshape(queries, (0, -1, heads, together))
    rows = ops.reshape(ops.transpose(grouped, (0, 2, 1, 3)), (0, heads, -1, HEAD_WIDTH))
    keys, values = seen
    mixed = ops.attention(rows, keys, values, bias)
    grouped = ops.reshape(mixed, (0, heads, -1, together))
    return ops.reshape(ops.transpose(grouped, (0, 2, 1, 3)), (0, -1, shape.width))
