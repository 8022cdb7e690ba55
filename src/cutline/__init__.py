"""Caption images on an ordinary CPU, in the words of your own collection."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    # ruff: noqa: F401
    from cutline.alt_text import check_alt_text, fill_alt_text
    from cutline.captioner import Captioner
    from cutline.errors import CutlineError, ImageError
    from cutline.evaluation.scoring import score_captions
    from cutline.library import Library
    from cutline.methods import Caption, Settings
    from cutline.search import PictureIndex
    from cutline.store.cache import clear_cache
    from cutline.store.offline import download
    from cutline.tagging.pictures import tag

# Our dependencies read these when they load, so they are set before anything else is imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

_HOMES = {
    "Caption": "cutline.methods",
    "Captioner": "cutline.captioner",
    "CutlineError": "cutline.errors",
    "ImageError": "cutline.errors",
    "Library": "cutline.library",
    "PictureIndex": "cutline.search",
    "Settings": "cutline.methods",
    "check_alt_text": "cutline.alt_text",
    "fill_alt_text": "cutline.alt_text",
    "clear_cache": "cutline.store.cache",
    "download": "cutline.store.offline",
    "score_captions": "cutline.evaluation.scoring",
    "tag": "cutline.tagging.pictures",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Names load on first use, so that `cutline --help` waits for none of them."""
    if name not in _HOMES:
        raise AttributeError(f"module 'cutline' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
