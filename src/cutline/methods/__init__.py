"""The recipes, and the proposers and criteria that they are made of."""

from cutline.methods import auto, baselines, isia, mcdm, own  # noqa: F401  (each registers itself)
from cutline.methods.flow import check
from cutline.methods.house import caption_batch
from cutline.methods.query import Batch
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
