"""What blind grades taught: how features become criteria, and how much each criterion weighs."""

import functools
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from cutline.encoders.base import PERFECT_COSINE
from cutline.methods.auto.features import Features
from cutline.probability import expit

LARGE, SMALL = (Path(__file__).with_name(f"{size}_ranker.json") for size in ("large", "small"))
CRITERIA = "truth", "usable", "likeness", "likelihood", "grounded", "drafts", "searched", "brevity"
WITHOUT_TEXT_TOWER = tuple(name for name in CRITERIA if name != "likeness")
_HOPELESS = 0.005  # no support saves a caption less usable: one in six had the wrong subject


@dataclass(frozen=True)
class Logistic:
    bias: float
    weights: Mapping[str, float]

    def logit(self, features: Mapping[str, float]) -> float:
        return self.bias + sum(weight * features[name] for name, weight in self.weights.items())

    def __call__(self, features: Mapping[str, float]) -> float:
        return float(expit(self.logit(features)))


@dataclass(frozen=True)
class Ranker:
    true: Logistic  # that a sentence says nothing false
    particular: Logistic  # that a true sentence is graded good, not thin
    keyword: Logistic  # that a reference bears a term out
    weights: Mapping[str, float]  # of each criterion that it has, in order
    # The first two learnt from the writer's own drafts, and take unfamiliar wording for error.
    # These are stacked on them, for the captions of a trained library.
    library_true: Logistic = Logistic(0, {"true": 1})
    library_particular: Logistic = Logistic(0, {"particular": 1})

    def stacked(self, features: Features, support: Features) -> dict[str, float]:
        """What the models of a library's captions read."""
        return {
            "true": self.true.logit(features),
            "particular": self.particular.logit(features),
            **{name: features[name] for name in ("surprise_per_token", "content_words")},
            **support,
        }

    def criteria(self, features: Features, support: Features | None = None) -> dict[str, float]:
        """Each from 0 to 1, so that a column's spread says how much it matters for this picture.

        `support` is a trained library's, for a caption that it proposed.
        """
        truth, particular = self.true(features), self.particular(features)
        if support and truth * particular >= _HOPELESS:
            stacked = self.stacked(features, support)
            truth, particular = self.library_true(stacked), self.library_particular(stacked)
        scores = {
            "truth": truth,
            "usable": truth * particular,
            "likeness": features.get("cosine", 0) / PERFECT_COSINE,
            "likelihood": np.exp(-features["surprise_per_token"]),
            "grounded": 1 - np.exp(-features["tags_said"]),
            "drafts": features["drafts_mean"],
            "searched": features["retrieval_mean"],
            "brevity": np.exp(-features["content_words"]),
        }
        return {name: min(max(float(scores[name]), 0), 1) for name in self.weights}

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n", "utf-8")


@functools.cache
def load_ranker(path: Path) -> Ranker:
    saved = json.loads(path.read_text("utf-8"))
    return Ranker(weights=saved.pop("weights"), **{n: Logistic(**m) for n, m in saved.items()})
