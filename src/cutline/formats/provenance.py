"""Tell Cutline's unreviewed text from a person's.

A draft is known by its fingerprint, so any edit makes it a person's. Tables carry the fingerprint
in a column. A file with no room for one has a record beside it, which is written first. Copies of a
text sidecar leave that record behind, so the user's state folder has one too.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs

from cutline.formats.files import one_line, write_bytes
from cutline.formats.images import containers

COLUMN = "cutline_draft"
PICTURE_COLUMN = "cutline_image"


def fingerprint(content: str | bytes) -> str:
    """Starts with a letter, so that no spreadsheet takes it for a number."""
    data = one_line(content).encode() if isinstance(content, str) else content
    return "h" + hashlib.sha256(data).hexdigest()[:16]


def picture_fingerprint(image: Path) -> str:
    """Of the compressed pixels, so a new name, rating or caption leaves it as it is."""
    with containers.opened(image) as data:
        pixels = [span for kind, span in containers.blocks(data) if kind == "pixels" and span]
        if pixels and data.startswith(b"\xff\xd8"):  # metadata may follow a JPEG's end marker
            pixels = [pixels[0][: pixels[0].find(b"\xff\xd9")]]
        return _digest("p", pixels or [data])


def file_fingerprint(sha256: bytes) -> str:
    """For a picture of which only the digest of its whole file was kept."""
    return "h" + sha256.hex()[:16]


def fingerprint_like(image: Path, kind: str) -> str:
    """Of the picture or of its whole file, by a fingerprint's first letter; "" if unreadable."""
    try:
        if kind == "p":
            return picture_fingerprint(image)
        with containers.opened(image) as data:
            return _digest("h", [data])
    except OSError:
        return ""


def _digest(letter: str, spans: list[containers.Span]) -> str:
    digest = hashlib.sha256()
    for span in spans:
        for chunk in span.chunks():
            digest.update(chunk)
    return letter + digest.hexdigest()[:16]


def record_path(path: Path) -> Path:
    path = path.resolve()  # a link to a draft is a draft
    return path.parent / ".cutline-drafts" / f"{path.name}.sha"


def recorded(path: Path) -> frozenset[str]:
    """The fingerprints of the drafts written into `path`."""
    marks = _read(record_path(path))
    with suppress(OSError):
        marks |= _read(_redirected_path(path))
    return marks


def _read(source: Path) -> frozenset[str]:
    return frozenset(source.read_text("ascii", "replace").split() if source.is_file() else ())


def record(path: Path, fingerprints: Iterable[str]) -> None:
    target, fingerprints = record_path(path), frozenset(fingerprints)
    if fingerprints == _read(target):
        return
    if text := "".join(f"{mark}\n" for mark in sorted(fingerprints)):
        target.parent.mkdir(exist_ok=True)
        write_bytes(target, text.encode())
    else:
        target.unlink(missing_ok=True)


def remember(image: Path, line: str, written_ns: int | None) -> None:
    """Note when `line` was written as this picture's draft, or with None that it was approved."""
    with suppress(OSError):  # without a home folder, the record beside the sidecar still holds
        if written_ns is not None or _history_path(line).exists():
            entry = f"{picture_fingerprint(image)} {written_ns or 'approved'}"
            _append(_history_path(line), entry)


def remember_redirected(path: Path, caption: str) -> None:
    """Note a draft that the shell puts into `path`, and leave nothing beside that file."""
    with suppress(OSError):
        _append(_redirected_path(path), fingerprint(caption))


def is_copied_draft(image: Path, line: str, sidecar: Path) -> bool:
    """A sidecar older than the draft is no copy: the draft repeated a person's words."""
    try:
        history = _history_path(line).read_text("ascii").splitlines()
        written = dict(entry.split() for entry in history)[picture_fingerprint(image)]
        return sidecar.stat().st_mtime_ns >= int(written)
    except (OSError, KeyError, ValueError):
        return False


def _append(path: Path, line: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="ascii") as file:
        file.write(f"{line}\n")


def _history_path(line: str) -> Path:
    return platformdirs.user_state_path("cutline", False) / "drafts" / fingerprint(line)


def _redirected_path(path: Path) -> Path:
    name = fingerprint(bytes(path.resolve()))
    return platformdirs.user_state_path("cutline", False) / "redirected" / name
