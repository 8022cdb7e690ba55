"""The ways to caption a picture, and the steps that they share."""

from cutline.methods import auto, baselines, isia, library, mcdm  # noqa: F401  (they register)
from cutline.methods.query import Batch, Query
from cutline.methods.ranking import Candidate
from cutline.methods.registry import METHODS, Method, find_method
from cutline.methods.results import Caption, Evidence
from cutline.methods.settings import Settings

__all__ = [
    "METHODS",
    "Batch",
    "Candidate",
    "Caption",
    "Evidence",
    "Method",
    "Query",
    "Settings",
    "find_method",
]
