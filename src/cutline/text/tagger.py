"""Parts of speech in context: a small convolutional network that imitates spaCy on captions."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import safe_open

# Universal tags. The input is in lower case, so a proper noun is a NOUN.
TAGS = (
    *("NOUN", "VERB", "ADJ", "ADV", "ADP", "AUX", "DET", "NUM"),
    *("PRON", "PART", "CCONJ", "SCONJ", "PUNCT", "X"),
)
WEIGHTS = Path(__file__).parent / "data" / "tagger.safetensors"
_BLOCK_WORDS = 2048  # keeps the activations in the processor's cache


def tag(sentences: Sequence[Sequence[str]]) -> list[list[str]]:
    """A tag for each lower-case word or mark of each English sentence."""
    tagged: list[list[str]] = []
    start = size = 0
    for end, sentence in enumerate(sentences, 1):
        size += len(sentence) + 1
        if size >= _BLOCK_WORDS or end == len(sentences):
            tagged += _tag_block(sentences[start:end])
            start, size = end, 0
    return tagged


def features(word: str) -> tuple[str, ...]:
    """The word, its endings and its shape. Those met in training have a vector each."""
    shape = "9" if word[:1].isdigit() else "a" if word[:1].isalpha() else "."
    shape += "-" * ("-" in word) + "9" * word[-1:].isdigit()
    return f"={word}", f"4{word[-4:]}", f"3{word[-3:]}", f"2{word[-2:]}", f"~{shape}"


def _tag_block(sentences: Sequence[Sequence[str]]) -> list[list[str]]:
    rows, weights = _load()
    # One long sequence, with a zero vector at each border so that sentences cannot see each other.
    distinct: dict[str, int] = {}
    sequence = [-1]
    for sentence in sentences:
        sequence += [distinct.setdefault(word, len(distinct)) for word in sentence]
        sequence.append(-1)
    ids = [[rows.get(feature, 0) for feature in features(word)] for word in [*distinct, ""]]
    index = np.array(sequence)
    inside = (index >= 0)[:, None]
    x = weights["embedding"][ids].sum(axis=1)[index] * inside  # (tokens, width)
    for kernel, bias in zip(weights["kernels"], weights["biases"], strict=True):
        window = np.concatenate([x[:-2], x[1:-1], x[2:]], axis=1)  # (tokens - 2, 3 * width)
        x[1:-1] += np.maximum(window @ kernel + bias, 0) * inside[1:-1]
    found = iter((x @ weights["output"]).argmax(axis=1)[index >= 0].tolist())
    return [[TAGS[next(found)] for _ in sentence] for sentence in sentences]


@cache
def _load() -> tuple[dict[str, int], dict[str, np.ndarray]]:
    with safe_open(WEIGHTS, framework="numpy") as file:
        known = file.metadata()["features"].split(" ")
        names = file.keys()
        weights = {name: file.get_tensor(name).astype(np.float32) for name in names}
    return {feature: row for row, feature in enumerate(known, 1)}, weights  # row 0 is all zeros
