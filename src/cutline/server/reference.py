"""What the OpenAPI description says beyond the routes: the token, the refusals and the limits."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, Field

from cutline.server.guard import Access
from cutline.server.protocols.answers import MAX_IMAGES
from cutline.server.review.collection import MAX_DROPPED, MAX_DROPPED_BYTES


class Refused(BaseModel):
    error: str | dict[str, Any] = Field(description="Why. Under /v1, OpenAI's error object.")


def refusals(access: Access, max_queued: int) -> dict[int | str, dict[str, Any]]:
    causes: dict[int | str, str] = {
        400: f"An unreadable picture, a malformed request, or over {MAX_IMAGES} pictures in one.",
        401: "The server has a token, and it was not sent.",
        403: "A foreign Host or Origin.",
        404: "No such picture or example; no folder to search.",
        408: "The body stalled.",
        409: "A sidecar changed elsewhere or cannot be written; a read-only library; over "
        f"{MAX_DROPPED:,} dropped pictures or {MAX_DROPPED_BYTES >> 30} GiB of them.",
        413: f"The body is over {access.max_body_bytes / 1024**2:.3g} MiB.",
        429: f"{max_queued} pictures, or too many large bodies, are waiting. See Retry-After.",
        503: "The library, the captioning process or the index is not ready. See Retry-After.",
        "4XX": "Any other refusal.",  # without it, FastAPI lists a 422 that is never sent
    }
    return {status: {"description": why, "model": Refused} for status, why in causes.items()}


def describe_token(app: FastAPI) -> None:
    """`Guard` checks the token before any route is chosen, so FastAPI does not know of it."""
    about = "Where the server was started with CUTLINE_TOKEN, send: Authorization: Bearer TOKEN"
    scheme = {"type": "http", "scheme": "bearer", "description": about}
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        spec = generate()
        spec["components"]["securitySchemes"] = {"token": scheme}
        spec["security"] = [{"token": []}, {}]
        spec["paths"]["/health"]["get"]["security"] = []
        return spec

    app.openapi = openapi  # type: ignore[method-assign]
