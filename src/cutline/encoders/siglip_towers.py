"""SigLIP's image and text towers (Zhai et al. 2023), as networks over the published weights."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cutline.encoders.merging import Tokens, merged
from cutline.runtime.ops import ANY, WIDE, Network, Ops, Span, Tensor

WIDTH, HEADS, LAYERS = 768, 12, 12
SIDE_PX, PATCH_PX, TEXT_TOKENS = 224, 16, 64
# How many tokens are left after a layer's attention: of a picture's 196, and of a short text's 64.
KEPT_PATCHES = {3: 188, 4: 172, 5: 164, 9: 128, 10: 104}
KEPT_TEXT, SHORT_TEXT_TOKENS = {1: 40}, 24
FIRST_ROTATED = 1  # the layer before reads faint numbers with huge gains, which rotating would blur
MLP_PARTS = 2  # each part's activations get an int8 scale of their own
_ROTATED_SPAN, _GELU_SPAN = (-4.5, 4.5), (-0.17, np.inf)
_PIXEL_GAIN, _PIXEL_OFFSET = np.array([[2 / 255], [-1]], np.float32)
Weights = Mapping[str, np.ndarray]


class _Spanned(NamedTuple):
    values: Tensor
    span: Span = ANY


class _Layers:
    """The pieces that both towers are made of, by the names of their weights."""

    reads_first_only = False  # whether the last layer's other tokens go unread

    def __init__(self, ops: Ops, weights: Weights) -> None:
        self.ops, self.weights = ops, weights

    def linear(self, x: Tensor, name: str) -> Tensor:
        return self.read(_Spanned(x), name)

    def read(self, x: _Spanned, name: str) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        return self.ops.linear(x.values, weight, bias, x.span)

    def norm(self, x: Tensor, name: str) -> _Spanned:
        """Where the stream is rotated, the gain and offset are in the layers that read it."""
        x = self.ops.standardise(x, 1e-6)
        if f"{name}.weight" not in self.weights:
            return _Spanned(x, _ROTATED_SPAN)
        gain, offset = (self.ops.constant(self.weights[f"{name}.{k}"]) for k in ("weight", "bias"))
        return _Spanned(x * gain + offset)

    def mlp(self, x: Tensor, norm: str, name: str) -> Tensor:
        normal = self.norm(x, norm)
        for part in range(MLP_PARTS):
            hidden = self.ops.gelu(self.read(normal, f"{name}.fc1.{part}"))
            x = x + self.read(_Spanned(hidden, _GELU_SPAN), f"{name}.fc2.{part}")
        return x

    def attend(self, queries: Tensor, asking: int, x: _Spanned, of: Tokens, name: str) -> Tensor:
        """`queries` [batch, asking, width] read `x`, the normal form of some tokens."""
        ops = self.ops

        def heads(x: Tensor, count: int) -> Tensor:
            return ops.transpose(ops.reshape(x, (-1, count, HEADS, WIDTH // HEADS)), (0, 2, 1, 3))

        keys, values = (heads(self.read(x, f"{name}.{role}_proj"), of.length) for role in "kv")
        bias = None if of.sizes is None else ops.reshape(ops.log(of.sizes), (-1, 1, 1, of.length))
        mixed = ops.attention(heads(queries, asking), keys, values, bias)
        joined = ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, asking, WIDTH))
        return self.read(_Spanned(joined, WIDE), f"{name}.out_proj")

    def attention_half(self, tokens: Tokens, layer: int) -> Tokens:
        name, (x, count, sizes) = f"encoder.layers.{layer}", tokens
        if layer == FIRST_ROTATED:
            x = self.linear(x, "rotation")
        askers = normal = self.norm(x, f"{name}.layer_norm1")
        if self.reads_first_only and layer == LAYERS - 1:
            x, first = (self.ops.slice(t, 1, 0, 1) for t in (x, normal.values))
            askers, count = _Spanned(first), 1
        queries = self.read(askers, f"{name}.self_attn.q_proj")
        x = x + self.attend(queries, count, normal, tokens, f"{name}.self_attn")
        return Tokens(x, count, sizes)

    def layer(self, tokens: Tokens, layer: int, keep: int | None = None) -> Tokens:
        return self.mlp_half(self.attention_half(tokens, layer), layer, keep)

    def mlp_half(self, tokens: Tokens, layer: int, keep: int | None = None) -> Tokens:
        name = f"encoder.layers.{layer}"
        if keep:
            projected = self.read(self.norm(tokens.values, f"{name}.layer_norm2"), f"{name}.merge")
            if (offsets := self.weights.get(f"{name}.merge.offsets")) is not None:
                projected = projected + self.ops.constant(offsets)
            tokens = merged(self.ops, tokens, projected, keep)
        return tokens._replace(values=self.mlp(tokens.values, f"{name}.layer_norm2", f"{name}.mlp"))

    def placed(self, embedded: Tensor) -> Tokens:
        positions = self.weights["embeddings.position_embedding.weight"]
        return Tokens(embedded + self.ops.constant(positions), len(positions))


class ImageTower(_Layers):
    """uint8 pixels [batch, 224, 224, 3] -> vectors [batch, 768]."""

    side_px = SIDE_PX

    def start(self, pixels: Tensor) -> Tokens:
        ops, grid = self.ops, self.side_px // PATCH_PX
        tiles = ops.transpose(ops.reshape(pixels, (-1, PATCH_PX, grid, PATCH_PX * 3)), (0, 2, 1, 3))
        x = ops.to_float(ops.reshape(tiles, (-1, grid * grid, PATCH_PX * PATCH_PX * 3)))
        x = x * ops.constant(_PIXEL_GAIN) + ops.constant(_PIXEL_OFFSET)
        return self.placed(self.linear(x, "embeddings.patch_embedding"))

    def finish(self, tokens: Tokens) -> Tensor:
        query = self.ops.constant(self.weights["head.query"])
        normal = self.norm(tokens.values, "post_layernorm")
        x = self.attend(query, 1, normal, tokens, "head.attention")
        return self.ops.reshape(self.mlp(x, "head.layernorm", "head.mlp"), (-1, WIDTH))


class TextTower(_Layers):
    """Token embeddings [batch, 64, 768], last token first -> vectors [batch, 768].

    All 64 positions must start, however short the text: the tower computes in its padding.
    """

    reads_first_only = True

    def start(self, embedded: Tensor) -> Tokens:
        return self.placed(embedded)

    def finish(self, tokens: Tokens) -> Tensor:
        x = self.read(self.norm(tokens.values, "final_layer_norm"), "head")
        return self.ops.reshape(x, (-1, WIDTH))


Tower = ImageTower | TextTower


def network(kind: type[Tower], weights: Weights, kept: Mapping[int, int]) -> Network:
    def run(ops: Ops, inputs: Tensor) -> list[Tensor]:
        tower = kind(ops, weights)
        tokens = tower.start(inputs)
        for layer in range(LAYERS):
            tokens = tower.layer(tokens, layer, kept.get(layer))
        return [tower.finish(tokens)]

    return run
