"""What `isia` trains (Liang et al. 2017): an LSTM for each band of lengths, and an SVM to pick one.

`train.py` has the same LSTM for training.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from cutline.encoders import spread_of
from cutline.methods.isia.beam import Beam, Hypothesis, Step, beam_search
from cutline.methods.isia.lstm import compile_step, lstm_cell
from cutline.runtime import Compiled, Device, Input, Ops, Tensor, compile_network
from cutline.text.vocabulary import UNKNOWN, Vocabulary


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
        """The likeliest caption of each image. One that reaches the band's limit stops there."""
        start, step = self._compiled(device)
        seen = standard @ self.weights["look.weight"].T + self.weights["look.bias"]
        nothing = np.zeros_like(seen, np.float32)
        state = start(seen.astype(np.float32), nothing, nothing)
        beam = replace(beam, max_tokens=self.max_words, keep_unfinished=True)
        return [
            max(found, key=lambda h: h.log_probability, default=Hypothesis((UNKNOWN,), -np.inf))
            for found in beam_search(step, state, len(self.weights["say.bias"]), beam)
        ]

    @cached_property
    def _by_device(self) -> dict[Device, tuple[Compiled, Step]]:
        return {}

    def _compiled(self, device: Device) -> tuple[Compiled, Step]:
        if device not in self._by_device:
            embedding = self.weights["embedding.weight"]
            width = embedding.shape[1]
            self._by_device[device] = (
                compile_network(lambda: self._read, [Input((-1, width))] * 3, device),
                compile_step(self._network, embedding, [width, width], device),
            )
        return self._by_device[device]

    def _read(self, ops: Ops, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        return lstm_cell(ops, self.weights, *inputs)

    def _network(self, ops: Ops, *inputs: Tensor) -> list[Tensor]:
        hidden, cell = self._read(ops, *inputs)
        logits = ops.linear(hidden, self.weights["say.weight"], self.weights["say.bias"])
        return [logits, hidden, cell]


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
