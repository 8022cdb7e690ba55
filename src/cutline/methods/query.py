"""What is known about a picture. Each thing is worked out when first asked for, once a batch."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from cutline.encoders import Picture, pixels
from cutline.errors import LibraryError
from cutline.language import Language
from cutline.methods.calibration import Calibration
from cutline.methods.settings import Settings
from cutline.runtime import Device
from cutline.store import Hit, View
from cutline.store.manifest import Part
from cutline.tagging.concepts import Concepts
from cutline.text.stopwords import content_of

T = TypeVar("T")
P = TypeVar("P", bound=Part)
_PERFECT_LIKENESS = 0.25  # text and image vectors lie apart: no caption's cosine gets this high
_CAPTION_REACH = 0.03  # captions within this of the best one stand in for similar images


@dataclass(eq=False)
class Batch:
    """Pictures that one library answers together. Nothing about one depends on the others."""

    view: View
    pictures: Sequence[Picture]
    settings: Settings = field(default_factory=Settings)
    device: Device = "cpu"
    starter: View | None = None  # None when it is `view`, or has another encoder
    _known: dict[Callable[..., Any], Any] = field(default_factory=dict, init=False)

    @cached_property
    def vectors(self) -> np.ndarray:
        return np.stack([picture.vector for picture in self.pictures])

    def queries(self) -> list["Query"]:
        return [Query(self, at) for at in range(len(self.pictures))]

    def part(self, kind: type[P]) -> P:
        if (part := self.view.part(kind)) is None:
            raise LibraryError(
                f"this library has no {kind.__name__.lower()} part; run cutline learn"
            )
        return part

    def each(self, work: Callable[["Batch"], Sequence[T]]) -> Sequence[T]:
        """`work(self)`, which gives one result a picture, run only once."""
        if work not in self._known:
            self._known[work] = work(self)
        return self._known[work]


def _similar_images(batch: Batch) -> list[list[Hit]]:
    s = batch.settings
    count = max(s.max_neighbours, s.min_neighbours, s.density_neighbours, s.consensus_neighbours)
    return batch.view.similar_images(batch.vectors, count, batch.device)


def _similar_captions(batch: Batch) -> list[list[Hit]]:
    return batch.view.similar_captions(batch.vectors, batch.settings.searched, batch.device)


def _detected(batch: Batch) -> list[np.ndarray]:
    return list(batch.part(Concepts).detect(batch.vectors))


class Query:
    """One picture of a batch. Proposers and criteria read it, and may add notes for the user."""

    def __init__(self, batch: Batch, at: int) -> None:
        self.batch, self._at = batch, at
        self.view, self.settings = batch.view, batch.settings
        self.picture = batch.pictures[at]
        self.language, self.calibration = (
            batch.part(Language),
            batch.view.part(Calibration) or Calibration(),
        )
        self.notes: list[str] = []
        self.doubtful = False  # set by a proposer whose caption a person must check
        self.shown: list[Hit] | None = None  # the neighbours that the method used, if it says
        self._known: dict[Callable[..., Any], Any] = {}

    def mine(self, work: Callable[[Batch], Sequence[T]]) -> T:
        """This picture's share of work that is done for the whole batch."""
        return self.batch.each(work)[self._at]

    def once(self, work: Callable[["Query"], T]) -> T:
        """`work(self)`, run only once however many criteria ask."""
        if work not in self._known:
            self._known[work] = work(self)
        return self._known[work]

    @property
    def similar_images(self) -> list[Hit]:
        return self.mine(_similar_images)

    @property
    def searched(self) -> list[Hit]:
        """Captions whose text vectors lie near the picture's."""
        return self.mine(_similar_captions)

    @cached_property
    def neighbours(self) -> list[Hit]:
        """Similar images, nearest first; or, if there are none, the captions that fit best."""
        if self.similar_images:
            return self.similar_images
        if not self.searched:
            raise LibraryError(
                "this library has no images to compare with, nor captions that its encoder can "
                "search; learn some captioned images first"
            )
        return [h for h in self.searched if h.cosine >= self.searched[0].cosine - _CAPTION_REACH]

    @cached_property
    def distances(self) -> np.ndarray:
        """To each of `neighbours`: Euclidean between unit vectors, so from 0 to 2."""
        cosines = np.array([hit.cosine for hit in self.neighbours])
        if self.similar_images:
            return np.sqrt(np.maximum(2 - 2 * cosines, 0))
        return np.maximum(_PERFECT_LIKENESS - cosines, 0)

    @property
    def nearest_cosine(self) -> float:
        return self.similar_images[0].cosine if self.similar_images else 0.0

    @property
    def is_blank(self) -> bool:
        return self.picture.thumbnail is not None and pixels.is_blank(self.picture.thumbnail)

    @cached_property
    def copies(self) -> list[Hit]:
        return self.view.copies(self.picture, self.similar_images)

    @cached_property
    def concept_probabilities(self) -> np.ndarray:
        """For each of the detector's words; without images to train it, how many hits use it."""
        concepts = self.batch.part(Concepts)
        if concepts.layers:
            return self.mine(_detected)
        texts = [text for hit in self.neighbours[:10] for _, text in hit.captions]
        counts = Counter(word for text in texts for word in set(content_of(text)))
        return np.array([counts[word] / len(texts) for word in concepts.words])

    @cached_property
    def concepts(self) -> dict[str, float]:
        """The words detected above the threshold, likeliest first."""
        probabilities, known = self.concept_probabilities, self.batch.part(Concepts).words
        found = np.flatnonzero(probabilities >= self.settings.concept_threshold)
        return {known[i]: float(probabilities[i]) for i in found[np.argsort(-probabilities[found])]}
