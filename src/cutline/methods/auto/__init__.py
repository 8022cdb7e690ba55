"""The default method: a vision-language model proposes, and a fitted ranking decides."""

from cutline.methods.auto.pipeline import caption_batch
from cutline.methods.auto.ranker import CRITERIA
from cutline.methods.registry import METHODS, Pipeline

METHODS["auto"] = Pipeline("auto", caption_batch, CRITERIA)
