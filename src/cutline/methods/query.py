"""What is known about a picture. Each thing is worked out when first asked for, and then kept."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np

from cutline.encoders import Picture, pixels
from cutline.errors import LibraryError
from cutline.language import Language
from cutline.methods.settings import Settings
from cutline.runtime.devices import Device
from cutline.store import Hit, View
from cutline.store.manifest import Part
from cutline.tagging.concepts import Concepts
from cutline.text.stopwords import content_of

F = TypeVar("F", bound=Callable[..., Any])
P = TypeVar("P", bound=Part)
_HITS = 100  # what a search finds, unless a method asks for more
_CAPTION_REACH = 0.03  # captions within this of the best one stand in for similar images


def once(work: F) -> F:
    """`functools.cache` for a function of a `Batch` or a `Query`; it lasts as long as they do."""

    @wraps(work)
    def cached(owner: "Batch | Query", *arguments: Hashable) -> Any:
        if (work, arguments) not in owner.cache:
            owner.cache[work, arguments] = work(owner, *arguments)
        return owner.cache[work, arguments]

    return cast(F, cached)


@dataclass(frozen=True, eq=False)
class Batch:
    """Pictures that one library answers together. Nothing about one depends on the others."""

    view: View
    pictures: Sequence[Picture]
    settings: Settings = field(default_factory=Settings)
    device: Device = "cpu"
    starter: View | None = None  # None when it is `view`, or has another encoder
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def queries(self) -> list["Query"]:
        return [Query(self, at, p, self.settings, self.view) for at, p in enumerate(self.pictures)]

    def part(self, kind: type[P]) -> P:
        if (part := self.view.part(kind)) is None:
            raise LibraryError(f"this library has no {kind.PART} part; run cutline learn")
        return part

    @cached_property
    def vectors(self) -> np.ndarray:
        return np.stack([picture.vector for picture in self.pictures])

    @cached_property
    def concept_probabilities(self) -> np.ndarray:
        return self.part(Concepts).detect(self.vectors)

    @once
    def search_images(self, count: int) -> list[list[Hit]]:
        return self.view.similar_images(self.vectors, count, self.device)

    @once
    def search_captions(self, count: int) -> list[list[Hit]]:
        return self.view.similar_captions(self.vectors, count, self.device)


@dataclass(frozen=True, eq=False)
class Query:
    """One picture of a batch, as methods and criteria read it."""

    batch: Batch
    index: int
    picture: Picture
    settings: Settings
    view: View
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def language(self) -> Language:
        return self.batch.part(Language)

    def search_images(self, count: int) -> list[Hit]:
        """The most similar images, nearest first. One search serves the whole batch."""
        return self.batch.search_images(max(count, _HITS))[self.index][:count]

    def search_captions(self, count: int) -> list[Hit]:
        """The captions whose text vectors lie nearest the picture's."""
        return self.batch.search_captions(max(count, _HITS))[self.index][:count]

    @cached_property
    def similar_images(self) -> list[Hit]:
        return self.search_images(_HITS)

    @cached_property
    def searched(self) -> list[Hit]:
        return self.search_captions(_HITS)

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
            return self.batch.concept_probabilities[self.index]
        texts = [text for hit in self.neighbours[:10] for _, text in hit.captions]
        counts = Counter(word for text in texts for word in set(content_of(text)))
        return np.array([counts[word] / len(texts) for word in concepts.words])

    @cached_property
    def concepts(self) -> dict[str, float]:
        """The words detected above the threshold, likeliest first."""
        probabilities, known = self.concept_probabilities, self.batch.part(Concepts).words
        found = np.flatnonzero(probabilities >= self.settings.concept_threshold)
        return {known[i]: float(probabilities[i]) for i in found[np.argsort(-probabilities[found])]}
