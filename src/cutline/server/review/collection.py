"""The pictures under review: a folder's, and those dropped on the page."""

import os
import secrets
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Literal

from cutline.encoders import batches
from cutline.errors import CutlineError
from cutline.formats.files import one_line
from cutline.formats.images.loading import IMAGE_SUFFIXES
from cutline.formats.sidecars.editing import Fields
from cutline.server.backend import Backend, Models
from cutline.server.learning import log, upload_key
from cutline.server.process import ProcessEnded
from cutline.server.refusals import Refusal
from cutline.server.review.folder import Folder, OnDisk
from cutline.server.review.items import Item

MAX_DROPPED = 2_000
MAX_DROPPED_BYTES = 4 * 1024**3
_SCAN_STEP = 64  # pictures whose sidecars are read before captioning hears of them
_Scan = tuple[Path, Literal["txt", "xmp"], str]  # the text tells one scan from the next


class Collection:
    """Every change to a picture gets a number."""

    def __init__(self, folder: Path | None = None, write: Literal["txt", "xmp"] = "txt") -> None:
        if folder and not folder.is_dir():
            raise CutlineError(f"there is no folder {folder}; name a folder of pictures, or none")
        self.folder, self.write = folder and folder.resolve(), write
        self.run = secrets.token_hex(8)  # the numbers mean nothing to another run of the server
        self.files = threading.RLock()  # held from reading a picture's sidecars to writing them
        self.dropped: dict[str, Item] = {}
        self._items: dict[str, Item] = {}
        self._changes: dict[str, tuple[int, Item]] = {}  # each picture's last, oldest first
        self._count = 0
        self._lock = threading.RLock()
        self.disk = Folder(self.folder or Path(os.devnull), write)  # which holds nothing
        self._scanner, self._scans = ThreadPoolExecutor(1), list[Future[None]]()
        self._is_stopping = False
        self.listed = threading.Event()  # once the folder's pictures are known by name
        if not folder:
            self.listed.set()
        self._uploads: tempfile.TemporaryDirectory[str] | None = None

    def items(self) -> list[Item]:
        with self._lock:
            return list(self._items.values())

    def get(self, id: str) -> Item | None:
        return self._items.get(id)

    def __getitem__(self, id: str) -> Item:
        if (item := self.get(id)) is None:
            raise Refusal(404, "this picture is not under review any more")
        return item

    def changed(self, item: Item) -> None:
        with self._lock:
            if not item.is_gone or item.id not in self._items:  # else a new one has its place
                self._count += 1
                self._changes.pop(item.id, None)
                self._changes[item.id] = self._count, item

    def changes(self, since: int, limit: int) -> tuple[list[Item], int, bool]:
        """The first pictures to change after that number, their last number, and if more did."""
        with self._lock:
            later = list(takewhile(lambda c: c[0] > since, reversed(self._changes.values())))
        first = later[::-1][:limit]
        return [item for _, item in first], first[-1][0] if first else since, len(later) > limit

    @property
    def is_scanning(self) -> bool:
        return not all(scan.done() for scan in self._scans)

    def scan(self, backend: Backend, found: Callable[[Sequence[Item]], None]) -> None:
        """In the background: list the folder, then read every picture's sidecars."""
        with self._lock:
            self._scans = [scan for scan in self._scans if not scan.done()]
            if self.folder and all(scan.running() for scan in self._scans):
                self._scans.append(self._scanner.submit(self._scan, backend, found))

    def read(self, item: Item) -> Item:
        """Take in what the picture's files hold now. A picture that was replaced starts anew."""
        if item.is_dropped:
            return item
        with self.files:
            item = self._items.get(item.id, item)
            return item if item.is_gone else self._take(item, self.disk.read(item.id, item.path))

    def drop(self, image: bytes, name: str) -> Item:
        """Keep an uploaded picture in a private temporary folder until the server stops."""
        key = upload_key(image, name)
        item = Item(key, one_line(name) or "picture", Path(), len(image), fields=Fields())
        suffix = Path(item.name).suffix.lower()  # camera RAW is known by it
        with self._lock:
            if item.id in self.dropped:
                return self.dropped[item.id]
            held = sum(other.dropped_bytes or 0 for other in self.dropped.values())
            if len(self.dropped) >= MAX_DROPPED or held + len(image) > MAX_DROPPED_BYTES:
                raise Refusal(
                    409,
                    f"the page holds up to {MAX_DROPPED:,} dropped pictures and "
                    f"{MAX_DROPPED_BYTES >> 30} GiB; for more, run: cutline serve FOLDER",
                )
            self._uploads = self._uploads or tempfile.TemporaryDirectory(prefix="cutline-")
            item.path = Path(self._uploads.name, item.id + suffix * (suffix in IMAGE_SUFFIXES))
            item.path.write_bytes(image)
            self.dropped[item.id] = self._put(item)
        return item

    def remove(self, item: Item) -> None:
        if not item.is_dropped:
            raise Refusal(409, "only dropped pictures can be removed; this one is the folder's")
        self._let_go(item)
        item.path.unlink(missing_ok=True)

    def checked_path(self, item: Item) -> Path:
        return item.path if item.is_dropped else self.disk.checked(item.path)

    def stop_scanning(self) -> None:
        self._is_stopping = True
        self._scanner.shutdown(cancel_futures=True)

    def close(self) -> None:
        if self._uploads:
            self._uploads.cleanup()

    def _scan(self, backend: Backend, found: Callable[[Sequence[Item]], None]) -> None:
        try:
            listed, scan = self._list(), (self.disk.path, self.write, secrets.token_hex())
            self.listed.set()
            for step in batches(listed, _SCAN_STEP):
                if self._is_stopping:
                    return
                try:
                    read = backend.run(_read, scan, [(item.id, item.path) for item in step])
                    items = list(map(self._scanned, step, read))
                except ProcessEnded:
                    items = list(map(self.read, step))
                for item in items:
                    if item.caption_error:  # it gets another try
                        item.caption_error = None
                        self.changed(item)
                found(items)
        except Exception:
            log.exception("Scanning %s failed", self.folder)
            self.listed.set()

    def _list(self) -> list[Item]:
        listed, disk = dict[str, Item](), Folder(self.disk.path, self.write)
        for item in disk.pictures():
            if self._is_stopping:
                return []
            listed[item.id] = self._items.get(item.id) or self._put(item)
        for item in self.items():
            if not (item.is_dropped or item.id in listed):
                self._let_go(item)
        with self.files:
            self.disk = disk
        return list(listed.values())

    def _scanned(self, item: Item, read: OnDisk) -> Item:
        """It was read without the lock, so where it differs a save may have come between."""
        with self.files:
            if not (item.is_gone or item.fields or item.file_error):
                return self._take(item, read)
            is_same = read == (item.stamp, item.fields, item.marks, item.file_error)
            return item if is_same else self.read(item)

    def _take(self, item: Item, read: OnDisk) -> Item:
        if item.stamp and read.stamp and item.stamp != read.stamp:
            item = self._put(Item(item.key, item.name, item.path))
        before = item.version, item.file_error
        item.stamp, item.marks = read.stamp or item.stamp, read.marks
        item.fields, item.file_error = read.fields, read.error
        if before != (item.version, item.file_error):
            self.changed(item)
        return item

    def _put(self, item: Item) -> Item:
        with self._lock:
            if replaced := self._items.get(item.id):
                replaced.is_gone = True
            self._items[item.id] = item
            self.changed(item)
        return item

    def _let_go(self, item: Item) -> None:
        with self._lock:
            self._items.pop(item.id, None)
            self.dropped.pop(item.id, None)
            item.is_gone = True
            self.changed(item)


def _read(_: Models, scan: _Scan, pictures: list[tuple[str, Path]]) -> list[OnDisk]:
    return [_folder_of(scan).read(*picture) for picture in pictures]


@lru_cache(1)
def _folder_of(scan: _Scan) -> Folder:
    return Folder(*scan[:2])
