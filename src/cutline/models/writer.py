"""The writer: an LSTM that reads the image's vector at its input and again before each word.

Its state has a fixed size, so a caption costs time in proportion to its length.
`fitting/writer_network.py` is the same network for training.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutline.encoders import unit
from cutline.models.beam import Beam, Guide, Hypothesis, Step, beam_search
from cutline.models.bridge import Bridge
from cutline.models.concepts import detect
from cutline.models.lstm import compile_step, lstm_cell
from cutline.models.vocabulary import Vocabulary
from cutline.runtime import Device, Ops, Tensor

# Training tells the writer how good each caption is, so that it can be asked for its best.
UNRATED, ORDINARY, GOOD, BEST, CHOSEN = LEVELS = range(5)


@dataclass(frozen=True, eq=False)
class Sketch:
    """A caption's text vector, guessed as a sum over its words: the text tower is too slow."""

    words: np.ndarray  # [vocabulary, rank]
    basis: np.ndarray  # [rank, dimensions]; rank 0 when the encoder has no text side
    mean: np.ndarray  # [dimensions]

    def vectors(self, captions: Sequence[Sequence[int]]) -> np.ndarray:
        sums = [self.words[list(ids)].sum(0) / np.sqrt(max(len(ids), 1)) for ids in captions]
        return unit(np.reshape(sums, (len(captions), len(self.basis))) @ self.basis + self.mean)


@dataclass(frozen=True, eq=False)
class Forecast:
    """The chance that a caption of a picture uses each common content word of the vocabulary."""

    ids: np.ndarray  # [words], in the vocabulary
    rarity: np.ndarray  # [words]: ln(captions / captions with the word)
    layers: dict[str, np.ndarray]

    def chances(self, vectors: np.ndarray) -> np.ndarray:
        return detect(self.layers, vectors)

    @cached_property
    def places(self) -> dict[int, int]:
        return {id: place for place, id in enumerate(self.ids.tolist())}


@dataclass(frozen=True, eq=False)
class Experience:
    """The kinds of picture that a writer has seen, as a Gaussian."""

    mean: np.ndarray  # [dimensions]
    whitening: np.ndarray  # [directions, dimensions]

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Experience":
        sizes, directions = np.linalg.eigh(np.cov(vectors.T, bias=True))
        floor = (0.02 + vectors.shape[1] / len(vectors)) * sizes.mean() + 1e-9
        return cls(vectors.mean(0), (directions / np.sqrt(sizes + floor)).T.astype(np.float32))

    def novelty(self, vectors: np.ndarray) -> np.ndarray:
        """The log of the mean squared whitened distance: about 0 for a picture like those seen."""
        return np.log(np.square((vectors - self.mean) @ self.whitening.T).mean(1) + 1e-9)


@dataclass(frozen=True, eq=False)
class Writer:
    vocabulary: Vocabulary
    weights: dict[str, np.ndarray]
    sketch: Sketch
    forecast: Forecast
    experience: Experience
    bridge: Bridge | None  # kept for writers that start from this one
    level: int  # the best that it was taught
    max_tokens: int
    held_out: tuple[str, ...] = ()  # hashes of the groups that it was not trained on

    def write(
        self, vectors: np.ndarray, beam: Beam, device: Device, guide: Guide | None = None
    ) -> list[list[Hypothesis]]:
        step, state = self._step(device), self._start(vectors)
        return beam_search(step, state, len(self.vocabulary), beam, guide)

    def _start(self, vectors: np.ndarray) -> list[np.ndarray]:
        """The hidden state, the cell, and what the picture adds to input, features and gate."""
        w = self.weights
        standard = (vectors - w["mean"]) / w["spread"]
        seen = standard @ w["look.weight"].T + w["look.bias"] + w["level.weight"][self.level]
        said = np.maximum(seen, 0) @ w["tell.weight"].T + w["tell.bias"]
        cell, *picture = np.split(said.astype(np.float32), np.cumsum(self._widths[1:-1]), axis=1)
        return [np.tanh(cell), cell, *picture]

    @cached_property
    def _widths(self) -> list[int]:
        features, hidden = self.weights["features.weight"].shape
        return [hidden, hidden, self.weights["embedding.weight"].shape[1], features, features]

    @cached_property
    def _steps(self) -> dict[Device, Step]:
        return {}

    def _step(self, device: Device) -> Step:
        if device not in self._steps:
            embedding = self.weights["embedding.weight"]
            self._steps[device] = compile_step(self._network, embedding, self._widths, device)
        return self._steps[device]

    def _network(self, ops: Ops, word: Tensor, *state: Tensor) -> list[Tensor]:
        w = self.weights
        hidden, cell, to_input, to_features, gate = state
        x = word * ops.constant(w["word_gain"]) + to_input
        hidden, cell = lstm_cell(ops, w, x, hidden, cell)
        features = ops.gelu(ops.linear(hidden, w["features.weight"]) + to_features)
        meaning = ops.linear(features * ops.sigmoid(gate), w["meaning.weight"], w["meaning.bias"])
        logits = ops.linear(meaning, w["embedding.weight"], w["word_bias"])
        return [logits, hidden, cell]
