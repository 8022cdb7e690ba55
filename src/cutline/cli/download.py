"""`cutline download`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cutline.cli.messages import counted, say

if TYPE_CHECKING:
    from cutline.encoders.hub import Fetched

_OUTCOMES = {
    "present": "already here",
    "downloaded": "downloaded",
    "repaired": "was damaged; downloaded again",
}


def download(
    library: Annotated[
        Path | None, typer.Option("--library", help="Fetch this library's encoder too.")
    ] = None,
) -> None:
    """Fetch and check every model file that offline use needs, and replace any that is damaged.

    Example: cutline download
    """
    from cutline.store import offline

    files = offline.download(library, _report)
    size_gb = sum(file.path.stat().st_size for file in files) / 1e9
    say(f"{counted(len(files), 'file')}, {size_gb:.1f} GB. Cutline now works with no network.")


def _report(file: "Fetched") -> None:
    checked = "SHA-256 matches" if file.verified else "no checksum to compare"
    say(f"{file.model} {file.filename}: {_OUTCOMES[file.outcome]}, {checked}")
