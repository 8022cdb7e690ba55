"""Tell from pixels whether two images are the same picture. Look-alikes fool vectors."""

import io

import numpy as np
from PIL import Image, ImageFilter

THUMBNAIL_PX = 160
_COMPARED_PX = 80
_HASH_BITS_APART = 14
_BLOCK_LEVELS_APART = 8  # of 255, in the block that differs most
_MEAN_LEVELS_APART = 1.25
_COLOUR_LEVELS_APART = 5
_UNEVENNESS = 5
_BLANK_LEVELS = 4
_COSINES = np.cos(np.pi * np.outer(np.arange(1, 9), np.arange(32) + 0.5) / 32)  # low DCT rows


def thumbnail(image: Image.Image) -> Image.Image:
    """The picture within 160 pixels. Hashes and comparisons all start from it."""
    scale = min(THUMBNAIL_PX / max(image.size), 1)
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return image.resize(size, Image.Resampling.BILINEAR, reducing_gap=3)


def to_jpeg(small: Image.Image) -> bytes:
    file = io.BytesIO()
    small.save(file, "JPEG", quality=85, comment=b"")  # Pillow would copy the original's comment
    return file.getvalue()


def from_jpeg(jpeg: bytes) -> Image.Image:
    return Image.open(io.BytesIO(jpeg), formats=["JPEG"]).convert("RGB")


def perceptual_hash(small: Image.Image) -> int:
    """The signs of 64 low frequencies, as a signed integer that SQLite can hold."""
    grey = np.asarray(small.convert("L").resize((32, 32), Image.Resampling.BILINEAR), np.float64)
    frequencies = _COSINES @ grey @ _COSINES.T
    return int(np.packbits(frequencies > 1e-6).view(">i8")[0])


def hashes_agree(first: int, second: int, bits_apart: int = _HASH_BITS_APART) -> bool:
    """True of copies, and of some look-alikes: `same_picture` has the last word."""
    return ((first ^ second) & (2**64 - 1)).bit_count() <= bits_apart


def same_picture(small: Image.Image, jpeg: bytes) -> bool:
    """Whether no region differs by more than resizing and compression explain.

    The worst block decides, because two portraits from one studio differ only in the face. A false
    yes hands one person's name to another, so the limits turn away a few true copies.
    """
    stored = from_jpeg(jpeg)
    # After the same compression, an untouched picture does not differ at all.
    again = from_jpeg(to_jpeg(small.resize(stored.size)))
    pair = [image.convert("YCbCr") for image in (again, stored)]
    size = _COMPARED_PX, _COMPARED_PX
    coarse = [i.resize(size, Image.Resampling.BILINEAR).filter(ImageFilter.SMOOTH) for i in pair]
    gap = np.asarray(coarse[0], np.float32) - np.asarray(coarse[1])  # [80, 80, 3]
    light = block_means(np.abs(gap[..., 0]), 2)
    return bool(
        light.max() <= _BLOCK_LEVELS_APART
        and light.mean() <= _MEAN_LEVELS_APART
        and all(np.abs(block_means(gap[..., c], 4)).max() <= _COLOUR_LEVELS_APART for c in (1, 2))
        and _unevenness(*(np.asarray(image, np.float32)[..., 0] for image in pair)) <= _UNEVENNESS
    )


def _unevenness(first: np.ndarray, second: np.ndarray) -> float:
    """The worst block's difference over the usual one at edges.

    Resampling disturbs all edges alike; a name filled in on a form disturbs only its own.
    """
    gaps = block_means(np.abs(first - second), 4)
    edges = block_means(np.hypot(*np.gradient(np.pad(second, 1, "edge")))[1:-1, 1:-1], 4)
    return float(gaps.max() / (np.average(gaps, weights=edges + 1e-3) + 0.25))


def block_means(levels: np.ndarray, side_px: int) -> np.ndarray:
    return np.asarray(Image.fromarray(levels).reduce(side_px))


def is_blank(small: Image.Image) -> bool:
    """One colour from edge to edge."""
    return all(high - low <= _BLANK_LEVELS for low, high in small.getextrema())  # type: ignore[misc]


def colourfulness(small: Image.Image) -> float:
    """How far, in levels of 255, all but a fiftieth of the pixels lie from the usual tint."""
    chroma = np.asarray(small.resize((64, 64)).convert("YCbCr"), np.float32)[..., 1:].reshape(-1, 2)
    return float(np.percentile(np.linalg.norm(chroma - np.median(chroma, 0), axis=1), 98))
