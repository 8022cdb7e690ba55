"""Tell from two thumbnails whether a picture is a crop of another."""

import numpy as np
from PIL import Image

from cutline.encoders.pixels import block_means

_LEAST_SIDE = 0.45  # of the side that the largest crop of this shape would have
_MOST_AREA = 0.97  # with more it is no crop, and `same_picture` has had the last word
_SEARCHED_PX, _COMPARED_PX = 32, 48
_SCALES = 14
_LEAST_CORRELATION = 0.8  # at the coarse search
# In levels of 255, after brightness and contrast are matched. The worst block decides, because two
# portraits from one studio differ only in the face.
_MEAN_LEVELS_APART, _BLOCK_LEVELS_APART, _COLOUR_LEVELS_APART = 2.0, 7.0, 7.0
_LEAST_DETAIL = 2.0  # levels from pixel to pixel: a smooth part could be a crop of anything

Box = np.ndarray  # left, top and width, in the whole's pixels


def is_crop(part: Image.Image, whole: Image.Image) -> bool:
    """The limits err towards no: a false yes hands one person's name to another."""
    if min(*part.size, *whole.size) < _COMPARED_PX or (rough := _search(part, whole)) is None:
        return False
    from scipy.optimize import least_squares

    # Both are compared at a size that the whole's thumbnail can still resolve.
    tall, scale = part.height / part.width, _COMPARED_PX / max(part.size)
    size = round(part.width * scale), round(part.height * scale)
    wanted = _levels(part.resize(size, Image.Resampling.BILINEAR).convert("YCbCr"))
    planes = [plane.convert("F") for plane in whole.convert("YCbCr").split()]

    def cut(plane: int, box: Box) -> np.ndarray:
        left, top = max(box[0], 0), max(box[1], 0)
        right, bottom = min(box[0] + box[2], whole.width), min(box[1] + box[2] * tall, whole.height)
        region = min(left, right), min(top, bottom), max(right, 0), max(bottom, 0)
        return _smoothed(np.asarray(planes[plane].resize(size, Image.Resampling.BILINEAR, region)))

    def light_gap(box: Box) -> np.ndarray:
        found, light = cut(0, box), wanted[..., 0]
        gain = np.clip(light.std() / (found.std() + 1e-3), 0.75, 1.33)
        return (found - found.mean()) * gain - (light - light.mean())

    def residuals(step: np.ndarray) -> np.ndarray:
        return light_gap(rough + step - 1).ravel().astype(np.float64)

    fit = least_squares(residuals, np.ones(3), diff_step=0.05, bounds=(-9, 11), max_nfev=12)
    box = rough + fit.x - 1
    gap = np.abs(light_gap(box))
    return bool(
        box[2] ** 2 * tall <= _MOST_AREA * whole.width * whole.height
        and np.hypot(*np.gradient(wanted[..., 0])).mean() >= _LEAST_DETAIL
        and gap.mean() <= _MEAN_LEVELS_APART
        and _worst(gap) <= _BLOCK_LEVELS_APART
        and all(_worst(cut(c, box) - wanted[..., c]) <= _COLOUR_LEVELS_APART for c in (1, 2))
    )


def _search(part: Image.Image, whole: Image.Image) -> Box | None:
    """Where the part lies, by normalised cross-correlation at several scales."""
    step = max(whole.size) / _SEARCHED_PX
    scene = _grey(whole, whole.width / step, whole.height / step)
    widest = min(scene.shape[1], scene.shape[0] * part.width / part.height)
    best, box = _LEAST_CORRELATION, None
    for width in np.geomspace(_LEAST_SIDE * widest, widest, _SCALES):
        patch = _grey(part, width, width * part.height / part.width)
        patch -= patch.mean()
        windows = np.lib.stride_tricks.sliding_window_view(scene, patch.shape)
        products = np.einsum("yxij,ij->yx", windows, patch)
        spreads = windows.std((2, 3)) * patch.std() * patch.size + 1
        if (correlations := products / spreads).max() > best:
            top, left = np.unravel_index(correlations.argmax(), correlations.shape)
            best, box = correlations.max(), step * np.array([left, top, width])
    return box


def _grey(image: Image.Image, width: float, height: float) -> np.ndarray:
    size = max(round(width), 1), max(round(height), 1)
    return np.asarray(image.convert("L").resize(size, Image.Resampling.BILINEAR), np.float64)


def _levels(image: Image.Image) -> np.ndarray:
    return np.dstack([_smoothed(np.asarray(plane, np.float32)) for plane in image.split()])


def _smoothed(levels: np.ndarray) -> np.ndarray:
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(levels, 0.7)


def _worst(gap: np.ndarray) -> float:
    return float(np.abs(block_means(gap.astype(np.float32), 3)).max())
