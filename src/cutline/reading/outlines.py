"""Find the red boxes and rings that manuals draw around what they point to."""

import numpy as np
from PIL import Image

from cutline.reading.page import Box

_SMALLEST_PX = 14, 30  # height and width; a red letter is smaller


def red_outlines(image: Image.Image) -> tuple[Box, ...]:
    from scipy import ndimage

    red, green, blue = (np.asarray(band, np.int16) for band in image.split())
    others = np.maximum(green, blue)
    is_red = (red > others + 90) & (others < 110) & (green < blue + 40)
    labels, _ = ndimage.label(is_red, np.ones((3, 3)))
    return tuple(
        Box(columns.start, rows.start, columns.stop, rows.stop)
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1)
        if _is_ring(labels[rows, columns] == label)
    )


def _is_ring(shape: np.ndarray) -> bool:
    """Closed and thin: a red button is not."""
    from scipy import ndimage

    if shape.shape[0] < _SMALLEST_PX[0] or shape.shape[1] < _SMALLEST_PX[1]:
        return False
    enclosed = ndimage.binary_fill_holes(shape)
    return bool(enclosed.mean() > 0.7 and shape.sum() < 0.45 * enclosed.sum())
