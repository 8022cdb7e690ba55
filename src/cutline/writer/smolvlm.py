"""SmolVLM-500M-Instruct (Marafioti et al. 2025) as published: its weights and its tokenizer."""

from functools import cached_property

import numpy as np
from tokenizers import Tokenizer

from cutline.encoders.hub import SMOLVLM, model_file
from cutline.encoders.tensors import StoredTensor, stored_tensors
from cutline.runtime import Network
from cutline.writer import tower
from cutline.writer.decoder import Layer, Shape

SHAPE = Shape(width=960, layers=32, kv_heads=5, mlp_width=2560, span=(-4.5, 4.5))  # once rotated
_VISION, _TEXT = "model.vision_model.", "model.text_model."


class SmolVlm:
    """`model` is the hub's name, or a folder. Weights are read when asked for, as float32."""

    def __init__(self, model: str = SMOLVLM) -> None:
        self._model = model

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(model_file(self._model, "tokenizer.json")))

    def tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def tower(self) -> Network:
        names = [name for name in self._tensors if name.startswith(_VISION)]
        published = {name.removeprefix(_VISION): self._read(name) for name in names}
        return tower.network(
            published, self._read("model.connector.modality_projection.proj.weight")
        )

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
        return stored_tensors(model_file(self._model, "model.safetensors"))
