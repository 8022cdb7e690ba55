"""SigLIP's published weights, rewritten so that the same function suits int8.

Each normalisation's gain and offset move into the layers that read it, and the residual stream is
rotated (Ashkboos et al. 2024). A standardised token's few huge numbers then spread over all 768,
each about normal, so one fixed scale serves every picture and nothing needs calibrating.
"""

from collections.abc import Iterable
from itertools import product
from pathlib import Path

import numpy as np

from cutline.encoders.merging import first_apart
from cutline.encoders.siglip_towers import (
    FIRST_ROTATED,
    KEPT_TEXT,
    LAYERS,
    MLP_PARTS,
    TEXT_TOKENS,
    WIDTH,
    Weights,
)
from cutline.encoders.tensors import stored_tensors

MERGING = Path(__file__).with_name("merging.safetensors")  # training/merging.py makes it
TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"


def read(files: Iterable[Path], side: str) -> Weights:
    """The weights of the `vision` or the `text` tower."""
    prefix = f"{side}_model."
    return {
        name.removeprefix(prefix): tensor.read()
        for path in files
        for name, tensor in stored_tensors(path).items()
        if name.startswith(prefix) and name != TOKEN_TABLE
    }


def rotation(width: int = WIDTH) -> np.ndarray:
    """It keeps a vector's mean, and so commutes with standardising."""
    columns = np.random.default_rng(0).standard_normal((2, width, width))
    columns[:, :, 0] = 1
    first, second = np.linalg.qr(columns).Q
    return (first @ second.T).astype(np.float32)


def rotated(published: Weights, last_norm: str, last_readers: Iterable[str]) -> Weights:
    """Uses up `published`: its matrices are turned in place, as a second set would take 340 MB."""
    weights, turn = dict(published), rotation()
    weights["rotation.weight"] = turn.T

    def fold(norm: str, readers: Iterable[str]) -> None:
        gain, offset = weights.pop(f"{norm}.weight"), weights.pop(f"{norm}.bias")
        for name in readers:
            matrix = weights[f"{name}.weight"]
            weights[f"{name}.bias"] = weights[f"{name}.bias"] + matrix @ offset
            matrix[:] = (matrix * gain) @ turn

    for name in (f"encoder.layers.{layer}" for layer in range(FIRST_ROTATED, LAYERS)):
        fold(f"{name}.layer_norm1", (f"{name}.self_attn.{role}_proj" for role in "qkv"))
        fold(f"{name}.layer_norm2", [f"{name}.mlp.fc1"])
        for writer in product(("self_attn.out_proj", "mlp.fc2"), ("weight", "bias")):
            key = ".".join((name, *writer))
            weights[key][:] = turn.T @ weights[key]
        if (merge := f"{name}.merge.weight") in weights:
            weights[merge] = weights[merge] @ turn
    fold(last_norm, last_readers)
    return _with_mlps_in_parts(weights)


def _with_mlps_in_parts(whole: Weights) -> Weights:
    weights = dict(whole)
    for name in whole:
        layer, _, kind = name.rpartition(".")
        if layer.endswith(".fc2") and kind == "bias":
            weights[f"{layer}.0.bias"] = weights.pop(name)
        elif layer.endswith((".fc1", ".fc2")):
            parts = np.split(weights.pop(name), MLP_PARTS, axis=int(layer.endswith(".fc2")))
            weights |= {f"{layer}.{at}.{kind}": part for at, part in enumerate(parts)}
    return weights


def with_flat_patches(published: Weights) -> dict[str, np.ndarray]:
    """The convolution that embeds patches, as a matrix over each patch's pixels."""
    name = "embeddings.patch_embedding.weight"
    return {**published, name: published[name].transpose(0, 2, 3, 1).reshape(WIDTH, -1)}


def for_images(published: Weights) -> Weights:
    weights, head = with_flat_patches(published), "head.attention"
    for kind in ("weight", "bias"):
        stacked = weights.pop(f"{head}.in_proj_{kind}")
        for role, part in zip("qkv", np.split(stacked, 3), strict=True):
            weights[f"{head}.{role}_proj.{kind}"] = part
    asked = weights["head.probe"] @ weights[f"{head}.q_proj.weight"].T
    weights["head.query"] = asked + weights[f"{head}.q_proj.bias"]
    return rotated(weights, "post_layernorm", (f"{head}.{role}_proj" for role in "kv"))


def for_text(published: Weights) -> Weights:
    """Only the last token is read, so it goes first, where merging can leave it alone."""
    weights, positions = dict(published), "embeddings.position_embedding.weight"
    weights[positions] = np.roll(weights[positions], 1, axis=0)
    weights[f"encoder.layers.{min(KEPT_TEXT)}.merge.offsets"] = first_apart(TEXT_TOKENS)
    return rotated(weights, "final_layer_norm", ["head"])
