"""The writer as torch trains it. `models/writer.py` runs the same weights without torch."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from cutline.encoders import spread_of
from cutline.fitting.training import PADDING
from cutline.models.writer import LEVELS

Tensors = tuple[torch.Tensor, ...]
_WORD, _HIDDEN, _FEATURES, _SIGHT = 256, 512, 768, 1024
_COMMON_WORDS, _SAMPLED_WORDS = 768, 768  # of the softmax, besides the words of the batch


class Looking(nn.Module):
    """A network that standardises pictures' vectors by those of a sample."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, sample: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(sample.mean(0)))
        self.register_buffer("spread", torch.tensor([spread_of(sample)]))

    def standard(self, vectors: torch.Tensor) -> torch.Tensor:
        return (vectors - self.mean) / self.spread


class WriterNetwork(Looking):
    word_gain: torch.Tensor

    def __init__(self, vectors: np.ndarray, word_counts: np.ndarray, dropout: float) -> None:
        """`vectors` are a sample of the pictures; `word_counts` has one for each word id."""
        super().__init__(vectors)
        shares = torch.tensor((word_counts + 0.1) / (word_counts + 0.1).sum(), dtype=torch.float32)
        self._shares, self._dropout = shares, dropout
        self.register_buffer("word_gain", torch.tensor([8.0]))  # the output shares the embedding
        self.look = nn.Linear(vectors.shape[1], _SIGHT)
        self.level = nn.Embedding(len(LEVELS), _SIGHT)
        self.tell = nn.Linear(_SIGHT, _HIDDEN + _WORD + 2 * _FEATURES)
        self.embedding = nn.Embedding(len(word_counts), _WORD)
        self.lstm = nn.LSTM(_WORD, _HIDDEN, batch_first=True)
        self.features = nn.Linear(_HIDDEN, _FEATURES, bias=False)
        self.meaning = nn.Linear(_FEATURES, _WORD)
        self.word_bias = nn.Parameter(shares.log() - shares.log().mean())
        nn.init.normal_(self.embedding.weight, std=0.06)
        nn.init.normal_(self.level.weight, std=0.1)

    def inherit(self, weights: Mapping[str, np.ndarray]) -> None:
        """Start from another writer, whose words are the first of this one's."""
        with torch.no_grad():
            self.word_bias.fill_(float(np.median(weights["word_bias"])) + 2)
            for name, tensor in self.state_dict().items():
                tensor[: len(weights[name])] = torch.tensor(weights[name])

    def forward(
        self,
        previous: torch.Tensor,
        targets: torch.Tensor,
        vectors: torch.Tensor,
        levels: torch.Tensor,
    ) -> torch.Tensor:
        meaning, _ = self.read(previous, *self.see(vectors, levels))
        return self._loss(meaning.flatten(0, 1), targets.flatten())

    def see(self, vectors: torch.Tensor, levels: torch.Tensor) -> tuple[Tensors, Tensors]:
        """The LSTM's first state, and what the picture adds to input, features and gate."""
        seen = (self.look(self.standard(vectors)) + self.level(levels)).relu()
        cell, *picture = self.tell(self._drop(seen)).split(
            [_HIDDEN, _WORD, _FEATURES, _FEATURES], 1
        )
        return (cell.tanh()[None], cell[None].contiguous()), tuple(p[:, None] for p in picture)

    def read(
        self, previous: torch.Tensor, state: Tensors, picture: Tensors
    ) -> tuple[torch.Tensor, Tensors]:
        """The meaning of the word due after each of `previous`, and the state after them."""
        to_input, to_features, gate = picture
        x = self._drop(self.embedding(previous) * self.word_gain) + to_input
        hidden, state = self.lstm(x.to(gate.dtype), state)
        features = self.features(self._drop(hidden)) + to_features
        return self.meaning(functional.gelu(features) * gate.sigmoid()), state

    def _drop(self, x: torch.Tensor) -> torch.Tensor:
        """Dropout with one mask for a whole caption, which costs a CPU far less."""
        mask = x.new_ones(len(x), *[1] * (x.ndim - 2), x.shape[-1])
        return x * functional.dropout(mask, self._dropout, self.training)

    def _loss(self, meaning: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Cross-entropy; in training over a sample of the words (Jean et al. 2015)."""
        table: torch.Tensor = self.embedding.weight
        bias: torch.Tensor = self.word_bias
        if self.training and len(bias) > 2 * (_COMMON_WORDS + _SAMPLED_WORDS):
            shares, real = self._shares.to(bias.device), targets != PADDING
            drawn = torch.full_like(shares, _SAMPLED_WORDS / len(shares))
            drawn[shares.topk(_COMMON_WORDS).indices] = 1
            taken = torch.rand_like(shares) < drawn
            taken[targets[real]] = True
            chance = 1 - (1 - drawn) * torch.exp(-shares * real.sum())
            table, bias = table[taken], (bias - chance.log())[taken]
            targets = torch.where(real, (taken.cumsum(0) - 1)[targets.clamp(min=0)], PADDING)
        return functional.cross_entropy(functional.linear(meaning, table, bias), targets)
