"""SmolVLM-500M-Instruct (Marafioti et al. 2025) as published: its weights and its tokenizer."""

from functools import cached_property
from typing import Any

import ml_dtypes  # noqa: F401  (lets numpy hold the file's bfloat16)
import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer

from cutline.encoders.hub import SMOLVLM, model_file
from cutline.runtime import Network
from cutline.writer import tower
from cutline.writer.decoder import Layer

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
        with self._opened() as file:
            names = [name for name in file.offset_keys() if name.startswith(_VISION)]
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

    def embeddings(self) -> np.ndarray:
        """[49,280 tokens, 960], left in bfloat16."""
        with self._opened() as file:
            return file.get_tensor(f"{_TEXT}embed_tokens.weight")

    def lm_head(self, tokens: np.ndarray) -> np.ndarray:
        """The rows of these tokens, with the last normalisation's gain in them."""
        return self._read("lm_head.weight")[tokens] * self._read(f"{_TEXT}norm.weight")

    def _read(self, name: str) -> np.ndarray:
        with self._opened() as file:  # anew each time, or its pages would stay in memory
            return file.get_tensor(name).astype(np.float32)

    def _opened(self) -> Any:
        return safe_open(model_file(self._model, "model.safetensors"), "np")
