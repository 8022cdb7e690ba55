"""The standard caption metrics, without Java. docs/reference/metrics.md defines each."""

from cutline.metrics.cider import cider_d
from cutline.metrics.scores import Difference, Id, Scores, compare, score

__all__ = ["Difference", "Id", "Scores", "cider_d", "compare", "score"]
