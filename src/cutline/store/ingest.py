"""Bring records into a library, encoding only what it has not met."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from cutline.encoders import (
    Encoder,
    Picture,
    TextEncoder,
    batches,
    encode_pictures,
    encoder_name,
    ordered_map,
    pixels,
)
from cutline.errors import ImageError, LibraryError
from cutline.formats import Record, Report
from cutline.progress import Progress
from cutline.store import matrices
from cutline.store.database import storable
from cutline.store.examples import Example, Store, sentence_texts
from cutline.store.search import to_blob

_JOB_RECORDS = 8
_TEXT_BATCH = 8
_COMMIT_EVERY_S = 2.0


@dataclass
class Learnt(Report):
    """What `learn` took, beside what it passed over or failed on."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    encoded: int = 0  # images that went through the encoder
    refitted: bool = False


@dataclass
class Job:
    """A few examples and the encoding that they still need. It may travel to another machine."""

    examples: list[Example] = field(default_factory=list)
    images: dict[int, Path | bytes] = field(default_factory=dict)  # by place in `examples`
    texts: dict[int, str] = field(default_factory=dict)  # by hash
    text_vectors: dict[int, np.ndarray] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)  # a moved file's key, and its old one
    failures: dict[int, str] = field(default_factory=dict)


Spread = Callable[[Iterable[Job]], Iterator[Job]]  # runs `encode_job` on each, keeping their order


def encode_job(encoder: Encoder, job: Job) -> Job:
    examples, failures = list(job.examples), {}
    pictures = encode_pictures(encoder, list(job.images.values()))
    for place, picture in zip(job.images, pictures, strict=True):
        if isinstance(picture, ImageError):
            failures[place] = str(picture)
        else:
            examples[place] = _with_picture(examples[place], picture)
    vectors = _embed(encoder, job.texts)
    images = dict.fromkeys(job.images, b"")
    return replace(job, examples=examples, images=images, text_vectors=vectors, failures=failures)  # type: ignore[arg-type]


def _with_picture(example: Example, picture: Picture) -> Example:
    assert picture.thumbnail is not None
    return replace(
        example,
        vector=to_blob(picture.vector),
        pixel_hash=pixels.perceptual_hash(picture.thumbnail),
        thumbnail=pixels.to_jpeg(picture.thumbnail),
    )


def _is_gone(key: str) -> bool:
    return "\ufffd" not in key and not Path(key).exists()  # `storable` may have changed the path


def _embed(encoder: Encoder, texts: dict[int, str]) -> dict[int, np.ndarray]:
    if not isinstance(encoder, TextEncoder):
        return {}
    groups = batches(texts.values(), max(_TEXT_BATCH, encoder.batch_size))
    return dict(
        zip(texts, (v for group in groups for v in encoder.encode_text(group)), strict=True)
    )


class Ingest:
    """One run of learning. It commits every few seconds, so a rerun repeats little."""

    def __init__(self, store: Store, encoder: Encoder, report: Learnt) -> None:
        self._store, self._encoder, self._report = store, encoder, report
        self._reads_text = isinstance(encoder, TextEncoder)
        self._embedding: set[int] = set()  # hashes of the sentences that jobs are working on
        self._touched: dict[int, str | None] = {}  # new stamps of files whose bytes are the same
        self._gone: dict[bytes, dict[str, list[str]]] = {}  # keys of lost files, by digest and name

    def run(
        self, records: Iterable[Record], source: str, progress: Progress, spread: Spread | None
    ) -> None:
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            progress(f"Learning {Path(source).name}", done, None)

        def jobs() -> Iterator[Job]:
            for batch in batches(records, max(_JOB_RECORDS, self._encoder.batch_size)):
                job = self._plan(batch, storable(source))
                advance(len(batch) - len(job.examples))
                if job.examples:
                    yield job

        finished: list[Job] = []
        due = time.monotonic() + _COMMIT_EVERY_S
        try:
            for job in (spread or self._on_threads)(jobs()):
                finished.append(job)
                advance(len(job.examples))
                if time.monotonic() > due:
                    ready, finished = finished, []
                    self._commit(ready)
                    due = time.monotonic() + _COMMIT_EVERY_S
        finally:
            self._commit(finished)
        if self._touched:
            self._store.restamp(self._touched)
        matrices.tidy(self._store.db)

    def put_back(self, example: Example, in_place_of: str) -> None:
        self._commit([Job([example], renamed={example.key: in_place_of})])

    def _on_threads(self, jobs: Iterable[Job]) -> Iterator[Job]:
        jobs = iter(jobs)
        if first := next(jobs, None):  # with nothing to encode, no model is loaded
            work, workers = partial(encode_job, self._encoder), self._encoder.workers
            yield work(first)  # it may download a model, and only this thread hears Ctrl-C
            yield from ordered_map(work, jobs, workers, 2 * workers)

    def _plan(self, records: Sequence[Record], source: str) -> Job:
        job = Job()
        known = self._store.by_keys(storable(record.key) for record in records)
        for record in records:
            captions = tuple(storable(text) for text in record.captions if text.strip())
            group = record.group and storable(record.group)
            example = Example(storable(record.key), captions, source, group)
            old = known.get(example.key)
            if not captions:
                self._report.passed_over["no caption"] += 1
                continue
            if record.vector is not None:
                if not (np.isfinite(record.vector).all() and record.vector.any()):
                    self._report.failures.append((record.key, "its vector is zero or not finite"))
                    continue
                example = replace(example, vector=self._checked(record, record.vector))
            elif record.image is not None:
                try:
                    example = self._recognise(example, record.image, old, job)
                except OSError as error:
                    self._report.failures.append((record.key, error.strerror or str(error)))
                    continue
                if example.vector is None:
                    job.images[len(job.examples)] = record.image
            if old and replace(old, source=source, stamp=example.stamp) == example:
                self._report.unchanged += 1
                if old.stamp != example.stamp:
                    self._touched[old.id] = example.stamp
            else:
                job.examples.append(example)
        job.texts = self._missing_texts(job.examples, self._embedding)
        self._embedding.update(job.texts)
        return job

    def _checked(self, record: Record, vector: np.ndarray) -> bytes:
        if record.encoder and encoder_name(record.encoder) != self._store.encoder:
            raise LibraryError(
                f"this library holds vectors of {self._store.encoder}, but {record.key} was made "
                f"by {record.encoder}; start a new library with --encoder {record.encoder}"
            )
        return to_blob(vector.astype(np.float32))

    def _recognise(
        self, example: Example, image: Path | bytes, old: Example | None, job: Job
    ) -> Example:
        """The example with its file's marks, and the vector of any example with the same bytes."""
        if isinstance(image, bytes):
            stamp, digest = None, hashlib.sha256(image).digest()
        else:
            status = image.stat()
            stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            if old and old.digest and old.stamp == stamp:
                digest = old.digest
            else:
                with image.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").digest()
        is_same = old and old.digest == digest
        copies = [old] if old and is_same else self._store.by_digest(digest, 1)
        if not copies:
            return replace(example, stamp=stamp, digest=digest)
        if not old and (gone := self._gone_with(digest).get(example.name)):
            job.renamed[example.key] = gone.pop()
        return replace(
            copies[0],
            **{name: getattr(example, name) for name in ("key", "captions", "source", "group")},
            stamp=stamp,
            thumbnail=self._store.thumbnail(copies[0].id),
        )

    def _gone_with(self, digest: bytes) -> dict[str, list[str]]:
        """Looked up once a run, or each of many identical files would look for all the others."""
        if digest not in self._gone:
            by_name = self._gone[digest] = {}
            for copy in self._store.by_digest(digest):
                if copy.stamp and _is_gone(copy.key):
                    by_name.setdefault(copy.name, []).append(copy.key)
        return self._gone[digest]

    def _missing_texts(self, examples: Iterable[Example], besides: set[int]) -> dict[int, str]:
        if not self._reads_text:
            return {}
        texts = sentence_texts(caption for example in examples for caption in example.captions)
        missing = self._store.unembedded(texts)
        return {
            hash: text for hash, text in texts.items() if hash in missing and hash not in besides
        }

    def _commit(self, jobs: Sequence[Job]) -> None:
        if not jobs:
            return
        store, report = self._store, self._report
        examples = [
            e for job in jobs for at, e in enumerate(job.examples) if at not in job.failures
        ]
        renamed = {new: old for job in jobs for new, old in job.renamed.items()}
        with store.db.change():
            store.put_text_vectors({h: v for job in jobs for h, v in job.text_vectors.items()})
            # Another process's `forget` may have taken a vector that these jobs counted on.
            store.put_text_vectors(_embed(self._encoder, self._missing_texts(examples, set())))
            updated = len(store.by_keys(e.key for e in examples).keys() | renamed.keys())
            store.put(examples, renamed)
        report.added += len(examples) - updated
        report.updated += updated
        for job in jobs:
            self._embedding.difference_update(job.texts)
            report.encoded += len(job.images) - len(job.failures)
            report.failures += [(job.examples[at].key, why) for at, why in job.failures.items()]
