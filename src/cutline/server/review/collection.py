"""The pictures under review: a folder's, and those dropped on the page."""

import os
import secrets
import stat
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Literal

from cutline.encoders import batches
from cutline.errors import CutlineError, FormatError
from cutline.formats import Report, find_images
from cutline.formats.files import cause, one_line
from cutline.formats.images import IMAGE_SUFFIXES
from cutline.formats.sidecars import takeout
from cutline.formats.sidecars.editing import Fields, LastingListing, SidecarEditor
from cutline.server.refusals import Refusal
from cutline.server.review.items import Item, Marks
from cutline.server.teaching import log, upload_key
from cutline.store.database import storable

MAX_DROPPED = 2_000
MAX_DROPPED_BYTES = 4 * 1024**3
_SCAN_STEP = 64  # pictures whose sidecars are read before captioning hears of them


class Collection:
    """Nothing outside the folder is read or written. Every change to a picture gets a number."""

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
        self._listing = LastingListing()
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
    def editor(self) -> SidecarEditor:
        return SidecarEditor(self.write, self._listing)

    @property
    def is_scanning(self) -> bool:
        return not all(scan.done() for scan in self._scans)

    def scan(self, found: Callable[[Sequence[Item]], None]) -> None:
        """In the background: list the folder, then read every picture's sidecars."""
        with self._lock:
            self._scans = [scan for scan in self._scans if not scan.done()]
            if self.folder and all(scan.running() for scan in self._scans):
                self._scans.append(self._scanner.submit(self._scan, self.folder, found))

    def read(self, item: Item) -> Item:
        """Take in what the picture's files hold now. A picture that was replaced starts anew."""
        if item.is_dropped:
            return item
        with self.files:
            if (item := self._items.get(item.id, item)).is_gone:
                return item
            before = item.version, item.file_error
            try:
                stamp = _stamp(self.checked_path(item).stat())
                if item.stamp not in ("", stamp):
                    item = self._put(Item(item.key, item.name, item.path))
                item.stamp = stamp
                self._check_sidecars(item.path)
                fields = self.editor.read(item.path)
                item.fields, item.marks, item.file_error = fields, Marks.read(item.id), None
            except (CutlineError, OSError) as error:
                item.fields, item.file_error = None, cause(error)
            if before != (item.version, item.file_error):
                self.changed(item)
        return item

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
        """Asked before each use, since a file may have become a link."""
        if not (item.is_dropped or self._is_inside(item.path)):
            raise FormatError(f"{item.name} links to a file outside the folder")
        return item.path

    def stop_scanning(self) -> None:
        self._is_stopping = True
        self._scanner.shutdown(cancel_futures=True)

    def close(self) -> None:
        if self._uploads:
            self._uploads.cleanup()

    def _scan(self, folder: Path, found: Callable[[Sequence[Item]], None]) -> None:
        try:
            listed = self._list(folder)
            self.listed.set()
            for step in batches(listed, _SCAN_STEP):
                if self._is_stopping:
                    return
                items = [self.read(item) for item in step]
                for item in items:
                    if item.caption_error:  # it gets another try
                        item.caption_error = None
                        self.changed(item)
                found(items)
        except Exception:
            log.exception("Scanning %s failed", folder)
            self.listed.set()

    def _list(self, folder: Path) -> list[Item]:
        """Names alone, so that the page fills at once."""
        listed, real_path = dict[str, Item](), cache(os.path.realpath)
        inside = str(folder).rstrip(os.sep) + os.sep
        for path in find_images([folder], Report()):
            if self._is_stopping:
                return []
            parent, _, name = str(path).rpartition(os.sep)  # strings, as `Path.resolve` is slow
            real, stamp = real_path(parent) + os.sep + name, ""
            with suppress(OSError):  # `read` will say why
                if stat.S_ISLNK((status := path.lstat()).st_mode):
                    real = real_path(path)
                else:
                    stamp = _stamp(status)
            if real.startswith(inside):
                shown = one_line(str(path).removeprefix(inside).replace(os.sep, "/"))
                item = Item(storable(real), shown, path, stamp=stamp)
                listed[item.id] = self._items.get(item.id) or self._put(item)
        for item in self.items():
            if not (item.is_dropped or item.id in listed):
                self._let_go(item)
        with self.files:
            self._listing = LastingListing()
        return list(listed.values())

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

    def _is_inside(self, path: Path) -> bool:
        try:
            return self.folder is not None and path.resolve().is_relative_to(self.folder)
        except (OSError, RuntimeError):  # a loop of links
            return False

    def _check_sidecars(self, path: Path) -> None:
        listing = self._listing
        listing.refresh(path)
        stems = {s for one in (path, *listing.raw_partners(path)) for s in (one.stem, one.name)}
        alike = [file for stem in stems for file in listing.alike(path.parent, stem)]
        for beside in (*alike, *takeout.files(path, listing)):
            if beside.is_symlink() and not self._is_inside(beside):
                raise FormatError(f"{beside.name} links to a file outside the folder")


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size:x}-{status.st_mtime_ns:x}"
