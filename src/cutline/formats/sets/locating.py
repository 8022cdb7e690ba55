"""From a row of a caption file to its image on this machine."""

import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath

from cutline.formats import provenance
from cutline.formats.folders import Listing, find_images, fold
from cutline.formats.images.loading import IMAGE_SUFFIXES
from cutline.formats.records import Report

_COCO_NAME = re.compile(r"(?:COCO_[a-z]+\d{4}_)?([0-9]+)")
_is_file = os.path.isfile  # `Path.is_file` raises for a cell too long to be a name


def number_in(stem: str) -> int | None:
    """The id that COCO puts in its file names."""
    return int(match[1]) if (match := _COCO_NAME.fullmatch(stem)) else None


class Locator:
    """Finds the images of one caption file. With `strict`, as for writing, it never guesses."""

    def __init__(self, source: Path, images: Path | None, strict: bool = False) -> None:
        self._listing, self._strict, self._told = Listing(), strict, images is not None
        self._moved: dict[Path, str] = {}
        self._fingerprint = cache(provenance.fingerprint_like)
        self._by_content = cache(self._index)
        self._top = Path(images or source.parent)
        beside = source.parent
        own = [beside / source.stem, beside / source.name.split(".")[0]]
        # A benchmark's pictures are in the folder of its name; a table's names start beside it.
        usual = [*own, beside] if source.suffix.lower() in (".json", ".txt") else [beside, *own]
        usual += [*self._listing.alike(beside, "images"), Path.cwd()]
        self.folders = [self._top] if images else [*filter(Path.is_dir, dict.fromkeys(usual))]
        self.reasons: dict[str, str] = {}  # for each name whose look-alike was turned down

    def find(self, name: str, mark: str | None = None) -> Path | None:
        """`mark` is the row's fingerprint of its picture, or "" if Cutline's table has none."""
        if mark:
            return self._with_content(name, mark)
        ours = self._strict and mark is not None  # our names start beside the table, or at "."
        folders = [f for f in self.folders if not ours or f in (self._top, Path.cwd())]
        exact = [folder for folder in folders if _is_file(folder / name)]
        # The working directory is only a last resort, and so makes no name ambiguous.
        rivals = {(f / name).resolve() for f in exact if f == self._top or f != Path.cwd()}
        if self._strict and len(rivals) > 1:
            self.reasons[name] = f"it could be in {exact[0]} or {exact[1]}; choose with --images"
            return None
        if exact:
            return exact[0] / name
        written = PureWindowsPath(name)  # takes either slash
        for folder, parts in self._endings(name, folders):
            if found := self._near(folder, parts):
                same = self._moved.setdefault(found, fold(str(written.parent)))
                return found if same == fold(str(written.parent)) else None
        return None

    def _endings(self, name: str, folders: list[Path]) -> Iterator[tuple[Path, tuple[str, ...]]]:
        """The path with fewer and fewer of its leading folders, and where it may start then."""
        written = PureWindowsPath(name)
        parts = written.parts[bool(written.anchor) :]
        foreign = bool(written.anchor) and not _is_local(name, self._strict)
        for start in range(len(parts)):
            for folder in folders:
                names = {fold(folder.name), fold(folder.resolve().name)}
                if not start or fold(parts[start - 1]) in names:  # it repeats this folder's name
                    if foreign or not written.anchor or self._told:
                        yield folder, parts[start:]
                elif written.anchor and names.isdisjoint(map(fold, parts[:-1])):
                    bare = start == len(parts) - 1  # Photos/2019/a.jpg may not be this a.jpg
                    if self._told or (foreign and not (bare and self._strict)):
                        yield folder, parts[start:]
                    elif foreign:
                        self.reasons[name] = "if it has moved, name its folder with --images"

    def _with_content(self, name: str, mark: str) -> Path | None:
        """Where the row says; else moved under the same name; else renamed in its folder."""
        named = [folder / name for folder in self.folders if _is_file(folder / name)]
        for path in named:
            if self._fingerprint(path, mark[0]) == mark:
                return path
        if named:
            self.reasons[name] = f"{named[0]} is now another picture, or has been retouched"
        written = PureWindowsPath(name)
        namesakes = tuple(self._by_name.get(fold(written.name), ()))
        if found := self._by_content(namesakes, mark[0]).get(mark):
            return found
        home = self._top / Path(name.replace("\\", "/")).parent
        return self._by_content(home if home.is_dir() else self._top, mark[0]).get(mark)

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in find_images([self._top], Report()):
            found.setdefault(fold(path.name), []).append(path)
        return found

    def _index(self, among: tuple[Path, ...] | Path, kind: str) -> dict[str, Path]:
        """These files, or this folder's pictures, by fingerprint."""
        paths = self._listing.pictures(among) if isinstance(among, Path) else among
        return {self._fingerprint(path, kind): path for path in reversed(paths)}

    def _near(self, folder: Path, parts: tuple[str, ...]) -> Path | None:
        """The one file that differs only in letter case, or by an extension left out."""
        name = parts[-1]
        for part in parts[:-1]:
            alike = self._listing.alike(folder, Path(part).stem)
            folder = next((p for p in alike if fold(p.name) == fold(part)), folder / part)
        if _is_file(folder / name):
            return folder / name
        matches = [
            p for p in self._listing.alike(folder, Path(name).stem) if fold(p.name) == fold(name)
        ]
        for stem in (name, name.zfill(12)):  # COCO pads its ids
            alike = self._listing.alike(folder, stem)
            matches = matches or [p for p in alike if p.suffix.lower() in IMAGE_SUFFIXES]
        return matches[0] if len(matches) == 1 else None


def _is_local(name: str, strict: bool) -> bool:
    """Whether an absolute path is this machine's, so that a file missing there is gone."""
    path = Path(name)
    folders = path.parents[:-2] if strict else [path.parent]  # every machine has a /home
    try:
        return path.is_absolute() and any(folder.is_dir() for folder in folders)
    except OSError:
        return False
