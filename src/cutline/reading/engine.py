"""OCR by RapidOCR on OpenVINO, with the models that come in its wheel."""

import functools
import importlib.util
import math
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from PIL import Image

from cutline.errors import CutlineError, require
from cutline.formats import ImageInput, load_image
from cutline.reading.page import Line, Page

# Named, because RapidOCR downloads any model that it is left to find.
_MODELS = {
    "Det": "PP-OCRv6_det_small.onnx",
    "Cls": "ch_ppocr_mobile_v2.0_cls_mobile.onnx",
    "Rec": "PP-OCRv6_rec_small.onnx",
}
_MOST_PIXELS = 1_500_000  # an A4 page at 125 dots an inch
_FEWEST_PIXELS = 200_000  # a smaller picture is enlarged, at most twofold
_LONGEST_SIDE_PX = 8_000
_MARGIN_PX = 16  # the detector misses letters that touch an edge
_running = threading.Lock()  # the engine has one inference request, which uses every core


@functools.cache
def is_installed() -> bool:
    """Whether the `ocr` extra is there. Nothing is imported."""
    return importlib.util.find_spec("rapidocr") is not None


def require_engine() -> ModuleType:
    return require("rapidocr", "ocr", "Reading text")


def read(image: ImageInput) -> Page:
    """Thread-safe. Raises `ImageError` if the picture cannot be decoded."""
    fitted = _fitted(load_image(image, math.isqrt(_MOST_PIXELS)))
    margins = (_MARGIN_PX, _MARGIN_PX), (_MARGIN_PX, _MARGIN_PX), (0, 0)
    pixels = np.pad(np.asarray(fitted)[..., ::-1], margins, "edge")  # BGR
    with _running:
        found = _engine()(pixels)
    if not getattr(found, "txts", None):
        return Page((), *fitted.size)
    lines = map(_line, found.txts, found.scores, np.asarray(found.boxes) - _MARGIN_PX)
    return Page(tuple(lines), *fitted.size)


def _fitted(image: Image.Image) -> Image.Image:
    pixels = image.width * image.height
    scale = math.sqrt(min(max(pixels, _FEWEST_PIXELS), _MOST_PIXELS) / pixels)
    scale = min(scale, 2, _LONGEST_SIDE_PX / max(image.size))
    size = math.ceil(image.width * scale), math.ceil(image.height * scale)
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3)


def _line(text: str, confidence: float, corners: np.ndarray) -> Line:
    sides = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
    box = *corners.min(0).tolist(), *corners.max(0).tolist()
    return Line(" ".join(text.split()), float(confidence), *box, float(sides.min()))


@functools.cache
def _engine() -> Any:
    rapidocr = require_engine()
    settings: dict[str, Any] = {
        "Global.log_level": "critical",
        "Global.use_preprocess_img": False,
        "Global.use_vertical_padding": False,
        "Det.limit_type": "max",
        "Det.limit_side_len": 2 * _LONGEST_SIDE_PX,
        # One line at a time and unpadded: padding costs as much as letters do.
        "Rec.rec_batch_num": 1,
        "Rec.rec_img_shape": [3, 48, 48],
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
