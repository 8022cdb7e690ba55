"""The ways to caption a picture, and the steps that they share."""

import cutline.methods.auto.pipeline  # each of these registers its methods
import cutline.methods.baselines
import cutline.methods.isia.method
import cutline.methods.library.method
import cutline.methods.mcdm  # noqa: F401
from cutline.methods.query import Batch
from cutline.methods.registry import METHODS, Method, find_method
from cutline.methods.results import Caption, Evidence
from cutline.methods.settings import Settings

__all__ = ["METHODS", "Batch", "Caption", "Evidence", "Method", "Settings", "find_method"]
