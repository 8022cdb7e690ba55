"""A results file that appears whole or not at all, and whose run can be taken up again."""

import json
import os
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from filelock import FileLock, Timeout

from cutline.errors import FormatError
from cutline.formats import provenance
from cutline.formats.files import replacing, rewriting
from cutline.formats.images.loading import IMAGE_SUFFIXES
from cutline.formats.results import previous
from cutline.formats.results.forms import Draft, Output
from cutline.formats.sidecars.reading import TEXT_SUFFIXES


def check_destination(path: Path, inputs: Iterable[Path], overwrite_all: bool = False) -> None:
    """Refuse a results file that would replace an input, a picture, a sidecar or people's work."""
    if path.exists() and not path.is_file() and not path.is_dir():  # a device or a pipe
        return
    if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
        raise FormatError(f"cannot write {path}; --output needs a file in a writable folder")
    real = path.resolve()
    if {path.suffix.lower(), real.suffix.lower()} & (IMAGE_SUFFIXES | {".xmp"}):
        raise FormatError(
            f"{path} is the name of a picture or its sidecar; choose another --output"
        )
    for source in inputs:
        beside = source.parent.resolve() / source.stem
        sidecar = real.suffix.lower() in TEXT_SUFFIXES and real.with_suffix("") == beside
        if sidecar or real.is_relative_to(source.resolve()):
            raise FormatError(f"{path} belongs to the input {source}; choose another --output")
    if path.is_file() and not overwrite_all and not previous.is_untouched(path):
        raise FormatError(
            f"{path} holds more than Cutline's unedited drafts; "
            "choose another --output, or remove this file first"
        )


class Journal:
    """Drafts wait in a hidden file beside the destination until the last one is in."""

    def __init__(self, destination: Path, job: str) -> None:
        self._destination = destination
        real = destination.resolve()
        self.path = real.with_name(f".cutline-{real.name}.resume")
        self._job = json.dumps(job) + "\n"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One run at a time. The system lets go of the lock when a run is killed."""
        path = self.path.with_suffix(".lock")
        lock = FileLock(path, timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise FormatError(
                f"another run is writing {self._destination}; wait, or choose another --output"
            ) from None
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release
                path.unlink()
            lock.release()

    def resume(self, images: Container[Path]) -> set[Path]:
        """Keep what an interrupted run of the same job did for `images` that have not changed."""
        done = set()
        with replacing(self.path) as partial, partial.open("w", encoding="ascii") as file:
            file.write(self._job)
            for line, draft, changed_ns in self._entries():
                if draft.image in images and not draft.error and changed_ns == _changed(draft):
                    file.write(line)
                    done.add(draft.image)
        return done

    def add(self, draft: Draft) -> None:
        fields = vars(draft) | {"image": str(draft.image)}
        with self.path.open("a", encoding="ascii") as file:
            file.write(json.dumps([fields, _changed(draft)]) + "\n")

    def drafts(self) -> Iterator[Draft]:
        return (draft for _, draft, _ in self._entries())

    def _entries(self) -> Iterator[tuple[str, Draft, int]]:
        # A kill may have cut the last line short.
        with suppress(FileNotFoundError, ValueError), self.path.open(encoding="ascii") as file:
            if file.readline() == self._job:
                for line in takewhile(lambda line: line.endswith("\n"), file):
                    fields, changed_ns = json.loads(line)
                    yield line, Draft(**fields | {"image": Path(fields["image"])}), changed_ns

    def finish(self, output: Output) -> None:
        path = self._destination
        # Excel takes a CSV without a byte-order mark for Windows-1252; scripts trip on the mark.
        marked = output.form == "csv" and not all(map(str.isascii, output.render(self.drafts())))
        marks = set()
        if not output.marks_drafts:
            marks = {provenance.fingerprint(draft.caption) for draft in self.drafts()}
            provenance.record(path, provenance.recorded(path) | marks)
        encoding = "utf-8-sig" if marked else "utf-8"
        with (
            rewriting(path) as partial,
            partial.open("w", encoding=encoding, errors="surrogateescape", newline="") as file,
        ):
            file.writelines(output.render(self.drafts()))
        provenance.record(path, marks)
        self.path.unlink()


def _changed(draft: Draft) -> int:
    try:
        return draft.image.stat().st_mtime_ns
    except OSError:
        return 0
