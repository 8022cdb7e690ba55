"""What `isia` trains (Liang et al. 2017): an LSTM for each band of lengths, and an SVM to pick one.

`train.py` has the same LSTM for training.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from cutline.encoders import spread_of
from cutline.methods.isia.beam import Beam, State, beam_search
from cutline.runtime.devices import Device, compile_network
from cutline.runtime.ops import Compiled, Input, Ops, Tensor
from cutline.text.vocabulary import Vocabulary
from cutline.writer.search import Hypothesis

_ROWS_MULTIPLE = 4  # the CPU prepares kernels for each number of rows that it meets


@dataclass(frozen=True, eq=False)
class Features:
    """The range and the spread of each number of the training images' vectors."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    spread: float

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Features":
        return cls(vectors.min(0), vectors.max(0), vectors.mean(0), spread_of(vectors))

    def scaled(self, vectors: np.ndarray) -> np.ndarray:
        """Each number in [0, 1]."""
        return ((vectors - self.low) / np.maximum(self.high - self.low, 1e-6)).clip(0, 1)

    def standard(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.mean) / self.spread


@dataclass(frozen=True, eq=False)
class Svm:
    """A linear SVM for each band against the rest."""

    weights: np.ndarray  # [bands, dimensions]
    bias: np.ndarray  # [bands]

    def predict(self, standard: np.ndarray) -> np.ndarray:
        return (standard @ self.weights.T + self.bias).argmax(1)


@dataclass(frozen=True, eq=False)
class Band:
    """An LSTM that reads the image once, before the first word (Vinyals et al. 2015)."""

    max_words: int
    weights: dict[str, np.ndarray]

    def write(self, standard: np.ndarray, beam: Beam, device: Device) -> list[Hypothesis]:
        """The likeliest caption of each image."""
        embedding = self.weights["embedding.weight"]
        if device not in self._compiled:
            inputs = [Input((-1, embedding.shape[1]))] * 3
            self._compiled[device] = compile_network(lambda: self._network, inputs, device)

        def read(x: np.ndarray, state: State) -> tuple[np.ndarray, State]:
            rows = np.arange(len(x) + -len(x) % _ROWS_MULTIPLE) % len(x)
            outputs = self._compiled[device](*(part[rows] for part in (x, *state)))
            probabilities, *state = (output[: len(x)] for output in outputs)
            return np.log(probabilities + 1e-30), state

        seen = standard @ self.weights["look.weight"].T + self.weights["look.bias"]
        _, start = read(seen.astype(np.float32), [np.zeros_like(seen, np.float32)] * 2)
        return beam_search(lambda ids, h: read(embedding[ids], h), start, beam, self.max_words)

    @cached_property
    def _compiled(self) -> dict[Device, Compiled]:
        return {}

    def _network(self, ops: Ops, x: Tensor, hidden: Tensor, cell: Tensor) -> list[Tensor]:
        """One step of `torch.nn.LSTM`: the next word's probabilities, and the next state."""
        w, size = self.weights, self.weights["lstm.weight_hh_l0"].shape[1]
        gates = ops.linear(x, w["lstm.weight_ih_l0"], w["lstm.bias_ih_l0"])
        gates = gates + ops.linear(hidden, w["lstm.weight_hh_l0"], w["lstm.bias_hh_l0"])
        i, f, g, o = (ops.slice(gates, 1, n * size, (n + 1) * size) for n in range(4))
        cell = ops.sigmoid(f) * cell + ops.sigmoid(i) * ops.tanh(g)
        hidden = ops.sigmoid(o) * ops.tanh(cell)
        return [ops.softmax(ops.linear(hidden, w["say.weight"], w["say.bias"])), hidden, cell]


@dataclass(frozen=True, eq=False)
class Isia:
    PART: ClassVar[str] = "Isia"

    vocabulary: Vocabulary
    features: Features
    svm: Svm
    bands: tuple[Band, ...]  # shortest first
    # The nearest image's caption is appended when that image is closer than this.
    scaled_threshold: float = 0.0
    raw_threshold: float = 0.0

    def bands_of(self, vectors: np.ndarray) -> np.ndarray:
        return self.svm.predict(self.features.standard(vectors))

    def span(self, band: int) -> str:
        """The lengths that a band was taught, for a person to read."""
        shortest = self.bands[band - 1].max_words + 1 if band else 1
        is_last = band == len(self.bands) - 1
        return f"{shortest} or more" if is_last else f"{shortest}-{self.bands[band].max_words}"

    def write(
        self, vectors: np.ndarray, beam: Beam, device: Device
    ) -> list[tuple[int, Hypothesis]]:
        """Each image's band, and what that band's LSTM says of it."""
        chosen, standard = self.bands_of(vectors).tolist(), self.features.standard(vectors)
        written = {
            band: iter(self.bands[band].write(standard[np.equal(chosen, band)], beam, device))
            for band in set(chosen)
        }
        return [(band, next(written[band])) for band in chosen]
