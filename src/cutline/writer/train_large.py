"""SmolVLM's language model, frozen, with the adapter's arrays as parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from cutline.runtime.devices import Device
from cutline.runtime.ops import ANY, Span, Tensor
from cutline.runtime.torch_backend import EagerOps, has_bfloat16
from cutline.runtime.train import Trained
from cutline.writer import decoder
from cutline.writer.adapter import IMAGE, VECTOR, Adapter, Prompt, centred, prompt
from cutline.writer.smolvlm import SHAPE, SmolVlm
from cutline.writer.train import Layout, Text, WriterNetwork, lay_out

_TAG_DROPOUT = 0.1


@dataclass(eq=False)
class Example:
    image_tokens: torch.Tensor  # [64, 960]
    vector: np.ndarray  # [768]
    tags: Mapping[str, float]
    texts: Sequence[Text]


class _AdaptedOps(EagerOps):
    """Adds its low-rank update (Hu et al. 2021) to each matrix that has one."""

    updates: dict[int, tuple[Tensor, Tensor]]

    def linear(
        self, x: Tensor, weight: np.ndarray, bias: np.ndarray | None = None, span: Span = ANY
    ) -> Tensor:
        down, up = map(self.to_float, self.updates[id(weight)])
        rows = self.to_float(x).flatten(0, -2)
        y = torch.addmm(rows @ self.constant(weight).T, rows @ down.T, up.T)
        return y.unflatten(0, x.shape[:-1])


class LargeNetwork(WriterNetwork[Example]):
    def __init__(self, model: SmolVlm, adapter: Adapter, device: Device) -> None:
        super().__init__(device)
        self._model, self._start = model, adapter
        self._ops = _AdaptedOps(self.device.type, halved=has_bfloat16(device))
        self._layers = [model.layer(at) for at in range(SHAPE.layers)]
        self._embeddings = self._ops.moved(model.embeddings().read())
        self._lm_head = self._ops.moved(model.lm_head(adapter.vocabulary))
        self._rows = np.zeros(len(self._embeddings), np.int64)
        self._rows[adapter.vocabulary] = np.arange(len(adapter.vocabulary))
        self.arrays = nn.ParameterDict(
            {name: self.tensor(array.astype(np.float32)) for name, array in adapter.arrays.items()}
        )
        self._ops.updates = {
            id(getattr(layer, name)): (self.arrays[f"{name}_{at}_a"], self.arrays[f"{name}_{at}_b"])
            for at, layer in enumerate(self._layers)
            for name in decoder.MATRICES
        }

    def adapter(self, trained: Trained) -> Adapter:
        arrays = {name.removeprefix("arrays."): array for name, array in trained.weights.items()}
        return Adapter(arrays, self._start.vocabulary, self._start.mean)

    def rate_of(self, parameter: str) -> float:
        """The projection has 768 inputs of size 1, and embeddings are small."""
        return 0.2 if parameter == "arrays.projection" else 1.0

    def read(self, batch: Sequence[Example]) -> tuple[Layout, torch.Tensor, torch.Tensor]:
        prompts = [prompt(self._model, self._kept(example.tags)) for example in batch]
        ops, laid = self._ops, lay_out([asked.tokens for asked in prompts], batch)
        cos, sin = map(ops.moved, decoder.rope(laid.positions))
        x, bias = self._embedded(batch, prompts, laid), decoder.attention_bias(SHAPE, laid.visible)
        states = decoder.decode(
            ops, SHAPE, self._layers.__getitem__, x, (cos, sin), ops.moved(bias)
        )[0].flatten(0, 1)
        logits = (ops.to_float(states[self.tensor(laid.parents)]) @ self._lm_head.T).float()
        said = self.tensor(self._rows[laid.tokens.ravel()[laid.nodes]])
        checks = states[self.tensor(laid.nodes)] @ self.arrays["checks"].T
        logprobs = -nn.functional.cross_entropy(logits, said, reduction="none")
        return laid, logprobs, checks + self.arrays["checks_bias"]

    def _kept(self, tags: Mapping[str, float]) -> dict[str, float]:
        dropout = _TAG_DROPOUT * self.training
        return {term: chance for term, chance in tags.items() if torch.rand(()) >= dropout}

    def _embedded(
        self, batch: Sequence[Example], prompts: Sequence[Prompt], laid: Layout
    ) -> torch.Tensor:
        """As `Adapter.embedded`, for a batch and with gradients."""
        strengths = np.zeros(laid.tokens.shape, np.float32)
        for row, asked in zip(strengths, prompts, strict=True):
            row[: len(asked.strengths)] = asked.strengths
        x = self._embeddings[self.tensor(laid.tokens)].float()
        x = x + self.tensor(strengths)[..., None] * self.arrays["strength"]
        vectors = centred(np.stack([e.vector for e in batch]), self._start.mean)
        projected = self.tensor(vectors) @ self.arrays["projection"].T
        x[:, VECTOR] += projected.view(len(batch), -1, SHAPE.width)
        x[:, IMAGE] = torch.stack([e.image_tokens for e in batch]).to(x)
        return x
