"""The reviewed set as a table."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from cutline.formats import provenance
from cutline.formats.sets.tables import as_cell
from cutline.formats.sidecars.editing import Fields
from cutline.server.learning import REVIEWED, UPLOADED
from cutline.server.review import Review
from cutline.store.examples import short_name

_HEADER = ("image", "caption", provenance.PICTURE_COLUMN, provenance.COLUMN, "keywords", "words")


def routes(review: Review) -> APIRouter:
    router = APIRouter(tags=["Review"])

    @router.get("/api/export", response_class=Response)
    def export(form: Annotated[Literal["csv", "jsonl"], Query(alias="format")] = "csv") -> Response:
        """Every caption saved through the server, in a table that `learn` and `apply` read."""
        rows = list(_rows(review))
        headers = {
            "Content-Disposition": f'attachment; filename="reviewed.{form}"',
            "X-Row-Count": str(len(rows)),
        }
        if form == "jsonl":
            lines = (json.dumps(dict(zip(_HEADER, row, strict=True))) + "\n" for row in rows)
            return Response("".join(lines), headers=headers, media_type="application/x-ndjson")
        table = io.StringIO()
        csv.writer(table).writerows([_HEADER, *(map(as_cell, row) for row in rows)])
        return Response(table.getvalue().encode("utf-8-sig"), 200, headers, "text/csv")  # for Excel

    return router


def _rows(review: Review) -> Iterator[tuple[str, ...]]:
    """A dropped picture's name alone is no address, so it gets a fingerprint too."""
    review.saves.flush()
    items = {item.key: item for item in review.collection.items()}

    def row(key: str, caption: str, picture: str, draft: str) -> tuple[str, ...]:
        held = (key in items and items[key].fields) or Fields()
        name = short_name(key) if picture else key
        return name, caption, picture, draft, ", ".join(held.keywords), held.words

    for example in review.library.store.by_source(REVIEWED):
        digest = example.key.startswith(UPLOADED) and example.digest
        picture = provenance.file_fingerprint(digest) if digest else ""
        yield from (row(example.key, text, picture, "") for text in example.captions)
    for item in items.values():
        if item.fields and item.state == "accepted":  # marked as drafts, which `learn` passes over
            picture = provenance.fingerprint_like(item.path, "h") if item.is_dropped else ""
            text = item.fields.caption
            yield row(item.key, text, picture, provenance.fingerprint(text))
