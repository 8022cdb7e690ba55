"""The results file that an earlier run left: has a person worked on it, and what does it say?"""

import csv
import io
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cutline.errors import FormatError
from cutline.formats import provenance
from cutline.formats.files import lines, read_text
from cutline.formats.results.forms import COCO_INFO, CSV_HEADER, Draft, Output, review_mark
from cutline.formats.sets.reading import holds_only_drafts
from cutline.formats.sets.tables import from_cell

Row = dict[str, Any]
_FIELDS = {*CSV_HEADER, "words", "evidence", "file_name", "text", "id", "image_id", "ID", "Caption"}


def is_untouched(path: Path) -> bool:
    """No caption edited, and no column, verdict or keyword added."""
    try:
        return all(map(_is_as_written, _rows(path))) and holds_only_drafts(path)
    except (FormatError, ValueError, LookupError, TypeError, AttributeError, csv.Error):
        return False


def may_hide_edits(path: Path) -> bool:
    """Release 0.1.0 kept no fingerprint of a row's keywords."""
    return any(row.get("keywords") and len(_marks(row)) == 1 for row in _rows(path))


def drafts_of(path: Path, output: Output, images: Iterable[Path]) -> dict[Path, Draft]:
    """The rows of an untouched file that are about these images."""
    by_id = output.form.startswith("imageclef") or (output.form == "coco" and not output.numbered)
    start = Path.cwd() if output.form in ("text", "jsonl") else path.parent
    rows = {}
    for row in _rows(path):
        name = str(_first(row, "image", "file_name", "ID", "image_id"))
        if not row.get("error"):
            rows[name if by_id else os.path.abspath(start / name)] = row  # noqa: PTH100
    found = {}
    for image in images:
        key = str(output.ids.get(image, image.stem)) if by_id else os.path.abspath(image)  # noqa: PTH100
        if key in rows:
            found[image] = _draft(image, rows[key])
    return found


def _rows(path: Path) -> list[Row]:
    text = read_text(path)
    if text.startswith(("image,caption,", "ID,Caption")):
        table = csv.DictReader(io.StringIO(text, newline=""))
        return [{name: from_cell(cell) for name, cell in row.items()} for row in table]
    if text.startswith('{"info"'):
        data = json.loads(text)
        images, annotations = (
            {row["id"]: row for row in data.pop("images")},
            data.pop("annotations"),
        )
        added = [] if data == COCO_INFO else [data]
        return [*(images[row["image_id"]] | row for row in annotations), *added]
    if text.startswith(("[{", "[]")):
        return json.loads(text)
    filled = [line.rstrip("\r\n") for line in lines(text) if line.strip()]
    if text.startswith('{"'):
        return [*map(json.loads, filled)]
    return [dict(zip(("image", "caption"), line.split("\t"), strict=True)) for line in filled]


def _is_as_written(row: Row) -> bool:
    if not row.keys() <= _FIELDS or row.get("approved"):
        return False
    draft, marks = _draft(Path(), row), _marks(row)
    return not draft.keywords if row.get("error") else len(marks) < 2 or review_mark(draft) in marks


def _draft(image: Path, row: Row) -> Draft:
    keywords = row.get("keywords") or []
    return Draft(
        image,
        _first(row, "caption", "text", "Caption"),
        float(row.get("confidence") or 0),
        str(row.get("needs_review")).lower() == "true",
        keywords.split(", ") if isinstance(keywords, str) else keywords,
        row.get("evidence"),
        picture=row.get(provenance.PICTURE_COLUMN) or "",
        words=row.get("words") or "",
    )


def _marks(row: Row) -> list[str]:
    return (row.get(provenance.COLUMN) or "").split()


def _first(row: Row, *names: str) -> Any:
    return next((row[name] for name in names if name in row), "")
