"""A linear head on SigLIP 2's image vector, with a row for each term."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from cutline.probability import expit
from cutline.store.search import quantise

WEIGHTS = Path(__file__).with_name("tagger.safetensors")
_BLOCK = 256  # terms, whose weights fit in a core's cache


@dataclass(frozen=True, eq=False)
class Tagger:
    terms: tuple[str, ...]
    weight: np.ndarray  # [terms, 768]
    bias: np.ndarray  # [terms]
    mean: np.ndarray  # [768], of the training pictures' vectors

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        """[..., 768] -> [..., terms]: the probability that a description would use each term.

        Pictures share the reading of the weights, but each has its own product, which rounds
        the same in any batch.
        """
        rows = (vectors - self.mean)[..., None, :]
        blocks = (self.weight[at : at + _BLOCK] for at in range(0, len(self.terms), _BLOCK))
        logits = np.concatenate([rows @ block.T for block in blocks], -1)
        return expit(logits[..., 0, :] + self.bias)

    def best(self, probabilities: np.ndarray, count: int) -> dict[str, float]:
        some = np.argpartition(-probabilities, min(count, len(self.terms) - 1))[:count]
        ordered = some[np.argsort(-probabilities[some], kind="stable")]
        return {self.terms[at]: float(probabilities[at]) for at in ordered}

    @functools.cached_property
    def places(self) -> dict[str, int]:
        return {term: at for at, term in enumerate(self.terms)}

    def save(self, path: Path) -> None:
        """With int8 weights, a scale to a row."""
        levels, scale = quantise(self.weight)
        arrays = {"levels": levels, "scale": scale, "bias": self.bias, "mean": self.mean}
        save_file(arrays, path, {"terms": json.dumps(self.terms)})


@functools.cache
def load_tagger(path: Path = WEIGHTS) -> Tagger:
    with safe_open(path, "np") as file:
        levels, scale, bias, mean = map(file.get_tensor, ("levels", "scale", "bias", "mean"))
        return Tagger(tuple(json.loads(file.metadata()["terms"])), levels * scale, bias, mean)
