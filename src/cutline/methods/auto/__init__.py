"""`auto` and `fast`: a large or a small writer proposes, and a fitted ranking decides."""

from cutline.methods.auto import pipeline, ranker
from cutline.methods.registry import METHODS, Pipeline

METHODS["auto"] = Pipeline("auto", pipeline.auto, ranker.CRITERIA, uses_large_writer=True)
METHODS["fast"] = Pipeline("fast", pipeline.fast, ranker.WITHOUT_TEXT_TOWER)
