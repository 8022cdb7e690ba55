"""Matches as lines of text, JSON Lines or a contact sheet."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from cutline.encoders import ordered_map
from cutline.encoders.pixels import to_jpeg
from cutline.errors import FormatError, ImageError
from cutline.formats import load_image
from cutline.formats.files import MAX_TEXT_BYTES, one_line, read_bytes, write_bytes
from cutline.formats.folders import Listing
from cutline.formats.images.loading import IMAGE_SUFFIXES
from cutline.formats.results.forms import printable_name, to_json
from cutline.jobs.journal import check_destination
from cutline.search.index import Match

_SIDE_PX, _THREADS = 320, 4
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="cutline search">
"""
_STYLE = """<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font-family: system-ui, sans-serif }
ol { display: grid; grid-template-columns: repeat(auto-fill, minmax(240px, 1fr)); gap: 1rem;
  list-style: none; padding: 0 }
img { display: block; width: 100%; height: 220px; object-fit: contain; background: #8882 }
h1, li { overflow-wrap: anywhere }
</style>
"""
_OWN_LINE = re.compile(rb'-?\d\.\d{3}\t[^\t]+|\{"image": "(?:[^"\\]|\\.)*", "score": [-\d.e]+\}')


def form_for(output: Path | None) -> str:
    suffix = output.suffix.lower() if output else ""
    return {".html": "html", ".htm": "html", ".jsonl": "jsonl"}.get(suffix, "text")


def render(matches: Sequence[Match], form: str, query: str) -> Iterator[str]:
    if form == "html":
        title = escape(one_line(query))
        yield f"{_HEAD}{_STYLE}<title>{title}</title>\n<h1>{title}</h1>\n<ol>\n"
        yield from ordered_map(_item, matches, _THREADS, 2 * _THREADS)
        yield "</ol>\n</html>\n"
    elif form == "jsonl":
        for match in matches:
            yield to_json({"image": str(match.image), "score": round(match.score, 4)}) + "\n"
    else:
        yield from (f"{m.score:.3f}\t{printable_name(str(m.image))}\n" for m in matches)


def check_output(output: Path) -> None:
    """Refuse the name of a picture or its sidecar, and any file but an earlier search's results."""
    alike = Listing().alike(output.parent, output.stem)
    check_destination(output, [p for p in alike if p.suffix.lower() in IMAGE_SUFFIXES], True)
    held = read_bytes(output, MAX_TEXT_BYTES) if output.is_file() else b""
    if not (held.startswith(_HEAD.encode()) or all(map(_OWN_LINE.fullmatch, held.splitlines()))):
        raise FormatError(
            f"{output} holds more than a search's results; "
            "choose another --output, or remove this file first"
        )


def save(text: str, output: Path) -> None:
    data = text.encode(errors="surrogateescape")
    if output.exists() and not output.is_file():  # /dev/null or a pipe: nothing to replace
        output.write_bytes(data)
    else:
        write_bytes(output, data)


def _item(match: Match) -> str:
    """The thumbnail is in the page, so that HEIC and RAW show, and the page can be moved."""
    try:
        small = load_image(match.image, _SIDE_PX)
        small.thumbnail((_SIDE_PX, _SIDE_PX))
        image = f'<img src="data:image/jpeg;base64,{b64encode(to_jpeg(small)).decode()}" alt="">'
    except ImageError:  # it changed just now
        image = ""
    link, name = escape(match.image.absolute().as_uri()), escape(one_line(str(match.image)))
    return f'<li><a href="{link}">{image}{name}</a> {match.score:.3f}</li>\n'
