"""The pictures under review: a folder's, and those dropped on the page."""

import hashlib
import tempfile
import threading
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from cutline.encoders import Picture, pixels
from cutline.errors import CutlineError, FormatError
from cutline.formats import (
    Report,
    Saved,
    SidecarWriter,
    WriteOptions,
    find_images,
    load_image,
    save_caption,
    sidecars,
    takeout,
)
from cutline.formats.files import cause, one_line
from cutline.formats.folders import Listing
from cutline.formats.images import IMAGE_SUFFIXES
from cutline.server.refusals import Refusal
from cutline.server.teaching import upload_key
from cutline.store.database import storable
from cutline.store.examples import short_name

MAX_DROPPED = 2_000
MAX_DROPPED_BYTES = 4 * 1024**3
_PREVIEW_PX = 1280
STATES = ("doubtful", "ready", "waiting", "failed", "saved")  # in the order of the queue


class Proposal(NamedTuple):
    """What is kept of a caption; its evidence is worked out again when someone looks."""

    text: str
    confidence: float
    needs_review: bool
    keywords: tuple[str, ...]
    revision: int  # of the library that gave it


@dataclass(eq=False)
class Item:
    key: str  # in the library
    name: str
    path: Path
    dropped_bytes: int | None = None  # None for a folder's picture
    saved: tuple[str, ...] = ()  # a person's captions
    proposal: Proposal | None = None
    error: str | None = None
    vector: np.ndarray | None = field(default=None, repr=False)
    thumbnail: bytes = field(default=b"", repr=False)  # as JPEG: a tenth of the memory
    memo: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        # The same after a restart, so that a page left open cannot save to another picture.
        self.id = hashlib.sha256(self.key.encode()).hexdigest()[:16]

    @property
    def state(self) -> str:
        if self.saved or self.error:
            return "saved" if self.saved else "failed"
        if self.proposal is None:
            return "waiting"
        return "doubtful" if self.proposal.needs_review else "ready"

    @property
    def source(self) -> Picture | Path:
        if self.vector is None:
            return self.path
        return Picture(self.vector, pixels.from_jpeg(self.thumbnail), self.path, self.memo)

    def remember(self, picture: Picture) -> None:
        if self.vector is None and picture.thumbnail:
            self.thumbnail, self.vector = pixels.to_jpeg(picture.thumbnail), picture.vector
            self.memo = picture.memo

    def to_dict(self) -> dict[str, Any]:
        proposal = self.proposal
        return {
            "id": self.id,
            "name": self.name,
            "state": self.state,
            "dropped": self.dropped_bytes is not None,
            "caption": self.saved[0] if self.saved else proposal and proposal.text,
            "confidence": proposal and proposal.confidence,
            "error": self.error,
        }


class Shelf:
    """All that touches the pictures' files. Nothing outside the folder is read or written."""

    def __init__(self, folder: Path | None = None, write: Literal["txt", "xmp"] = "txt") -> None:
        if folder and not folder.is_dir():
            raise CutlineError(f"there is no folder {folder}; name a folder of pictures, or none")
        self.folder, self.write = folder and folder.resolve(), write
        self._items: dict[str, Item] = {}
        self._lock = threading.Lock()
        self._decoders = threading.Semaphore(2)  # a large picture takes hundreds of megabytes
        self._uploads: tempfile.TemporaryDirectory[str] | None = None

    def items(self) -> list[Item]:
        with self._lock:
            return list(self._items.values())

    def __getitem__(self, id: str) -> Item:
        if (item := self._items.get(id)) is None:
            raise Refusal(404, "this picture is not under review any more")
        return item

    def scan(self) -> Iterator[Item]:
        """Take in the folder's pictures, and let go of those that are gone."""
        if not self.folder:
            return
        writer, listing = SidecarWriter(WriteOptions(self.write)), Listing()
        gone = {item.id for item in self.items() if item.dropped_bytes is None}
        for path in find_images([self.folder], Report()):
            if not self._is_inside(path):
                continue
            name = one_line(str(path.relative_to(self.folder)))
            item = Item(storable(str(path.resolve())), name, path)
            try:
                item.saved = self._existing(path, writer, listing)
            except (CutlineError, OSError) as error:
                item.error = cause(error)
            with self._lock:
                known = self._items.get(item.id)
                if known is None or known.error:
                    self._items[item.id] = item
            gone.discard(item.id)
            yield item
        with self._lock:
            self._items = {id: item for id, item in self._items.items() if id not in gone}

    def drop(self, image: bytes, name: str) -> Item:
        """Keep an uploaded picture in a private temporary folder until the server stops."""
        key = upload_key(image, name)
        item = Item(key, short_name(key), Path(), len(image))
        suffix = Path(item.name).suffix.lower()  # camera RAW is known by it
        with self._lock:
            if item.id in self._items:
                return self._items[item.id]
            sizes = [i.dropped_bytes for i in self._items.values() if i.dropped_bytes is not None]
            if len(sizes) >= MAX_DROPPED or sum(sizes) + len(image) > MAX_DROPPED_BYTES:
                raise Refusal(
                    409,
                    f"the page holds up to {MAX_DROPPED:,} dropped pictures and "
                    f"{MAX_DROPPED_BYTES >> 30} GiB; for more, run: cutline serve FOLDER",
                )
            self._uploads = self._uploads or tempfile.TemporaryDirectory(prefix="cutline-")
            item.path = Path(self._uploads.name, item.id + suffix * (suffix in IMAGE_SUFFIXES))
            item.path.write_bytes(image)
            self._items[item.id] = item
        return item

    def remove(self, item: Item) -> None:
        if item.dropped_bytes is None:
            raise Refusal(409, "only dropped pictures can be removed; this one is the folder's")
        with self._lock:
            self._items.pop(item.id, None)
            item.path.unlink(missing_ok=True)

    def checked_path(self, item: Item) -> Path:
        """Asked before each use, since a file may have become a link."""
        if item.dropped_bytes is None and not self._is_inside(item.path):
            raise FormatError(f"{item.name} links to a file outside the folder")
        return item.path

    def jpeg(self, item: Item, small: bool) -> bytes:
        """Never the file itself: browsers cannot show RAW or DICOM, and need no metadata."""
        if small and item.thumbnail:
            return item.thumbnail
        side_px = pixels.THUMBNAIL_PX if small else _PREVIEW_PX
        with self._decoders:
            image = load_image(self.checked_path(item), side_px * 2 // 3)
            image.thumbnail((side_px, side_px))
            return pixels.to_jpeg(image)

    def existing(self, item: Item) -> tuple[str, ...]:
        """The captions that a person has given it, as the files are now."""
        if item.dropped_bytes is not None:
            return item.saved
        writer = SidecarWriter(WriteOptions(self.write))
        return self._existing(self.checked_path(item), writer, Listing())

    def save(self, item: Item, caption: str, keywords: Sequence[str]) -> Saved | None:
        if item.dropped_bytes is not None:
            return None
        return save_caption(self.checked_path(item), caption, self.write, keywords)

    def close(self) -> None:
        if self._uploads:
            self._uploads.cleanup()

    def _is_inside(self, path: Path) -> bool:
        try:
            return self.folder is not None and path.resolve().is_relative_to(self.folder)
        except (OSError, RuntimeError):  # a loop of links
            return False

    def _existing(self, path: Path, writer: SidecarWriter, listing: Listing) -> tuple[str, ...]:
        names = {
            name for one in (path, *listing.raw_partners(path)) for name in (one.stem, one.name)
        }
        alike = [file for name in names for file in listing.alike(path.parent, name)]
        for beside in (*alike, *takeout.files(path, listing)):
            if not self._is_inside(beside):
                raise FormatError(f"{beside.name} links to a file outside the folder")
        own = writer.existing(path).person
        return own or sidecars.captions_of(path, listing, sidecars.TEXT_SUFFIXES).person
