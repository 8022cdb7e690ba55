"""What blind grades taught: how features become criteria, and how much each criterion weighs."""

import functools
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from cutline.encoders.base import PERFECT_COSINE

LARGE, SMALL = (Path(__file__).with_name(f"{size}_ranker.json") for size in ("large", "small"))
CRITERIA = "truth", "usable", "likeness", "likelihood", "grounded", "drafts", "searched", "brevity"
WITHOUT_TEXT_TOWER = tuple(name for name in CRITERIA if name != "likeness")


@dataclass(frozen=True)
class Logistic:
    bias: float
    weights: Mapping[str, float]

    def __call__(self, features: Mapping[str, float]) -> float:
        return float(expit(self.bias + sum(w * features[n] for n, w in self.weights.items())))


@dataclass(frozen=True)
class Ranker:
    true: Logistic  # that a sentence says nothing false
    particular: Logistic  # that a true sentence is graded good, not thin
    keyword: Logistic  # that a reference bears a term out
    weights: Mapping[str, float]  # of each criterion that it has, in order

    def criteria(self, features: Mapping[str, float]) -> dict[str, float]:
        """Each from 0 to 1, so that a column's spread says how much it matters for this picture."""
        truth = self.true(features)
        scores = {
            "truth": truth,
            "usable": truth * self.particular(features),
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
