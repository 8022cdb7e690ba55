"""A library caption's confidence, and whether a picture is out of the library's distribution."""

from collections.abc import Iterable

import numpy as np

from cutline.methods.criteria import grounded, likeness
from cutline.methods.query import Batch, Query, once
from cutline.methods.ranking import Candidate
from cutline.store import Hit
from cutline.text.stopwords import content_of

OOD_CONFIDENCE = 0.25  # the most that a library's caption of a picture unlike it can earn
_SUPPORTING_HITS = 10
_FAMILIAR_COSINE = 0.85
_DUPLICATES_WITHIN = 0.02
_GAP = 0.035


def is_right(caption: str, references: Iterable[str]) -> bool:
    """The event whose probability `confidence` is."""
    return _support(caption, set().union(*map(content_of, references))) >= 0.5


def _support(caption: str, said: set[str]) -> float:
    claimed = set(content_of(caption))
    return len(claimed & said) / max(len(claimed), 1)


def _mean_support(caption: str, hits: list[Hit]) -> float:
    """The mean share of the caption's content words that each of the first hits uses."""
    shares = [
        _support(caption, {word for _, text in hit.captions for word in content_of(text)})
        for hit in hits[:_SUPPORTING_HITS]
    ]
    return sum(shares) / max(len(shares), 1)


def confidence_features(query: Query, chosen: Candidate) -> dict[str, float]:
    """What the calibrated model of confidence reads."""
    written = chosen.origin == "writer"
    # The detector knows only the subjects of the images that it saw; captions alone range wider.
    detectable = written or bool(query.similar_images)
    return {
        "nearest": query.nearest_cosine,
        "likeness": likeness(query, [chosen])[0],
        "neighbours": _mean_support(chosen.text, query.neighbours),
        "searched": _mean_support(chosen.text, query.searched),
        "concepts": grounded(query, [chosen])[0] * detectable,
        "length": float(np.log1p(len(content_of(chosen.text)))),
        "written": float(written),
    }


@once
def starter_likeness(batch: Batch) -> list[float]:
    assert batch.starter
    found = batch.starter.captions.search(batch.vectors, 1, batch.device)
    return [float(cosines[0]) for _, cosines in found]


def gap(query: Query) -> float:
    """How much better the starter's best caption fits the picture than the library's best."""
    if not (query.batch.starter and query.searched):
        return 0.0
    return starter_likeness(query.batch)[query.index] - query.searched[0].cosine


def most_gap(query: Query) -> float:
    return query.calibration.usual_gap + _GAP


def near_duplicates(query: Query) -> list[Hit]:
    """The examples that are far nearer than examples usually are, such as a burst's next frame."""
    least = max(query.calibration.duplicate_cosine, query.nearest_cosine - _DUPLICATES_WITHIN)
    return [hit for hit in query.similar_images if hit.cosine >= least]


def is_out_of_distribution(query: Query) -> bool:
    """Whether no image is near, or none is very near and no caption fits the subject."""
    if query.nearest_cosine >= max(_FAMILIAR_COSINE, query.calibration.ood_cosine) or query.copies:
        return False
    far = bool(query.similar_images) and query.nearest_cosine < query.calibration.ood_cosine
    return far or gap(query) > most_gap(query)
