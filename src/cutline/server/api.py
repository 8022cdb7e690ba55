"""Cutline's own endpoints: caption a picture; add to and browse the library."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, Field

from cutline.methods import Caption
from cutline.server.backend import Backend
from cutline.server.learning import REVIEWED, Learner, checked, upload_key
from cutline.server.refusals import Refusal
from cutline.server.uploads import RAW_BODY, decoded, picture_in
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
    reviewed: bool = Field(description="Whether it was learnt through the server.")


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


def routes(backend: Backend) -> APIRouter:
    router, store = APIRouter(tags=["Captions and the library"]), backend.library.store

    @router.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the models are loaded. Needs no token."""
        return {"status": "ok"}

    @router.post("/api/caption", openapi_extra=RAW_BODY, response_model_exclude_unset=True)
    async def caption(request: Request, explain: bool = False) -> CaptionReply:
        """Caption the picture whose bytes are the body, or the one file of a form."""
        [result] = await backend.caption([await picture_in(request)])
        evidence: dict[str, Any] = {"evidence": result.evidence.to_dict()} if explain else {}
        return CaptionReply(**caption_fields(result) | evidence)

    @router.get("/api/library")
    def library() -> dict[str, Any]:
        """Where the library is, and what it holds."""
        return {
            "path": str(store.folder),
            "name": store.folder.name,
            "writable": store.db.writable,
            "trained": backend.library.trained,
            **store.counts(),
        }

    @router.get("/api/examples")
    def examples(
        search: Annotated[str, Query(max_length=500, description="Words, in any order.")] = "",
        offset: Annotated[int, Query(ge=0, lt=2**63)] = 0,
        limit: Annotated[int, Query(ge=1, le=500)] = 50,
        before: Annotated[int, Query(ge=1, lt=2**63, description="An example's id.")] = 2**63 - 1,
    ) -> list[ExampleReply]:
        """The library's examples, newest first."""
        return list(map(example_reply, store.browse(search, offset, limit, before)))

    @router.post("/api/examples", status_code=201)
    def learn(new: NewExample) -> ExampleReply:
        """Learn a captioned picture. It is on the disk before the reply is sent.

        The same picture under the same name replaces its earlier example.
        """
        image = decoded(new.image)
        key = upload_key(image, new.name)
        learnt = backend.run(Learner.learn, key, image, [checked(new.caption)])
        return example_reply(learnt.example)

    @router.get("/api/examples/{id}/thumbnail", response_class=Response)
    def example_thumbnail(id: Id) -> Response:
        """An example's thumbnail, as JPEG."""
        if (jpeg := store.thumbnail(id)) is None:
            raise Refusal(404, "there is no such example, or it has no picture")
        return Response(jpeg, media_type="image/jpeg")

    @router.delete("/api/examples/{id}")
    def forget(id: Id) -> dict[str, Any]:
        """Erase an example. `untrained` lists the trained models that saw it and were deleted."""
        forgotten = backend.run(Learner.forget, id)
        return {"forgotten": forgotten.keys, "untrained": forgotten.untrained}

    return router
