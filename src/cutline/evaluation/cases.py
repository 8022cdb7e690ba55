"""The pictures that methods are tested on: a captioned set, or part of the library itself."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cutline.captioner import Captioner
from cutline.encoders import Picture, encoder_name, pixels, unit
from cutline.errors import CutlineError, FormatError, ImageError, LibraryError
from cutline.formats import ReadOptions, Record, Report, read_examples
from cutline.library import Library
from cutline.methods.library.fit import unseen_by
from cutline.metrics import Id
from cutline.progress import Progress
from cutline.store import Example, Store
from cutline.store.corpus import Corpus
from cutline.store.search import from_blob


@dataclass(frozen=True, eq=False)
class Case:
    """A test picture, what people said of it, and the marks by which a library may know it."""

    id: Id
    key: str
    references: tuple[str, ...]
    group: str | None
    digest: bytes | None = field(repr=False)
    picture: Picture = field(repr=False)


def read_cases(
    source: Path, options: ReadOptions, library: Library, report: Report, progress: Progress
) -> tuple[list[Case], float | None]:
    """A set's pictures, each encoded once; and the seconds that took, if none was a vector."""
    records = []
    for record in _records(source, options, report):
        if record.image is None and record.vector is None:
            report.passed_over["no image"] += 1
        else:
            records.append(record)
    ids = {str(record.id) for record in records if record.id is not None}
    images = [r.image for r in records if r.vector is None and r.image is not None]
    encoded = Captioner(library).encode(images)
    if images:
        _ = library.encoder.workers  # loading it is no part of the speed
    started, pictures = time.perf_counter(), []
    for done, record in enumerate(records, 1):
        vector = record.vector
        pictures.append(next(encoded) if vector is None else _given(record, vector, library.store))
        progress("Encoding", done, len(records))
    seconds = time.perf_counter() - started

    cases = []
    for record, picture in zip(records, pictures, strict=True):
        if isinstance(picture, ImageError):
            report.failures.append((record.key, str(picture)))
            continue
        id = record.id if record.id is not None and len(ids) == len(records) else record.key
        cases.append(Case(id, record.key, record.captions, record.group, _digest(record), picture))
    if not cases:
        why = ": ".join(report.failures[0]) if report.failures else "it names none; try --images"
        raise FormatError(f"{source} has no captioned image that can be read ({why})")
    return cases, seconds if len(images) == len(records) else None


def _records(source: Path, options: ReadOptions, report: Report) -> Iterator[Record]:
    """Unless a split is named: the set's test split, or else its validation split, or else all."""
    chosen = options.split or "all"
    for split in () if options.split else ("test,testing", "val,valid,validation,dev,eval"):
        with suppress(FormatError, StopIteration):
            next(read_examples(source, replace(options, split=split)))
            chosen = split
            break
    return read_examples(source, replace(options, split=chosen), report)


def _given(record: Record, vector: np.ndarray, store: Store) -> Picture:
    maker = encoder_name(record.encoder or store.encoder)
    if maker != store.encoder or len(vector) != store.db.get("dimensions", len(vector)):
        raise LibraryError(
            f"this library holds vectors of {store.encoder}, but {record.key} has {len(vector):,} "
            f"numbers from {record.encoder or 'another encoder'}; test on the images instead"
        )
    return Picture(unit(vector))


def _digest(record: Record) -> bytes | None:
    data = record.image.read_bytes() if isinstance(record.image, Path) else record.image
    return hashlib.sha256(data).digest() if data else None


def held_out_cases(store: Store, share: float) -> list[Case]:
    """Whole groups of the library's pictures, the same ones on every run.

    With a trained writer they are at most half of those that it never saw, so that it may stay,
    and the other half can fit its weights.
    """
    if not 0 < share < 1:
        raise CutlineError(f"the share to hold out is {share}; it must be above 0 and below 1")
    corpus = Corpus.read(store)
    folds = []
    if unseen := unseen_by("Writer", corpus.view, corpus.pictured):
        folds = corpus.folds(min(share, len(unseen) / len(corpus.pictured) / 2), unseen)
    if not (folds := folds or corpus.folds(share)):
        raise LibraryError(
            f"cannot hold out part of this library: its {len(corpus.pictured):,} pictures do not "
            "make two groups; name a captioned set to test on"
        )
    return [Case(e.key, e.key, e.captions, e.group, e.digest, _stored(e, store)) for e in folds[0]]


def _stored(example: Example, store: Store) -> Picture:
    assert example.vector
    jpeg = store.thumbnail(example.id)
    return Picture(from_blob(example.vector), pixels.from_jpeg(jpeg) if jpeg else None)
