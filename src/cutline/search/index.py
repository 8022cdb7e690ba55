"""Folders of pictures, held in memory to be searched."""

import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import numkong
import numpy as np

from cutline.encoders import (
    DEFAULT_ENCODER,
    Encoder,
    TextEncoder,
    encode_pictures,
    load_encoder,
    unit,
)
from cutline.errors import CutlineError, ImageError
from cutline.formats import ImageInput, Report
from cutline.formats.files import one_line
from cutline.progress import Progress, quiet
from cutline.search.indexing import Indexer, Job
from cutline.search.matching import text_gains
from cutline.search.scanning import Folder, scan
from cutline.store.cache import Database
from cutline.store.catalogue import UNSURE, Entry

MAX_QUERY_CHARS = 1_000


@dataclass(frozen=True)
class Match:
    image: Path
    score: float  # the cosine with the query, plus a gain for each of its words that was found


@dataclass(frozen=True, eq=False)
class _Block:
    """One folder's readable pictures, in order of name."""

    path: str
    signature: bytes | None  # None unless every entry is sure
    names: Sequence[bytes]
    terms: Sequence[str]
    vectors: np.ndarray  # float16 [pictures, dimensions]

    @classmethod
    def of(cls, folder: Folder, signature: bytes | None, entries: list[Entry]) -> Self:
        if folder.only is not None:
            named = set(map(os.fsencode, folder.only))
            entries = [entry for entry in entries if entry.name in named]
        is_sure = all(entry.text_stamp != UNSURE for entry in entries)
        entries = [entry for entry in entries if entry.vector]
        vectors = np.frombuffer(b"".join([entry.vector or b"" for entry in entries]), np.float16)
        return cls(
            folder.path,
            signature if is_sure else None,
            [entry.name for entry in entries],
            [entry.terms for entry in entries],
            vectors.reshape(len(entries), -1) if entries else vectors,
        )


class PictureIndex(AbstractContextManager["PictureIndex"]):
    """The pictures in and under some folders. Threads may share one.

    Every search first looks for changes, unless `watch` does that in the background.
    If `confined`, no link is followed out of the folders.
    """

    def __init__(
        self,
        *folders: str | os.PathLike[str],
        read_text: str = "auto",
        device: str = "auto",
        encoder: Encoder | None = None,
        confined: bool = False,
    ) -> None:
        if read_text not in ("auto", "always", "never"):
            raise CutlineError(f"read_text is {read_text!r}; choose auto, always or never")
        if read_text == "always":
            from cutline.reading import require_engine

            require_engine()
        self.folders = [Path(folder).expanduser() for folder in folders]
        self._confined = confined
        self.indexed = 0, 0  # how many new or changed pictures are done, and of how many
        self.report = Report()  # its `failures` are what the last refresh could not read
        self._encoder = encoder or load_encoder(DEFAULT_ENCODER, device)
        self._db = Database()
        self.cache_trouble = self._db.trouble  # why nothing will be kept for the next run
        self._indexer = Indexer(self._db, self._encoder, read_text)
        self._blocks: dict[str, _Block] | None = None  # by real folder; replaced, never changed
        self._refreshing, self._closed = threading.Lock(), threading.Event()
        self._watcher: threading.Thread | None = None
        self._watched_once = threading.Event()

    def __len__(self) -> int:
        """How many pictures the last refresh found."""
        return sum(len(block.names) for block in (self._blocks or {}).values())

    def search(self, query: ImageInput, limit: int = 20, progress: Progress = quiet) -> list[Match]:
        """The best matches, best first.

        A `str` is always words. An example picture is a `Path`, bytes, a PIL image or an array.
        """
        if limit < 1:
            raise CutlineError(f"the limit is {limit}; expected 1 or more")
        if isinstance(query, str):
            query = _checked(query)
            with ThreadPoolExecutor(1) as meanwhile:
                encoding = meanwhile.submit(self._text_vector, query)
                blocks = self._current(progress)
            vector = encoding.result()
        else:
            vector, blocks = self._picture_vector(query), self._current(progress)
        if not blocks:
            return []
        half = vector.astype(np.float16)
        scores = np.concatenate([numkong.dot(block.vectors, half) for block in blocks])
        if isinstance(query, str):
            terms = [text for block in blocks for text in block.terms]
            scores += text_gains(query, terms)
        return list(islice((m for m in _ranked(blocks, scores) if m.image.exists()), limit))

    def refresh(self, progress: Progress = quiet) -> None:
        """Take in what was added, changed, moved or deleted."""
        with self._refreshing:
            self._blocks = self._refreshed(progress)

    def watch(self, every_s: float = 10) -> Self:
        """Refresh in the background from now on, so that a search waits for no disk."""

        def keep_fresh() -> None:
            while not self._closed.is_set():
                try:
                    self.refresh()
                except Exception:  # the next search meets it again, and has someone to tell
                    self._blocks = None
                self._watched_once.set()
                self._closed.wait(every_s)

        if not self._watcher:
            self._watcher = threading.Thread(target=keep_fresh, daemon=True)
            self._watcher.start()
        return self

    def wait(self, timeout_s: float) -> bool:
        """Whether `watch` gets through its first refresh within this time."""
        return self._watched_once.wait(timeout_s)

    def close(self) -> None:
        self._closed.set()
        with self._refreshing:
            self._db.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _current(self, progress: Progress) -> list[_Block]:
        if not self._watcher or (blocks := self._blocks) is None:
            with self._refreshing:
                self._blocks = blocks = self._refreshed(progress)
        return [block for block in blocks.values() if block.names]

    def _refreshed(self, progress: Progress) -> dict[str, _Block]:
        self._check_open()
        report, indexer, catalogue = Report(), self._indexer, self._indexer.catalogue
        held, blocks = self._blocks or {}, dict[str, _Block]()
        jobs, changed = list[Job](), list[tuple[Folder, bytes]]()
        for folder in scan(self.folders, report, self._confined):
            signature, block = indexer.signature(folder), held.get(folder.real)
            if not block or (block.path, block.signature) != (folder.path, signature):
                stored, entries = catalogue.read(folder.real)
                needed = indexer.plan(folder, stored == signature, entries, report)
                block = _Block.of(folder, stored, entries if needed is None else [])
                if needed is not None:
                    jobs += needed
                    changed.append((folder, signature))
            blocks[folder.real] = block
        with closing(indexer.run(jobs, report)) as finished:
            for done, _ in enumerate(finished, 1):
                self._check_open()
                self.indexed = done, len(jobs)
                progress("Indexing", done, len(jobs))
        for folder, signature in changed:
            catalogue.sign(folder.real, signature)
            blocks[folder.real] = _Block.of(folder, *catalogue.read(folder.real))
        for top in self.folders:
            if top.is_dir():
                catalogue.prune(os.path.realpath(top), blocks)
        self.report = report
        return blocks

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise CutlineError("the index is closed")

    def _text_vector(self, text: str) -> np.ndarray:
        if not isinstance(self._encoder, TextEncoder):
            raise CutlineError(
                f"{self._encoder.name} encodes no text; search by an example picture"
            )
        return unit(self._encoder.encode_text([text]))[0]

    def _picture_vector(self, image: ImageInput) -> np.ndarray:
        [picture] = encode_pictures(self._encoder, [image], self._indexer.vectors)
        if isinstance(picture, ImageError):
            raise ImageError(f"cannot search by that example: {picture}") from picture
        return picture.vector


def _checked(query: str) -> str:
    if len(query) > MAX_QUERY_CHARS or not one_line(query).strip():
        raise CutlineError(
            f"a query of {len(query.strip()):,} characters; expected 1 to {MAX_QUERY_CHARS:,}"
        )
    return one_line(query)


def _ranked(blocks: list[_Block], scores: np.ndarray) -> Iterable[Match]:
    """Of equal scores, the picture that was found first leads."""
    starts = np.cumsum([0, *(len(block.names) for block in blocks)])
    for place in np.argsort(-scores, kind="stable"):
        at = int(np.searchsorted(starts, place, "right")) - 1
        name = os.fsdecode(blocks[at].names[place - starts[at]])
        yield Match(Path(blocks[at].path, name), float(scores[place]))
