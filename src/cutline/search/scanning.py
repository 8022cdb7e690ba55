"""What folders hold now, told from names, sizes and times alone. No file is opened."""

import hashlib
import marshal
import os
import stat
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cutline.errors import CutlineError
from cutline.formats import Report
from cutline.formats.folders import fold, pictures_among, walk
from cutline.formats.images.loading import RAW_SUFFIXES
from cutline.formats.sidecars.reading import TEXT_SUFFIXES
from cutline.store.catalogue import UNSURE

# A file this new may change again and keep its time: FAT's clock has steps of two seconds.
SETTLING_NS = 2 * 10**9
_SIDECAR_SUFFIXES = {*TEXT_SUFFIXES, ".xmp", *RAW_SUFFIXES}

State = tuple[int, int, int, int]  # two times, size and inode


@dataclass(frozen=True, eq=False)
class Folder:
    path: str  # as the user reached it
    real: str
    states: dict[str, State]  # by name
    seen_ns: int
    only: tuple[str, ...] | None = None  # the files that were named, if the folder was not

    def signature(self, settings: str) -> bytes:
        return _hashed(settings, self.only, self.states)

    def pictures(self) -> list[str]:
        found = pictures_among(self.path, list(self.states), Report())
        return [path.name for path in found] if self.only is None else list(self.only)

    def stamp(self, name: str, setting: str) -> bytes:
        """It changes when the file does."""
        return self._stamp(setting, [name])

    def text_stamp(self, name: str, setting: str) -> bytes:
        """It changes when the file does, or any that may hold its captions."""
        return self._stamp(setting, [name, *self._sidecars.get(fold(_stem(name)), ())], self._json)

    def is_unchanged(self, name: str) -> bool:
        return _states(self.path, [name]).get(name) == self.states[name]

    def _stamp(self, setting: str, names: list[str], more: bytes | None = None) -> bytes:
        states = {name: self.states[name] for name in names}
        times = (moment for state in states.values() for moment in state[:2])
        if more == UNSURE or any(abs(self.seen_ns - moment) < SETTLING_NS for moment in times):
            return UNSURE
        return _hashed(setting, states, more)

    @cached_property
    def _sidecars(self) -> dict[str, list[str]]:
        """By the stem of any picture that they might belong to: `a.jpg.xmp` to `a` and `a.jpg`."""
        found = defaultdict(list)
        for name in self.states:
            if name[len(stem := _stem(name)) :].lower() in _SIDECAR_SUFFIXES:
                for key in {fold(stem), fold(_stem(stem))}:
                    found[key].append(name)
        return found

    @cached_property
    def _json(self) -> bytes:
        """Google Takeout names these loosely, so each counts for every picture."""
        return self._stamp("", [name for name in self.states if name.lower().endswith(".json")])


def scan(paths: Sequence[Path], report: Report, confined: bool = False) -> Iterator[Folder]:
    """Each folder in or under `paths` once. Files among `paths` are grouped by their folder.

    If `confined`, a link that leads out of `paths` is taken not to be there.
    """
    within = [path.resolve() for path in paths] if confined else None
    walked: set[str] = set()
    named: dict[str, list[Path]] = {}
    for path in paths:
        if path.is_dir():
            for folder, real, names in walk(path, walked, report, not confined):
                seen_ns = time.time_ns()
                yield Folder(folder, real, _states(folder, names, within), seen_ns)
        elif path.exists():
            named.setdefault(os.path.realpath(path.parent), []).append(path)
        else:
            raise CutlineError(f"there is no folder {path}")
    for real, files in named.items():
        if real not in walked:
            seen_ns = time.time_ns()
            states = _states(real, sorted(os.listdir(real)), within)  # noqa: PTH208
            only = tuple(sorted(states.keys() & {file.name for file in files}))
            yield Folder(str(files[0].parent), real, states, seen_ns, only)


def _states(folder: str, names: list[str], within: list[Path] | None = None) -> dict[str, State]:
    """This loop is most of a repeated search's work, and `Path` would triple it."""
    states, prefix = {}, folder + os.sep
    for name in names:
        try:
            if stat.S_ISLNK((status := os.lstat(prefix + name)).st_mode):
                target = Path(os.path.realpath(prefix + name))
                if within is not None and not any(map(target.is_relative_to, within)):
                    continue
                status = target.stat()
            states[name] = status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
        except OSError:  # reading it will say why
            states[name] = 0, 0, 0, 0
    return states


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def _hashed(*values: Any) -> bytes:
    # From version 3 on, marshal's bytes depend on which objects are shared.
    return hashlib.sha256(marshal.dumps(values, 2)).digest()[:16]
