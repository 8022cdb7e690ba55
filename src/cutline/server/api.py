"""Cutline's own endpoints: caption a picture; teach, browse and export the library."""

import csv
import io
import json
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, Field

from cutline.formats import provenance
from cutline.formats.tables import as_cell
from cutline.methods import Caption
from cutline.server.engine import Engine
from cutline.server.refusals import Refusal
from cutline.server.teaching import REVIEWED, UPLOADED, Teacher, checked, upload_key
from cutline.server.uploads import RAW_BODY, decoded
from cutline.store import Example

Id = Annotated[int, Path(ge=1, lt=2**63)]


class CaptionReply(BaseModel):
    caption: str
    confidence: float = Field(description="From 0 to 1.")
    needs_review: bool
    keywords: list[str]
    alternatives: list[str]
    evidence: dict[str, Any] | None = Field(None, description="With explain=true.")


class NewExample(BaseModel):
    image: str = Field(description="Base64, or a data URL.")
    caption: str
    name: str = Field("picture", max_length=255, description="A file name to know it by.")


class ExampleReply(BaseModel):
    id: int
    key: str
    name: str
    captions: list[str]
    has_picture: bool
    reviewed: bool = Field(description="Whether it was taught through the server.")


def caption_fields(caption: Caption) -> dict[str, Any]:
    return {
        "caption": caption.text,
        "confidence": float(caption.confidence),
        "needs_review": bool(caption.needs_review),
        "keywords": caption.keywords,
        "alternatives": caption.alternatives,
    }


def example_reply(example: Example) -> ExampleReply:
    return ExampleReply(
        id=example.id,
        key=example.key,
        name=example.name,
        captions=list(example.captions),
        has_picture=example.pixel_hash is not None,
        reviewed=example.source == REVIEWED,
    )


def routes(engine: Engine, teacher: Teacher) -> APIRouter:
    router, store = APIRouter(tags=["Captions and the library"]), teacher.library.store

    @router.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the models are loaded. Needs no token."""
        return {"status": "ok"}

    @router.post("/api/caption", openapi_extra=RAW_BODY, response_model_exclude_unset=True)
    async def caption(request: Request, explain: bool = False) -> CaptionReply:
        """Caption the picture whose bytes are the body."""
        [result] = await engine.caption([await request.body()])
        evidence: dict[str, Any] = {"evidence": result.evidence.to_dict()} if explain else {}
        return CaptionReply(**caption_fields(result) | evidence)

    @router.get("/api/library")
    def library() -> dict[str, Any]:
        """Where the library is, and what it holds."""
        return {
            "path": str(store.folder),
            "name": store.folder.name,
            "writable": store.db.writable,
            "trained": teacher.library.trained,
            **store.counts(),
        }

    @router.get("/api/examples")
    def examples(
        search: Annotated[str, Query(max_length=500, description="In a caption or name.")] = "",
        offset: Annotated[int, Query(ge=0, lt=2**63)] = 0,
        limit: Annotated[int, Query(ge=1, le=500)] = 50,
    ) -> list[ExampleReply]:
        """The library's examples, newest first."""
        return list(map(example_reply, store.browse(search, offset, limit)))

    @router.post("/api/examples", status_code=201)
    def learn(new: NewExample) -> ExampleReply:
        """Learn a captioned picture. It is on the disk before the reply is sent.

        The same picture under the same name replaces its earlier example.
        """
        image = decoded(new.image)
        lesson = teacher.teach(upload_key(image, new.name), image, [checked(new.caption)])
        return example_reply(lesson.taught)

    @router.get("/api/examples/{id}/thumbnail", response_class=Response)
    def example_thumbnail(id: Id) -> Response:
        """An example's thumbnail, as JPEG."""
        if (jpeg := store.thumbnail(id)) is None:
            raise Refusal(404, "there is no such example, or it has no picture")
        return Response(jpeg, media_type="image/jpeg")

    @router.delete("/api/examples/{id}")
    def forget(id: Id) -> dict[str, Any]:
        """Erase an example. `untrained` lists the trained models that saw it and were deleted."""
        forgotten = teacher.forget(id)
        return {"forgotten": forgotten.keys, "untrained": forgotten.untrained}

    @router.get("/api/export", response_class=Response)
    def export(form: Annotated[Literal["csv", "jsonl"], Query(alias="format")] = "csv") -> Response:
        """Every caption taught through the server, in a table that `learn` and `apply` read."""
        header = ("image", "caption", provenance.PICTURE_COLUMN)
        rows = [
            (example.name, text, provenance.file_fingerprint(example.digest))
            if example.key.startswith(UPLOADED) and example.digest  # its name alone is no address
            else (example.key, text, "")
            for example in store.select("source = ? ORDER BY id", REVIEWED)
            for text in example.captions
        ]
        headers = {"Content-Disposition": f'attachment; filename="reviewed.{form}"'}
        if form == "jsonl":
            lines = (json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)
            return Response("".join(lines), headers=headers, media_type="application/x-ndjson")
        table = io.StringIO()
        csv.writer(table).writerows([header, *(map(as_cell, row) for row in rows)])
        return Response(table.getvalue().encode("utf-8-sig"), 200, headers, "text/csv")  # for Excel

    return router
