"""All that we trained on top of SmolVLM, and the prompt that it reads: picture, vector and tags."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file, save_file

from cutline.encoders.tensors import StoredTensor
from cutline.writer import decoder
from cutline.writer.context import CHECKS_BIAS
from cutline.writer.decoder import Layer
from cutline.writer.smolvlm import IMAGE_TOKENS, SHAPE, SmolVlm

END = "<end_of_utterance>"
_BEFORE = "<|im_start|>User:<fake_token_around_image><global-img>"  # five tokens
_AFTER = f"{END}\nAssistant:"
VECTOR_TOKENS = 2
IMAGE = slice(5, 5 + IMAGE_TOKENS)  # where the tower's tokens go
VECTOR = slice(IMAGE.stop + 1, IMAGE.stop + 1 + VECTOR_TOKENS)  # and SigLIP 2's projected vector
PROMPT_TAGS = 8
WEIGHTS = Path(__file__).with_name("adapter.safetensors")


class Prompt(NamedTuple):
    tokens: list[int]
    strengths: list[float]  # for each token of a tag, that tag's probability; 0 elsewhere


def prompt(model: SmolVlm, tags: Mapping[str, float]) -> Prompt:
    """`tags` are terms and their probabilities, likeliest first."""
    tokens = model.tokens(_BEFORE + "<image>" * IMAGE_TOKENS + "<fake_token_around_image>")
    tokens += model.tokens(":") * VECTOR_TOKENS
    strengths = [0.0] * len(tokens)
    for term, probability in list(tags.items())[:PROMPT_TAGS]:
        said = model.tokens(f" {term},")
        tokens += said
        strengths += [probability] * len(said)
    after = model.tokens(_AFTER)
    return Prompt(tokens + after, strengths + [0.0] * len(after))


def centred(vectors: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """SigLIP 2's unit vectors, with numbers of about size 1."""
    return (vectors - mean) * 40


@dataclass(frozen=True, eq=False)
class Adapter:
    """`arrays` holds:

    - `{matrix}_{layer}_a` and `_b`, whose product b a is added to that matrix;
    - `projection`, from SigLIP 2's vector to the prompt's vector tokens;
    - `strength`, added to a tag's tokens in proportion to its probability;
    - `checks` and `checks_bias`, a row for each of `CHECKS`.
    """

    arrays: Mapping[str, np.ndarray]
    vocabulary: np.ndarray  # the tokens that may be written, in order
    mean: np.ndarray  # of the training pictures' vectors

    @classmethod
    def untrained(cls, like: Layer, vocabulary: np.ndarray, mean: np.ndarray, rank: int) -> Self:
        """One that changes nothing."""
        random = np.random.default_rng(0)
        arrays = {
            "projection": np.zeros((VECTOR_TOKENS * SHAPE.width, len(mean))),
            "strength": np.zeros(SHAPE.width),
            "checks": np.zeros((len(CHECKS_BIAS), SHAPE.width)),
            "checks_bias": np.array(CHECKS_BIAS),
        }
        for at in range(SHAPE.layers):
            for name in decoder.MATRICES:
                outputs, inputs = getattr(like, name).shape
                arrays[f"{name}_{at}_a"] = random.normal(0, inputs**-0.5, (rank, inputs))
                arrays[f"{name}_{at}_b"] = np.zeros((outputs, rank))
        return cls({n: array.astype(np.float32) for n, array in arrays.items()}, vocabulary, mean)

    def applied(self, layer: Layer, at: int) -> Layer:
        def updated(name: str) -> np.ndarray:
            down, up = (self.arrays[f"{name}_{at}_{side}"].astype(np.float32) for side in "ab")
            return getattr(layer, name) + up @ down

        return layer._replace(**{name: updated(name) for name in decoder.MATRICES})

    def embedded(
        self,
        asked: Prompt,
        table: StoredTensor,
        image_tokens: np.ndarray,
        vector: np.ndarray,
    ) -> np.ndarray:
        """The prompt as the language model reads it: [tokens, 960]."""
        x = table[asked.tokens]
        x += np.outer(asked.strengths, self.arrays["strength"])
        projected = self.arrays["projection"] @ centred(vector, self.mean)
        x[VECTOR] += projected.reshape(-1, SHAPE.width)
        x[IMAGE] = image_tokens
        return x

    def save(self, path: Path) -> None:
        halved = {name: array.astype(np.float16) for name, array in self.arrays.items()}
        save_file(halved | {"vocabulary": self.vocabulary, "mean": self.mean}, path)

    @classmethod
    def load(cls, path: Path = WEIGHTS) -> Self:
        arrays = load_file(path)
        vocabulary, mean = arrays.pop("vocabulary"), arrays.pop("mean")
        arrays["projection"] = arrays["projection"].astype(np.float32)  # each picture needs it
        return cls(arrays, vocabulary, mean)
