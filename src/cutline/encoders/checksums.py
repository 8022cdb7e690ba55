"""Check a file against its SHA-256, and remember that it passed."""

import contextlib
import hashlib
import threading
from pathlib import Path
from typing import NamedTuple

from cutline.paths import cache_folder

_hashing = threading.Lock()
_intact_stamps: set[str] = set()  # spares hashing again where the cache folder is read-only


class Content(NamedTuple):
    size_bytes: int
    sha256: str

    @classmethod
    def of(cls, data: bytes) -> "Content":
        return cls(len(data), hashlib.sha256(data).hexdigest())

    @classmethod
    def of_file(cls, path: Path) -> "Content":
        with path.open("rb") as file:
            return cls(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())


def damage(path: Path, expected: Content, thorough: bool = False) -> str | None:
    """What is wrong with a file. Unless `thorough`, one unchanged since it passed is not read."""
    if (size := path.stat().st_size) != expected.size_bytes:
        return f"has {size:,} bytes, not {expected.size_bytes:,}"
    stamp = _stamp(path, expected)
    with _hashing:
        if not thorough and (stamp in _intact_stamps or _recorded(path) == stamp):
            return None
        if (found := Content.of_file(path)) != expected:
            _intact_stamps.discard(stamp)
            with contextlib.suppress(OSError):
                _record_of(path).unlink()
            return f"has SHA-256 {found.sha256[:12]}, not {expected.sha256[:12]}"
        _record(path, stamp)
    return None


def record_intact(path: Path, content: Content) -> None:
    """For a file that has just been hashed under another name."""
    _record(path, _stamp(path, content))


def _stamp(path: Path, content: Content) -> str:
    # Unlike the modification time, the change time cannot be set back by a copying tool.
    status = path.stat()
    return f"{content.sha256} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _record_of(path: Path) -> Path:
    return cache_folder() / "verified" / hashlib.sha256(bytes(path.resolve())).hexdigest()


def _record(path: Path, stamp: str) -> None:
    _intact_stamps.add(stamp)
    with contextlib.suppress(OSError):
        _record_of(path).parent.mkdir(parents=True, exist_ok=True)
        _record_of(path).write_text(stamp)


def _recorded(path: Path) -> str | None:
    try:
        return _record_of(path).read_text(errors="replace")
    except OSError:
        return None
