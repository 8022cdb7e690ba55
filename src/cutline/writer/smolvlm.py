"""SmolVLM-500M-Instruct (Marafioti et al. 2025): its weights, its tokenizer and its vision tower.

The tower and its connector make a picture into 64 tokens for the language model.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from PIL import Image
from tokenizers import Tokenizer

from cutline.encoders import siglip_towers, siglip_weights
from cutline.encoders.hub import SMOLVLM, model_file
from cutline.encoders.merging import Tokens
from cutline.encoders.siglip_towers import PATCH_PX, Weights
from cutline.encoders.tensors import StoredTensor, stored_tensors
from cutline.runtime.ops import Network, Tensor
from cutline.writer.decoder import Layer, Shape

SHAPE = Shape(width=960, layers=32, kv_heads=5, mlp_width=2560, span=(-4.5, 4.5))  # once rotated
_VISION, _TEXT = "model.vision_model.", "model.text_model."
SIDE_PX = 512
BLOCK = 4  # the connector reads a square of so many patches a side as one token
GRID = SIDE_PX // PATCH_PX // BLOCK
IMAGE_TOKENS = GRID * GRID
FIRST_POOLED = 8  # of 12 layers; the adapter was trained with this


class SmolVlm:
    """Weights are read when asked for, as float32."""

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(model_file(SMOLVLM, "tokenizer.json")))

    def tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def tower(self) -> Network:
        names = [name for name in self._tensors if name.startswith(_VISION)]
        published = {name.removeprefix(_VISION): self._read(name) for name in names}
        connector = self._read("model.connector.modality_projection.proj.weight")
        return _tower_network(published, connector)

    def layer(self, at: int) -> Layer:
        def read(*names: str) -> np.ndarray:
            return np.concatenate([self._read(f"{_TEXT}layers.{at}.{n}.weight") for n in names])

        return Layer(
            read("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
            read("self_attn.o_proj"),
            read("mlp.gate_proj", "mlp.up_proj"),
            read("mlp.down_proj"),
            read("input_layernorm"),
            read("post_attention_layernorm"),
        )

    def embeddings(self) -> StoredTensor:
        """[49,280 tokens, 960]"""
        return self._tensors[f"{_TEXT}embed_tokens.weight"]

    def lm_head(self, tokens: np.ndarray) -> np.ndarray:
        """The rows of these tokens, with the last normalisation's gain in them."""
        return self._tensors["lm_head.weight"][tokens] * self._read(f"{_TEXT}norm.weight")

    def _read(self, name: str) -> np.ndarray:
        return self._tensors[name].read()

    @cached_property
    def _tensors(self) -> dict[str, StoredTensor]:
        return stored_tensors(model_file(SMOLVLM, "model.safetensors"))


def square_pixels(images: Sequence[Image.Image]) -> np.ndarray:
    """uint8 [images, 512, 512, 3], stretched as SmolVLM's own processor does for one tile."""
    size = SIDE_PX, SIDE_PX
    return np.stack([np.asarray(image.resize(size, Image.Resampling.LANCZOS)) for image in images])


class _Tower(siglip_towers.ImageTower):
    """SigLIP's layers. uint8 pixels [batch, 512, 512, 3] -> tokens [batch, 64, 960]."""

    side_px = SIDE_PX

    def layer(self, tokens: Tokens, layer: int, keep: int | None = None) -> Tokens:
        """A late layer reads the mean of each 2 x 2 patches, and its update goes to all four."""
        if layer < FIRST_POOLED:
            return super().layer(tokens, layer)
        ops, width, side = self.ops, siglip_towers.WIDTH, SIDE_PX // PATCH_PX // 2
        squares = ops.reshape(tokens.values, (-1, 2, side, 2, width))
        means = ops.reshape(ops.mean(squares, (1, 3)), (-1, side * side, width))
        update = super().layer(Tokens(means, side * side), layer).values - means
        updated = squares + ops.reshape(update, (-1, 1, side, 1, width))
        return tokens._replace(values=ops.reshape(updated, (-1, tokens.length, width)))

    def finish(self, tokens: Tokens) -> Tensor:
        ops, width = self.ops, siglip_towers.WIDTH
        normal = self.norm(tokens.values, "post_layernorm")
        rows = ops.reshape(normal.values, (-1, BLOCK, GRID, BLOCK * width))
        blocks = ops.reshape(
            ops.transpose(rows, (0, 2, 1, 3)), (-1, IMAGE_TOKENS, BLOCK**2 * width)
        )
        return self.read(normal._replace(values=blocks), "connector")


def _tower_network(published: Weights, connector: np.ndarray) -> Network:
    """Uses up both. `connector` is [960, 16 * 768]."""
    by_patch = connector.reshape(-1, siglip_towers.WIDTH)
    weights = siglip_weights.with_flat_patches(published)
    weights |= {"connector.weight": by_patch, "connector.bias": np.zeros(len(by_patch), np.float32)}
    weights = dict(siglip_weights.rotated(weights, "post_layernorm", ["connector"]))
    weights["connector.weight"] = by_patch.reshape(connector.shape)
    weights["connector.bias"] = weights["connector.bias"].reshape(len(connector), -1).sum(1)
    return siglip_towers.network(_Tower, weights, {})
