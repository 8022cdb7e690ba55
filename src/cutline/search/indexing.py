"""Bring the catalogue up to date with folders: encode, read captions, read words."""

import os
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from cutline.encoders import Encoder, Picture, encode_ahead, unit
from cutline.encoders.hub import SIGLIP2, revision_of
from cutline.errors import FormatError, ImageError
from cutline.formats import Report, load_image
from cutline.formats.files import cause
from cutline.formats.folders import Listing
from cutline.formats.sidecars.reading import texts_of
from cutline.search.matching import terms_of
from cutline.search.scanning import Folder
from cutline.store.cache import Database, Vectors
from cutline.store.catalogue import UNSURE, Catalogue, Entry

UNREAD = "words in a picture, for want of the ocr extra"  # a reason for passing over
_WORDS = "words"  # their maker, among the cache's results


@dataclass(frozen=True)
class Job:
    folder: Folder
    path: Path
    entry: Entry  # with its new stamps; without a vector if it needs one
    listing: Listing


class Indexer:
    def __init__(self, db: Database, encoder: Encoder, read_text: str) -> None:
        self.catalogue = Catalogue(db)
        self._db, self.vectors = db, Vectors(db, encoder)
        self._encoder, self._read_text = encoder, read_text
        self._space = f"{encoder.name} {revision_of(encoder.name)}"  # in which vectors compare
        self._can_read = _has_ocr()
        self._settings = f"{self._space} {read_text} {self._can_read}"

    def signature(self, folder: Folder) -> bytes:
        return folder.signature(self._settings)

    def plan(
        self, folder: Folder, is_signed: bool, known: list[Entry], report: Report
    ) -> list[Job] | None:
        """The work that a folder needs, or None if its entries stand as they are.

        Entries of pictures that are gone are removed here.
        """
        if is_signed:
            unsure = (os.fsdecode(entry.name) for entry in known if entry.text_stamp == UNSURE)
            names = [name for name in unsure if folder.only is None or name in folder.only]
            if not names or not (jobs := self._jobs(folder, names, known, report)):
                return None
            self.catalogue.begin(folder.real)
            return jobs
        names = folder.pictures()
        kept = set(map(os.fsencode, names if folder.only is None else folder.states))
        self.catalogue.begin(folder.real)
        self.catalogue.put(folder.real, (), gone=[e.name for e in known if e.name not in kept])
        return self._jobs(folder, names, known, report)

    def _jobs(
        self, folder: Folder, names: list[str], known: list[Entry], report: Report
    ) -> list[Job]:
        jobs, listing, entries = [], Listing(folder.states), {entry.name: entry for entry in known}
        for name in names:
            stamp = folder.stamp(name, self._space)
            text_stamp = folder.text_stamp(name, self._settings)
            new = Entry(os.fsencode(name), stamp, text_stamp, None, "", None)
            old = entries.get(new.name)
            if old and old.stamp == stamp != UNSURE:
                if old.text_stamp == text_stamp != UNSURE:
                    continue
                if not old.vector and self._still_fails(Path(folder.path, name), report):
                    continue
                new = new._replace(digest=old.digest, vector=old.vector)
            jobs.append(Job(folder, Path(folder.path, name), new, listing))
        return jobs

    def run(self, jobs: list[Job], report: Report) -> Generator[Job, None, None]:
        """Each job as it is done. It is stored by then, so a stopped run loses nothing."""
        unseen = (job.path for job in jobs if not job.entry.vector)
        pictures = encode_ahead(self._encoder, unseen, self.vectors)  # loads nothing until asked
        with closing(pictures):
            for job in jobs:
                entry = job.entry
                try:
                    if not entry.vector:
                        entry = _seen(entry, next(pictures))
                    # In steps, so that a damaged sidecar costs the picture only its captions.
                    entry = entry._replace(terms=terms_of([self._words(job, entry, report)]))
                    captions = terms_of(texts_of(job.path, job.listing))
                    entry = entry._replace(terms=entry.terms + captions)
                except (ImageError, FormatError, OSError) as error:
                    entry = entry._replace(text_stamp=UNSURE)
                    report.failures.append((str(job.path), cause(error)))
                self.catalogue.put(job.folder.real, [entry])
                yield job

    def _words(self, job: Job, entry: Entry, report: Report) -> str:
        from cutline import reading

        assert entry.digest and entry.vector
        if self._read_text == "never":
            return ""
        if (known := self._db.get(entry.digest, _WORDS)) is not None:
            return known.decode()
        if self._read_text == "auto" and not (
            self._encoder.name == SIGLIP2
            and reading.holds_text(unit(np.frombuffer(entry.vector, np.float16)))
        ):
            return ""
        if not self._can_read:
            report.passed_over[UNREAD] += 1
            return ""
        words = reading.read(job.path).text
        if job.folder.is_unchanged(job.path.name):  # or they may be another picture's
            self._db.put(entry.digest, _WORDS, words.encode())
        return words

    def _still_fails(self, path: Path, report: Report) -> bool:
        """A fault may pass, as when an extra is installed. Trying here loads no model."""
        try:
            load_image(path, self._encoder.side_px)
        except ImageError as error:
            report.failures.append((str(path), str(error)))
            return True
        return False


def _seen(entry: Entry, picture: Picture | ImageError) -> Entry:
    if isinstance(picture, ImageError):
        raise picture
    return entry._replace(digest=picture.digest, vector=picture.vector.astype(np.float16).tobytes())


def _has_ocr() -> bool:
    """Importing `reading` to ask would add a tenth to a repeated search."""
    return find_spec("rapidocr") is not None
