"""What an encoder is."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from PIL import Image

PERFECT_COSINE = 0.25  # text and image vectors lie apart: no caption's cosine gets this high


class Encoder(Protocol):
    """Must be safe to call from several threads."""

    @property
    def name(self) -> str:
        """Libraries record it, and refuse vectors made under another."""

    @property
    def side_px(self) -> int:
        """Pictures may be decoded at any size with both sides this long or longer."""

    @property
    def batch_size(self) -> int: ...

    @property
    def workers(self) -> int:
        """How many batches at once keep the device busy."""

    def encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        """RGB images -> [images, dimensions], of any length."""


@runtime_checkable
class TextEncoder(Protocol):
    """An encoder that also places sentences near the pictures they describe."""

    def encode_text(self, texts: Sequence[str]) -> np.ndarray: ...


def spread_of(vectors: np.ndarray) -> float:
    """One standard deviation for all numbers, so that a nearly constant one is not magnified."""
    return max(float(np.sqrt(vectors.var(0).mean())), 1e-3)


def unit(vectors: np.ndarray) -> np.ndarray:
    """float32 vectors of length 1 along the last axis; zeros stay zeros."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-12))
