"""`auto` and `fast`: a large or a small writer proposes, and a fitted ranking decides."""

from cutline.methods.auto import pipeline, ranker
from cutline.methods.library.pools import LibrarySettings
from cutline.methods.registry import Method, register
from cutline.methods.settings import LIMITS

register(
    Method(
        "auto",
        pipeline.auto,
        ranker.CRITERIA,
        LibrarySettings,
        accepts=(*LIMITS, "detailed"),
        uses_starter=True,
        stand_in="fast",
    ),
    Method(
        "fast",
        pipeline.fast,
        ranker.WITHOUT_TEXT_TOWER,
        LibrarySettings,
        accepts=LIMITS,
        uses_starter=True,
    ),
)
