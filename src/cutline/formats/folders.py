"""Find the pictures in people's folders."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from cutline.formats.images.dicom import is_dicom
from cutline.formats.images.loading import IMAGE_SUFFIXES, RAW_SUFFIXES
from cutline.formats.records import Report

_VIDEO_SUFFIXES = {".3gp", ".avi", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".mts"}
_VIDEO_SUFFIXES |= {".mpeg", ".webm", ".wmv"}
_COMPANION_SUFFIXES = {".txt", ".caption", ".xmp", ".aae", ".csv", ".json", ".jsonl", ".parquet"}
_BESIDE_RAW = {".jpg", ".jpeg", ".heic", ".hif"}  # what a camera saves of the same exposure
_CLUTTER = {"thumbs.db", "desktop.ini", "@eadir", "__macosx", "$recycle.bin", "#recycle"}
_CLUTTER |= {"@recycle", "system volume information", "dicomdir"}


def find_images(paths: Iterable[str | os.PathLike[str]], report: Report) -> Iterator[Path]:
    """Each picture once, a folder's own files before its subfolders, both sorted by name.

    A path that is not a folder is yielded whatever it is, so that its fault gets reported.
    """
    walked: set[str] = set()
    named = defaultdict[str, set[str]](set)  # by real folder; a walk remembers only folders
    for path in map(Path, paths):
        if os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises where access is denied)
            for folder, real, names in walk(path, walked, report):
                yield from pictures_among(folder, names, report, named.get(real, ()))
            continue
        real = os.path.realpath(path.parent)
        if path.name in named[real] or (real in walked and path.is_file() and _is_picture(path)):
            report.passed_over["given twice"] += 1
        else:
            named[real].add(path.name)
            yield path


def is_clutter(name: str) -> bool:
    """Hidden files, and what operating systems, file servers and Lightroom leave about."""
    return name.startswith(".") or name.lower() in _CLUTTER or name.endswith(".lrdata")


def walk(
    top: Path, walked: set[str], report: Report, follow_links: bool = True
) -> Iterator[tuple[str, str, list[str]]]:
    """Each folder that is not yet in `walked`: its path, its real path and its files' names."""

    above = {str(parent) for parent in top.resolve().parents}  # a link to one of these is a loop
    for folder, subfolders, names in os.walk(top, True, report.unreadable, follow_links):
        real = os.path.realpath(folder)
        if real in walked or real in above:
            report.passed_over["folder reached twice"] += 1
            subfolders.clear()
            continue
        walked.add(real)
        subfolders[:] = _without_clutter(subfolders, report)
        yield folder, real, _without_clutter(names, report)


def pictures_among(
    folder: str, names: Sequence[str], report: Report, given: Container[str] = ()
) -> Iterator[Path]:
    developed = {path.stem for path in map(Path, names) if path.suffix.lower() in _BESIDE_RAW}
    for name in names:
        path = Path(folder, name)
        suffix = path.suffix.lower()
        if name in given:
            report.passed_over["given twice"] += 1
        elif suffix in RAW_SUFFIXES and path.stem in developed:
            report.passed_over["RAW beside its JPEG"] += 1
        elif _is_picture(path):
            yield path
        elif suffix not in _COMPANION_SUFFIXES:
            report.passed_over["video" if suffix in _VIDEO_SUFFIXES else "not a picture"] += 1


class Listing:
    """Answers "what lies beside this file?" from one reading of each folder."""

    def __init__(self, only: Container[str] | None = None) -> None:
        """Given `only`, it sees no file of another name."""
        self._names = cache(partial(_names_by_stem, only=only))

    def alike(self, folder: Path, stem: str) -> list[Path]:
        """The files with this stem, in any letter case."""
        return [folder / name for name in self._names(folder).get(fold(stem), ())]

    def file(self, folder: Path, name: str) -> Path | None:
        """The file of this name, its extension in any letter case."""
        wanted = Path(name)
        for path in self.alike(folder, wanted.stem):
            if path.suffix.lower() == wanted.suffix.lower() and _nfc(path.stem) == _nfc(
                wanted.stem
            ):
                return path
        return None

    def pictures(self, folder: Path) -> list[Path]:
        paths = (folder / name for names in self._names(folder).values() for name in names)
        return [p for p in paths if not is_clutter(p.name) and _is_picture(p) and p.is_file()]

    def raw_partners(self, image: Path) -> list[Path]:
        if image.suffix.lower() not in _BESIDE_RAW:
            return []
        alike = self.alike(image.parent, image.stem)
        return [p for p in alike if p.stem == image.stem and p.suffix.lower() in RAW_SUFFIXES]

    def rivals(self, image: Path) -> list[Path]:
        """Other pictures, not of the same exposure, that a sidecar named by stem would fit."""
        return [
            other
            for other in self.alike(image.parent, image.stem)
            if other.name != image.name
            and other.suffix.lower() in IMAGE_SUFFIXES
            and other not in self.raw_partners(image)
            and image not in self.raw_partners(other)
        ]


def fold(name: str) -> str:
    return _nfc(name).casefold()


def _nfc(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores é as e and an accent


def _names_by_stem(folder: Path, only: Container[str] | None) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            if only is None or path.name in only:
                found.setdefault(fold(path.stem), []).append(path.name)
    return found


def _without_clutter(names: list[str], report: Report) -> list[str]:
    kept = []
    for name in names:
        if not is_clutter(name):
            kept.append(name)
        elif not name.startswith(".cutline"):
            report.passed_over["hidden or system file"] += 1
    return sorted(kept)


def _is_picture(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        return True
    if suffix[1:].isalpha() and suffix != ".ima":  # DICOM is named IM0001, 1.2.840.7 or x.IMA
        return False
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return is_dicom(file)
    except OSError:
        return False
