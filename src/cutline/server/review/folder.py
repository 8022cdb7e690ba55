"""The served folder's pictures and sidecars. Nothing outside it is read or written."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from cutline.errors import CutlineError, FormatError
from cutline.formats import Report, find_images
from cutline.formats.files import cause, one_line
from cutline.formats.sidecars import takeout
from cutline.formats.sidecars.editing import Fields, LastingListing, SidecarEditor
from cutline.server.review.items import Item, Marks
from cutline.store.database import storable


class OnDisk(NamedTuple):
    """What a picture's files hold, or why they cannot be read."""

    stamp: str
    fields: Fields | None
    marks: Marks
    error: str | None = None


class Folder:
    """It lists each subfolder once, and after that looks only for a picture's usual sidecars."""

    def __init__(self, path: Path, write: Literal["txt", "xmp"]) -> None:
        self.path, self._listing = path, LastingListing()
        self.editor = SidecarEditor(write, self._listing)

    def pictures(self) -> Iterator[Item]:
        """Names alone, so that the page fills at once."""
        real_path, inside = cache(os.path.realpath), str(self.path).rstrip(os.sep) + os.sep
        for path in find_images([self.path], Report()):
            parent, _, name = str(path).rpartition(os.sep)  # strings, as `Path.resolve` is slow
            real, stamp = real_path(parent) + os.sep + name, ""
            with suppress(OSError):  # `read` will say why
                if stat.S_ISLNK((status := path.lstat()).st_mode):
                    real = real_path(path)
                else:
                    stamp = _stamp(status)
            if real.startswith(inside):
                shown = one_line(str(path).removeprefix(inside).replace(os.sep, "/"))
                yield Item(storable(real), shown, path, stamp=stamp)

    def read(self, id: str, picture: Path) -> OnDisk:
        stamp, marks = "", Marks.read(id)
        try:
            stamp = _stamp(self.checked(picture).stat())
            self._check_sidecars(picture)
            return OnDisk(stamp, self.editor.read(picture), marks)
        except (CutlineError, OSError) as error:
            return OnDisk(stamp, None, marks, cause(error))

    def checked(self, path: Path) -> Path:
        """Asked before each use, since a file may have become a link."""
        with suppress(OSError, RuntimeError):  # a loop of links
            if path.resolve().is_relative_to(self.path):
                return path
        raise FormatError(f"{path.name} links to a file outside the folder")

    def _check_sidecars(self, path: Path) -> None:
        listing = self._listing
        listing.refresh(path)
        stems = {s for one in (path, *listing.raw_partners(path)) for s in (one.stem, one.name)}
        alike = [file for stem in stems for file in listing.alike(path.parent, stem)]
        for link in filter(Path.is_symlink, (*alike, *takeout.files(path, listing))):
            self.checked(link)


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size:x}-{status.st_mtime_ns:x}"
