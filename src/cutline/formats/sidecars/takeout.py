"""The JSON files in which Google Takeout puts what a person wrote in Google Photos."""

import json
import re
from pathlib import Path

from cutline.formats.files import MAX_SIDECAR_BYTES, read_bytes
from cutline.formats.folders import Listing, fold

_LABEL = ".supplemental-metadata"
_MAX_STEM_CHARS = 46  # Takeout cuts longer names, wherever that falls


def files(image: Path, listing: Listing) -> list[Path]:
    """Those that exist. For a second `a.jpg`, which is `a(1).jpg`, the name is `a.jpg(1).json`."""
    stems = []
    for name, number in dict.fromkeys([(image.name, ""), _original(image)]):
        whole = name + _LABEL
        lengths = {*range(len(name), len(whole) + 1), min(len(name), _MAX_STEM_CHARS)}
        stems += [whole[:length] + number for length in sorted(lengths, reverse=True)]
    found = (path for stem in stems for path in listing.alike(image.parent, stem))
    return [path for path in found if path.suffix.lower() == ".json" and path.is_file()]


def description(image: Path, listing: Listing) -> tuple[str, ...]:
    name, _ = _original(image)
    for path in files(image, listing):
        try:
            fields = json.loads(read_bytes(path, MAX_SIDECAR_BYTES))
            title, text = fields["title"], fields["description"].strip()
            # A name that was cut short may fit several pictures; the title says which.
            whole = fold(path.name).startswith((fold(name), fold(image.name)))
            if whole or fold(title).startswith(fold(Path(name).stem)):
                return (text,) if text else ()
        except (ValueError, KeyError, TypeError, AttributeError):  # another program's JSON
            continue
    return ()


def _original(image: Path) -> tuple[str, str]:
    """The name that Google Photos knew, and the number that Takeout added."""
    parts = re.fullmatch(r"(.*?)(?:-edited)?(\(\d+\))?", image.stem, re.DOTALL)
    assert parts
    return parts[1] + image.suffix, parts[2] or ""
