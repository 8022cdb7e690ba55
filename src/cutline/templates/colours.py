"""Name the colours of the thing in a picture's middle, from its pixels.

An image vector tells what a thing is better than what colour it has, and mixes in the background.
"""

import numpy as np
from PIL import Image

from cutline.probability import softmax

# The basic colour terms of English, and beige, each with shades that it has in photographs (sRGB).
_SHADES = {
    "black": "000000 1c1c1c 303032",
    "white": "ffffff e6e6e6 d2d2d0",
    "grey": "555555 808080 aaaaaa",
    "red": "e01020 a01820 701824",
    "orange": "ff8010 e06420",
    "yellow": "ffe020 d0b830 f0e080",
    "green": "20a030 205028 606838 90c890 20a080",
    "blue": "2040d0 1c2848 406090 90b4dc 20a0c0 205060",
    "purple": "702890 482850 a888c0 801860",
    "pink": "f8b0c0 f05090 f07078 c88898",
    "brown": "804820 483024 806450",
    "beige": "d8c4a0 b8a48c",
}
BASIC_COLOURS = tuple(_SHADES)
_PALETTE = np.frombuffer(bytes.fromhex(" ".join(_SHADES.values())), np.uint8).reshape(-1, 3)
_BASIC = np.repeat(np.eye(len(_SHADES)), [len(s.split()) for s in _SHADES.values()], axis=0)
_SRGB_TO_XYZ = np.array(  # over the white point, D65
    [[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0178, 0.1095, 0.8728]]
)
_SIDE_PX = 32
_PLACES = np.mgrid[-1 : 1 : _SIDE_PX * 1j, -1 : 1 : _SIDE_PX * 1j].reshape(2, -1)
_CENTRE, _BORDER = np.exp(-4 * (_PLACES**2).sum(0)), np.abs(_PLACES).max(0) > 0.9
_SAME_SURFACE, _SAME_SHADE = 5.0, 6.0  # standard deviations, in CIELAB units
_LEAST_SHARE = 0.03  # that any colour is taken to have, as the foreground may be misjudged


def histogram(small: Image.Image | None) -> np.ndarray:
    """The foreground's share of each shade. With no picture they are equal."""
    if small is None:
        return np.full(len(_PALETTE), 1 / len(_PALETTE))
    pixels = _lab(np.asarray(small.resize((_SIDE_PX, _SIDE_PX))).reshape(-1, 3))
    distances = _squared_distances(_by_hue(pixels), _by_hue(_lab(_PALETTE)))
    weights = _foreground(pixels)
    return weights @ softmax(-distances / (2 * _SAME_SHADE**2)) / weights.sum()


def basic_shares(histograms: np.ndarray) -> np.ndarray:
    """[..., shades] -> [..., basic colours], none of them zero."""
    return histograms @ _BASIC + _LEAST_SHARE


def _foreground(pixels: np.ndarray) -> np.ndarray:
    """A pixel weighs more the more central it is, and the rarer its colour is along the border."""
    points = (pixels * [0.5, 1, 1]).astype(np.float32)  # folds and shadows change the lightness
    alike = np.exp(-np.minimum(_squared_distances(points, points) / (2 * _SAME_SURFACE**2), 50))
    middle, border = alike @ _CENTRE / _CENTRE.sum(), alike[:, _BORDER].mean(1)
    return _CENTRE * (middle / (middle + border)) ** 3


def _lab(levels: np.ndarray) -> np.ndarray:
    """sRGB [n, 3] -> CIELAB"""
    rgb = levels / 255
    xyz = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92) @ _SRGB_TO_XYZ.T
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=1)


def _by_hue(lab: np.ndarray) -> np.ndarray:
    """Chroma on a log scale: a faint tint changes a colour's name, and a stronger one does not."""
    chroma = np.linalg.norm(lab[:, 1:], axis=1, keepdims=True) + 1e-6
    return np.hstack([0.6 * lab[:, :1], lab[:, 1:] / chroma * 24 * np.log1p(chroma / 8)])


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first**2).sum(1)[:, None] - 2 * first @ second.T + (second**2).sum(1)
