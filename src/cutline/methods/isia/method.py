"""`isia` (Liang et al. 2017): what an LSTM writes, then the caption of an image that is near."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cutline.errors import LibraryError
from cutline.methods.isia.beam import Beam
from cutline.methods.isia.model import Features, Isia
from cutline.methods.neighbourhood import captions_of
from cutline.methods.query import Batch, Query
from cutline.methods.registry import measured, method
from cutline.methods.results import Candidate
from cutline.store import Hit, View
from cutline.store.examples import short_name
from cutline.text.vocabulary import UNKNOWN
from cutline.text.words import words_of

_SCANNED_ROWS = 2_048  # at a time, as floats
measured("portion")  # of the whole caption's words: its parts are listed after it


class Generated(NamedTuple):
    band: int
    text: str
    reached_limit: bool


class Nearest(NamedTuple):
    hit: Hit
    distance: float


@method("isia", "portion")
def isia(query: Query) -> list[Candidate]:
    models, written = _models(query.view), query.mine(generated)
    query.notes += [
        f"Band {written.band + 1} of {len(models.bands)}: {models.span(written.band)} words.",
        f'Generated: "{written.text}"',
    ]
    if written.reached_limit:
        limit = models.bands[written.band].max_words
        query.notes.append(f"The generated part stops at its band's limit of {limit} words.")
    parts = [Candidate(written.text, "lstm")]
    if query.settings.isia_supplement:
        parts += _supplement(query, models)
    if len(parts) > 1:
        parts.insert(0, Candidate(joined(written.text, parts[1].text), "lstm and neighbour"))
    total = max(len(words_of(parts[0].text)), 1)
    return [
        Candidate(c.text, c.origin, c.source, measures={"portion": len(words_of(c.text)) / total})
        for c in parts
    ]


def joined(written: str, borrowed: str) -> str:
    return f"{written}. {borrowed}"


def _supplement(query: Query, models: Isia) -> list[Candidate]:
    settings = query.settings
    if (near := query.mine(nearest_images)) is None:
        return []
    tuned = models.scaled_threshold if settings.isia_scaled else models.raw_threshold
    threshold = settings.isia_threshold or tuned
    query.shown = [near.hit]
    where = f"{short_name(near.hit.key)}, at distance {near.distance:.3g}"
    if near.distance >= threshold:  # the paper's text has this reversed; its Table 5 does not
        query.notes.append(f"Nothing appended from {where} (threshold {threshold:.3g}).")
        return []
    borrowed = captions_of([near.hit])[:1]
    query.doubtful = True
    query.notes.append(f'Appended from {where} (threshold {threshold:.3g}): "{borrowed[0].text}"')
    return borrowed


def _models(view: View) -> Isia:
    if (models := view.part(Isia)) is None:
        raise LibraryError(
            "isia needs models trained on your own library, and this one has none; "
            "run: cutline train --method isia --library DIR"
        )
    return models


def generated(batch: Batch) -> list[Generated]:
    models, settings = _models(batch.view), batch.settings
    beam = Beam(settings.isia_beam, banned=(), allow_repeats=settings.isia_repeats)
    results = []
    written = models.write(batch.vectors, beam, batch.device)
    for vector, (band, (ids, _)) in zip(batch.vectors, written, strict=True):
        if settings.isia_remove_unk and set(ids) == {UNKNOWN}:  # nothing would be left
            without = replace(beam, banned=(UNKNOWN,))
            [(_, (ids, _))] = models.write(vector[None], without, batch.device)
        known = [id for id in ids if id != UNKNOWN]
        text = models.vocabulary.decode(known if known and settings.isia_remove_unk else ids)
        results.append(Generated(band, text, len(ids) == models.bands[band].max_words))
    return results


def nearest_images(batch: Batch) -> list[Nearest | None]:
    """By Euclidean distance: between unit vectors, or between those scaled to [0, 1]."""
    view, features = batch.view, _models(batch.view).features
    if not len(view.images):
        return [None] * len(batch.pictures)
    scaled = batch.settings.isia_scaled
    sought = _nearest_when_scaled(view, batch.vectors, features) if scaled else batch.vectors
    results: list[Nearest | None] = []
    for vector, hits in zip(
        batch.vectors, view.similar_images(sought, 1, batch.device), strict=True
    ):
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
