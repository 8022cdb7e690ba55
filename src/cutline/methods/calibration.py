"""What a library's held-out examples taught: weights, confidence, and what is near or far."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

import numpy as np
from msgspec import Struct, field

from cutline.methods.criteria import grounded, likeness
from cutline.methods.query import Batch, Query, once
from cutline.methods.ranking import Candidate
from cutline.probability import expit
from cutline.store import Hit
from cutline.text.stopwords import content_of

OOD_CONFIDENCE = 0.25  # the most that a library's caption of a picture unlike it can earn
_SUPPORTING_HITS = 10
_FAMILIAR_COSINE = 0.85
_DUPLICATES_WITHIN = 0.02
_GAP = 0.035
# For a library too small to hold examples out. They lean on its own words: the neighbours'.
DEFAULT_WEIGHTS = {
    "reuse": {"neighbours": 0.35, "searched": 0.25, "likeness": 0.2, "source": 0.2},
    "library": {"neighbours": 0.3, "searched": 0.25, "coverage": 0.1, "drafts": 0.35},
}
FEATURES = ("nearest", "likeness", "neighbours", "searched", "concepts", "length", "written")
DEFAULT_COEFFICIENTS = {"bias": -9.0, "nearest": 7.0, "likeness": 20.0, "neighbours": 3.0}


class Calibration(Struct, frozen=True):
    """A field's `name` is its name in the file."""

    PART: ClassVar[str] = "Judge"

    weights: dict[str, dict[str, float]] = field(default_factory=DEFAULT_WEIGHTS.copy)
    coefficients: dict[str, float] = field(
        default_factory=DEFAULT_COEFFICIENTS.copy, name="calibration"
    )
    # A picture with no neighbour this near is out of distribution.
    ood_cosine: float = field(default=0.6, name="stranger_cosine")
    # A neighbour this near is far nearer than neighbours usually are.
    duplicate_cosine: float = field(default=0.93, name="twin_cosine")
    usual_gap: float = -0.02  # how much better the starter's captions fit than an example's own

    def confidence(self, features: Mapping[str, float]) -> float:
        """A logistic model of a caption's `FEATURES`."""
        logit = sum(weight * features.get(name, 1) for name, weight in self.coefficients.items())
        return float(expit(logit))


def calibration_of(query: Query) -> Calibration:
    return query.view.part(Calibration) or Calibration()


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
    return calibration_of(query).usual_gap + _GAP


def near_duplicates(query: Query) -> list[Hit]:
    """The examples that are far nearer than examples usually are, such as a burst's next frame."""
    least = max(calibration_of(query).duplicate_cosine, query.nearest_cosine - _DUPLICATES_WITHIN)
    return [hit for hit in query.similar_images if hit.cosine >= least]


def is_out_of_distribution(query: Query) -> bool:
    """Whether no image is near, or none is very near and no caption fits the subject."""
    least = calibration_of(query).ood_cosine
    if query.nearest_cosine >= max(_FAMILIAR_COSINE, least) or query.copies:
        return False
    far = bool(query.similar_images) and query.nearest_cosine < least
    return far or gap(query) > most_gap(query)
