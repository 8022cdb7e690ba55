"""What the language model reads before it writes: the picture, its vector and its tags."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cutline.writer.smolvlm import SmolVlm
from cutline.writer.tower import IMAGE_TOKENS

END = "<end_of_utterance>"
_BEFORE = "<|im_start|>User:<fake_token_around_image><global-img>"  # five tokens
_AFTER = f"{END}\nAssistant:"
VECTOR_TOKENS = 2
IMAGE = slice(5, 5 + IMAGE_TOKENS)  # where the tower's tokens go
VECTOR = slice(IMAGE.stop + 1, IMAGE.stop + 1 + VECTOR_TOKENS)  # and SigLIP 2's projected vector
PROMPT_TAGS = 8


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
