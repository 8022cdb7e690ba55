"""Hugging Face's image-to-text task."""

from fastapi import APIRouter, Request
from pydantic import BaseModel

from cutline.server.backend import Backend
from cutline.server.uploads import RAW_BODY, decoded, picture_in


class Inputs(BaseModel):
    inputs: str


def routes(backend: Backend) -> APIRouter:
    router = APIRouter(tags=["Hugging Face"])

    @router.post("/models/{name:path}", include_in_schema=False)
    @router.post("/", openapi_extra=RAW_BODY)
    async def image_to_text(request: Request) -> list[dict[str, str]]:
        """The body is a picture's bytes, or JSON with base64 `inputs`. Also at /models/NAME."""
        image = await picture_in(request)
        if request.headers.get("content-type") == "application/json":
            image = decoded(Inputs.model_validate_json(image).inputs)
        return [{"generated_text": caption.text} for caption in await backend.caption([image])]

    return router
