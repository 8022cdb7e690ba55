"""Gather the training pictures that the rows name, at no more than the writer's 512 pixels."""

import json
import subprocess
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from PIL import Image

from cutline.formats import load_image

Row = dict[str, Any]
SIDE_PX = 512
SMALL_JPEG_BYTES = 24_000  # such a file is kept as it is


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def gather(rows: Iterable[Row], data: Path, work: Path) -> None:
    """Write `work/pictures/ID` for each row that lacks one."""
    folder = work / "pictures"
    folder.mkdir(parents=True, exist_ok=True)
    missing = [row for row in rows if not (folder / row["id"]).exists()]
    for row in missing:
        if row["source"].startswith("github:"):
            clone(row["source"].split(":")[1], work)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda row: save(row, original(row["source"], data, work), folder), missing))


def clone(repository: str, work: Path) -> Path:
    folder = work / "repos" / repository.replace("/", "+")
    if not folder.exists():
        url = f"https://github.com/{repository}"
        subprocess.run(["git", "clone", "--bare", "--depth=1", url, folder], check=True)
    return folder


def original(source: str, data: Path, work: Path) -> bytes:
    """A source is `github:OWNER/NAME:PATH`, `debian:PATH`, or `shared:PATH` within `data`."""
    kind, _, path = source.partition(":")
    if kind != "github":
        return (data / path).read_bytes()  # Debian's paths are absolute
    repository, _, path = path.partition(":")
    show = ["git", f"--git-dir={clone(repository, work)}", "cat-file", "blob", f"HEAD:{path}"]
    return subprocess.run(show, check=True, capture_output=True).stdout


def save(row: Row, content: bytes, folder: Path) -> None:
    partial = folder / f"{row['id']}.partial"
    if content.startswith(b"\xff\xd8") and len(content) < SMALL_JPEG_BYTES and not row.get("grey"):
        partial.write_bytes(content)
    else:
        image = load_image(content, SIDE_PX)
        image.thumbnail((SIDE_PX, SIDE_PX), Image.Resampling.LANCZOS)
        image = image.convert("L") if row.get("grey") else image
        image.save(partial, "WEBP", quality=72, method=2)
    partial.replace(folder / row["id"])
