"""The recipes, and the proposers and criteria that they are made of."""

from cutline.methods import auto, baselines, mcdm  # noqa: F401  (each registers itself)
from cutline.methods.isia import method  # noqa: F401
from cutline.methods.postprocess import caption_batch
from cutline.methods.query import Batch
from cutline.methods.ranking import check
from cutline.methods.registry import METHODS, Method, find_method
from cutline.methods.results import Candidate, Caption, Evidence
from cutline.methods.settings import Settings

__all__ = [
    "METHODS",
    "Batch",
    "Candidate",
    "Caption",
    "Evidence",
    "Method",
    "Settings",
    "caption_batch",
    "check",
    "find_method",
]
