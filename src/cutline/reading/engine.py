"""OCR by RapidOCR on OpenVINO, with the models that come in its wheel."""

import functools
import importlib.util
import math
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from PIL import Image

from cutline.errors import CutlineError, require
from cutline.formats import ImageInput, load_image
from cutline.reading.outlines import red_outlines
from cutline.reading.page import Box, Line, Page
from cutline.reading.spelling import rejoined

# Named, because RapidOCR downloads any model that it is left to find.
_MODELS = {"Det": "PP-OCRv6_det_small.onnx", "Rec": "PP-OCRv6_rec_small.onnx"}
PAGE_PIXELS = 1_500_000  # an A4 page at 125 dots an inch
SIGN_PIXELS = 400_000  # enough for large letters, and time goes by the pixel
_FEWEST_PIXELS = 200_000  # a smaller picture is enlarged, at most twofold
_LONGEST_SIDE_PX = 8_000
_MARGIN_PX = 16  # the detector misses letters that touch an edge
_UPRIGHT = 0.9  # a line read with less confidence is also tried upside down
_LINE_PX = 48  # the height at which the recogniser reads
_WIDTH_STEP = 1.15
_THICKEST_PX = 256  # of a line that the detector keeps in one piece
_running = threading.Lock()  # the engine has one inference request, which uses every core


@functools.cache
def is_installed() -> bool:
    """Whether the `ocr` extra is there. Nothing is imported."""
    return importlib.util.find_spec("rapidocr") is not None


def require_engine() -> ModuleType:
    return require("rapidocr", "ocr", "Reading text")


def read(image: ImageInput, most_pixels: int = PAGE_PIXELS) -> Page:
    """Thread-safe. Raises `ImageError` if the picture cannot be decoded."""
    fitted = _fitted(load_image(image, math.isqrt(most_pixels)), most_pixels)
    margins = (_MARGIN_PX, _MARGIN_PX), (_MARGIN_PX, _MARGIN_PX), (0, 0)
    pixels = np.pad(np.asarray(fitted)[..., ::-1], margins, "edge")  # BGR
    with _running:
        lines = tuple(_lines(pixels))
    return Page(lines, *fitted.size, red_outlines(fitted))


def _fitted(image: Image.Image, most_pixels: int) -> Image.Image:
    pixels = image.width * image.height
    scale = math.sqrt(min(max(pixels, _FEWEST_PIXELS), most_pixels) / pixels)
    scale = min(scale, 2, _LONGEST_SIDE_PX / max(image.size))
    size = math.ceil(image.width * scale), math.ceil(image.height * scale)
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3)


def _lines(pixels: np.ndarray) -> Iterator[Line]:
    boxes = _detect(pixels)
    for corners, crop in zip(boxes, _engine().crop_text_regions(pixels, boxes), strict=True):
        score, text, chances = _recognise(crop)
        along, down = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1).tolist()
        vertical = down >= 1.5 * along  # RapidOCR turns such a crop, as for a book's spine
        # RapidOCR's own classifier of direction turns good lines too: "8000" into "0008".
        if vertical or (score < _UPRIGHT and along > 2 * down):
            score, text, chances = max((score, text, chances), _recognise(crop[::-1, ::-1]))
        if vertical:
            text, chances = rejoined(text, chances)
        inside = corners - _MARGIN_PX
        box = Box(*inside.min(0).tolist(), *inside.max(0).tolist())
        length, thickness = (down, along) if vertical else (along, down)
        yield Line(text, score, chances, box, length, thickness, vertical)


def _detect(pixels: np.ndarray) -> np.ndarray:
    """[lines, 4 corners, xy]. The detector breaks up huge letters, so it looks again, smaller."""
    boxes = _engine()(pixels, use_rec=False).boxes
    if boxes is None:
        return np.empty((0, 4, 2), np.float32)
    is_huge = _thickness(boxes) > _THICKEST_PX
    if not is_huge.any():
        return boxes
    factor = math.ceil(2 * _thickness(boxes).max() / _THICKEST_PX)
    whole = factor * _detect(np.asarray(Image.fromarray(pixels).reduce(factor)))
    whole = whole[_thickness(whole) > _THICKEST_PX / 2]
    if not len(whole):
        return boxes
    centres = boxes.mean(1)[:, None]
    is_inside = ((whole.min(1) < centres) & (centres < whole.max(1))).all(-1)  # [boxes, whole]
    is_piece = (is_inside & (_thickness(boxes)[:, None] > _thickness(whole) / 5)).any(-1)
    found = np.concatenate([whole, boxes[~is_piece]])
    return found[np.argsort(found[:, 0, 1], kind="stable")]


def _thickness(boxes: np.ndarray) -> np.ndarray:
    return np.linalg.norm(boxes[:, [1, 3]] - boxes[:, :1], axis=-1).min(-1)


def _recognise(crop: np.ndarray) -> tuple[float, str, tuple[float, ...]]:
    """The mean probability of the characters, the text, and each word's lowest probability."""
    found = _engine().recognize_txt([_standard(crop)])
    text, chances = found.txts[0], found.word_results[0].confs
    # A doubtful colon or bullet beside a word casts no doubt on the word.
    cores = re.finditer(r"[:;,·•]*(\S+?)[:;,·•]*(?!\S)", text)
    lowest = tuple(min(chances[slice(*word.span(1))]) for word in cores)
    return float(found.scores[0]), " ".join(text.split()), lowest


def _standard(crop: np.ndarray) -> np.ndarray:
    """Stretched to one of a few widths, because OpenVINO keeps megabytes for each that it meets."""
    height, width = crop.shape[:2]
    steps = max(math.ceil(math.log(width / height, _WIDTH_STEP)), 0)
    size = round(_LINE_PX * _WIDTH_STEP**steps), _LINE_PX
    return np.asarray(Image.fromarray(crop).resize(size, Image.Resampling.BILINEAR))


@functools.cache
def _engine() -> Any:
    rapidocr = require_engine()
    settings: dict[str, Any] = {
        "Global.log_level": "critical",
        "Global.use_cls": False,
        "Global.return_word_box": True,  # which brings each character's probability
        "Global.use_preprocess_img": False,
        "Global.use_vertical_padding": False,
        "Det.limit_type": "max",
        "Det.limit_side_len": 2 * _LONGEST_SIDE_PX,
        # One line at a time and unpadded: padding costs as much as letters do.
        "Rec.rec_batch_num": 1,
        "Rec.rec_img_shape": [3, _LINE_PX, _LINE_PX],
        "EngineConfig.openvino.enable_cpu_pinning": False,
    }
    for stage, name in _MODELS.items():
        path = Path(rapidocr.__path__[0], "models", name)
        if not path.is_file():
            raise CutlineError(
                f"this release of RapidOCR lacks {name}; in Cutline's folder, run: "
                'pip install ".[ocr]"'
            )
        settings[f"{stage}.model_path"] = str(path)
        settings[f"{stage}.engine_type"] = rapidocr.EngineType.OPENVINO
    return rapidocr.RapidOCR(params=settings)
