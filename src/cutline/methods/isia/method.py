"""`isia` (Liang et al. 2017): what an LSTM writes, then the caption of an image that is near."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cutline.errors import LibraryError
from cutline.methods.isia.beam import Beam
from cutline.methods.isia.model import Features, Isia
from cutline.methods.postprocess import each_picture, verbatim_caption
from cutline.methods.query import Batch, Query, once
from cutline.methods.ranking import Candidate, Ranking
from cutline.methods.registry import Method, register
from cutline.methods.results import Caption
from cutline.options import NonNegative, PositiveInt
from cutline.store import Hit, View
from cutline.store.examples import short_name
from cutline.text.vocabulary import UNKNOWN

_SCANNED_ROWS = 2_048  # at a time, as floats


@dataclass(frozen=True)
class IsiaSettings:
    isia_supplement: bool = True  # append the nearest image's caption when that image is near
    isia_scaled: bool = True  # measure the distance with each feature scaled to [0, 1]
    isia_threshold: NonNegative = 0.0  # 0 for the one that training found
    isia_remove_unk: bool = True
    isia_repeats: bool = True  # as published, an LSTM may say the same phrase again and again
    isia_beam: PositiveInt = 2


class Generated(NamedTuple):
    band: int
    text: str
    reached_limit: bool


class Nearest(NamedTuple):
    hit: Hit
    distance: float


def isia(query: Query) -> Caption:
    """The paper's steps in order. Nothing competes, so nothing is ranked."""
    models, settings = _models(query.batch), query.settings.of(IsiaSettings)

    # The SVM picks a band of lengths, and that band's LSTM writes.
    band, text, reached_limit = generated(query.batch)[query.index]
    notes = [
        f"Band {band + 1} of {len(models.bands)}: {models.span(band)} words.",
        f'Generated: "{text}"',
    ]
    if reached_limit:
        limit = models.bands[band].max_words
        notes.append(f"The generated part stops at its band's limit of {limit} words.")
    alone = Ranking((Candidate(text, "lstm"),))

    # The nearest image's caption is appended, if that image is near enough.
    near = nearest_images(query.batch)[query.index] if settings.isia_supplement else None
    if near is None:
        return verbatim_caption(query, alone, notes=notes)
    tuned = models.scaled_threshold if settings.isia_scaled else models.raw_threshold
    threshold = settings.isia_threshold or tuned
    where = f"{short_name(near.hit.key)}, at distance {near.distance:.3g}"
    if near.distance >= threshold:  # the paper's text has this reversed; its Table 5 does not
        notes.append(f"Nothing appended from {where} (threshold {threshold:.3g}).")
        return verbatim_caption(query, alone, [near.hit], notes)
    _, borrowed = near.hit.captions[0]
    notes.append(f'Appended from {where} (threshold {threshold:.3g}): "{borrowed}"')
    whole = Ranking((Candidate(joined(text, borrowed), "lstm and neighbour"),))
    caption = verbatim_caption(query, whole, [near.hit], notes)
    parts = (text, borrowed)[: query.settings.alternatives]
    return replace(caption, needs_review=True, alternatives=parts)


def _models(batch: Batch) -> Isia:
    if (models := batch.view.part(Isia)) is None:
        raise LibraryError(
            "isia needs models trained on your own library, and this one has none; "
            "run: cutline train --method isia --library DIR"
        )
    return models


def joined(written: str, borrowed: str) -> str:
    return f"{written}. {borrowed}"


@once
def generated(batch: Batch) -> list[Generated]:
    """For each picture, the band that the SVM picks and what that band's LSTM writes."""
    models, settings = _models(batch), batch.settings.of(IsiaSettings)
    beam = Beam(settings.isia_beam, allow_repeats=settings.isia_repeats)
    results = []
    written = models.write(batch.vectors, beam, batch.device)
    for vector, (band, (ids, _)) in zip(batch.vectors, written, strict=True):
        if settings.isia_remove_unk and set(ids) == {UNKNOWN}:  # nothing would be left
            without = beam._replace(banned=(UNKNOWN,))
            [(_, (ids, _))] = models.write(vector[None], without, batch.device)
        known = [id for id in ids if id != UNKNOWN]
        text = models.vocabulary.decode(known if known and settings.isia_remove_unk else ids)
        results.append(Generated(band, text, len(ids) == models.bands[band].max_words))
    return results


@once
def nearest_images(batch: Batch) -> list[Nearest | None]:
    """By Euclidean distance: between unit vectors, or between those scaled to [0, 1]."""
    view, features = batch.view, _models(batch).features
    if not len(view.images):
        return [None] * len(batch.pictures)
    scaled = batch.settings.of(IsiaSettings).isia_scaled
    sought = _nearest_when_scaled(view, batch.vectors, features) if scaled else batch.vectors
    results: list[Nearest | None] = []
    found = view.similar_images(sought, 1, batch.device)
    for vector, hits in zip(batch.vectors, found, strict=True):
        if not hits:  # it was forgotten a moment ago
            results.append(None)
            continue
        pair = np.stack([vector, view.images.vectors([hits[0].example])[0]])
        ours, theirs = features.scaled(pair) if scaled else pair
        hit = hits[0]._replace(cosine=float(pair[0] @ pair[1]))
        results.append(Nearest(hit, float(np.linalg.norm(ours - theirs))))
    return results


def _nearest_when_scaled(view: View, vectors: np.ndarray, features: Features) -> np.ndarray:
    """The unit vector of each one's nearest image. Scaling changes the order, so all are read."""
    targets = features.scaled(vectors)
    best, found = np.full(len(vectors), np.inf), np.zeros_like(vectors)
    for block in view.images.blocks:
        visible = np.delete(
            np.arange(len(block.rows)), [] if block.hidden is None else block.hidden
        )
        for start in range(0, len(visible), _SCANNED_ROWS):
            rows = block.vectors(visible[start : start + _SCANNED_ROWS])
            scaled = features.scaled(rows)
            # The squared distance, less the target's own squared length: [vectors, rows]
            apart = np.einsum("ij,ij->i", scaled, scaled) - 2 * targets @ scaled.T
            closer = apart.min(1) < best
            best[closer], found[closer] = apart.min(1)[closer], rows[apart.argmin(1)[closer]]
    return found


register(Method("isia", each_picture(isia), settings=IsiaSettings, requires=Isia.PART))
