"""Train the writer's forecast of words. Unlike the paper's detector, it uses the bridge."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from cutline.fitting.course import Course, word_counts
from cutline.fitting.training import Schedule
from cutline.fitting.writer_network import Looking
from cutline.models.vocabulary import END, Vocabulary
from cutline.models.writer import Forecast, Writer

_WORDS, _HIDDEN = 1_200, 1_024


class _Network(Looking):
    ids: torch.Tensor

    def __init__(self, vectors: np.ndarray, ids: np.ndarray, rates: np.ndarray, words: int) -> None:
        super().__init__(vectors)
        self._words = words
        self.register_buffer("ids", torch.tensor(ids))
        self.hidden = nn.Linear(vectors.shape[1], _HIDDEN)
        self.output = nn.Linear(_HIDDEN, len(ids))
        self.output.bias.data = torch.logit(torch.tensor(rates, dtype=torch.float32), 1e-6)

    @torch.no_grad()
    def inherit(self, layers: dict[str, np.ndarray]) -> None:
        known = len(layers["output_bias"])
        self.mean[:] = torch.tensor(layers["mean"])
        self.hidden.weight[:] = torch.tensor(layers["hidden"].T) * self.spread
        self.hidden.bias[:] = torch.tensor(layers["hidden_bias"])
        self.output.weight[:known] = torch.tensor(layers["output"].T)
        self.output.bias[:known] = torch.tensor(layers["output_bias"])

    def forward(
        self, _: torch.Tensor, targets: torch.Tensor, vectors: torch.Tensor, __: torch.Tensor
    ) -> torch.Tensor:
        hidden = self.hidden(self.standard(vectors)).relu()
        logits = self.output(functional.dropout(hidden, 0.2, self.training)).float()
        used = targets.new_zeros(len(targets), self._words, dtype=torch.bool)
        used = used.scatter_(1, targets.clamp(min=END), True)[:, self.ids].float()
        return functional.binary_cross_entropy_with_logits(logits, used) * len(self.ids)


def train_forecast(
    course: Course, vocabulary: Vocabulary, parent: Writer | None, noise: float
) -> Forecast:
    """It forecasts the parent's words, if any, and the library's commonest content words."""
    lines = course.taught
    counts = word_counts(lines, vocabulary)
    commonest = np.argsort(-counts * vocabulary.is_content, kind="stable")[:_WORDS]
    own = commonest[(counts * vocabulary.is_content)[commonest] > 0].tolist()
    ids = np.array(
        list(dict.fromkeys([*(parent.forecast.ids.tolist() if parent else ()), *own])) or [END]
    )
    rates = np.minimum((counts[ids] + 0.5) / (len(lines) + 1), 0.99)

    torch.manual_seed(0)
    network = _Network(course.sample, ids, rates, len(vocabulary))
    if parent:
        network.inherit(parent.forecast.layers)
    schedule = Schedule(
        epochs=4 if course.is_large or parent else 12,
        learning_rate=7e-4 if parent else 3e-3,
        batch_tokens=int(np.clip(counts.sum() // 40, 128, 6_144)),
        weight_decay=0.1,
    )
    w = course.run("forecast", network, lines, course.tests, vocabulary, schedule, noise).weights
    layers = {
        "mean": w["mean"],
        "hidden": w["hidden.weight"].T / w["spread"],
        "hidden_bias": w["hidden.bias"],
        "output": w["output.weight"].T,
        "output_bias": w["output.bias"],
    }
    return Forecast(ids, -np.log(rates).astype(np.float32), layers)
