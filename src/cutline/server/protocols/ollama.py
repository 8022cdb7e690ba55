"""Ollama's API."""

import hashlib
import json
import time
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from cutline.server.backend import Backend
from cutline.server.protocols.answers import ANY_JSON, MODEL, answer, schema_in
from cutline.server.refusals import Json


class OllamaRequest(BaseModel):
    model: str = MODEL
    format: Literal["", "json"] | dict[str, Any] | None = None
    stream: bool | None = True


class GenerateRequest(OllamaRequest):
    system: str | None = None
    prompt: str | None = Field(None, description="Not followed.")
    images: list[str] | None = Field(None, description="Base64.")


class Turn(BaseModel):
    role: str | None = None
    content: str | None = None
    images: list[str] | None = Field(None, description="Base64.")


class ChatRequest(OllamaRequest):
    messages: list[Turn] | None = None


def routes(backend: Backend) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["Ollama"])
    about = {"modified_at": _now(), "details": {"format": MODEL, "family": MODEL}}

    async def reply(
        request: OllamaRequest, prompt: str, images: list[str] | None, shaped: Callable[[str], Any]
    ) -> Response:
        """`images` is None in a request with no input at all, which only asks to load the model."""
        started_ns = time.perf_counter_ns()
        schema = ANY_JSON if request.format in ("json", {}) else request.format
        schema = schema or schema_in(prompt)
        text = "" if images is None else await answer(backend, images, schema)
        head = {"model": request.model, "created_at": _now()}
        done = {
            "done": True,
            "done_reason": "load" if images is None else "stop",
            "total_duration": time.perf_counter_ns() - started_ns,
        }
        if request.stream is False or images is None:
            return Json(head | shaped(text) | done)
        lines = head | shaped(text) | {"done": False}, head | shaped("") | done
        body = "".join(f"{json.dumps(line)}\n" for line in lines)
        return Response(body, media_type="application/x-ndjson")

    @router.post("/generate")
    async def generate(request: GenerateRequest) -> Response:
        """Caption `images`. PhotoPrism calls this. Prompts are not followed."""
        images = request.images or ([] if request.prompt else None)
        prompt = f"{request.system or ''}\n{request.prompt or ''}"
        return await reply(request, prompt, images, lambda text: {"response": text})

    @router.post("/chat")
    async def chat(request: ChatRequest) -> Response:
        """Caption the pictures of the last message that has any."""
        turns = request.messages or []
        images = next((t.images for t in reversed(turns) if t.images), [] if turns else None)
        standing = [turn for turn in turns if turn.role == "system"]
        prompt = "\n".join(turn.content or "" for turn in standing + turns[-1:])
        return await reply(
            request,
            prompt,
            images,
            lambda text: {"message": {"role": "assistant", "content": text}},
        )

    @router.get("/tags")
    async def tags() -> dict[str, Any]:
        """One model, `cutline:latest`."""
        name, digest = f"{MODEL}:latest", hashlib.sha256(MODEL.encode()).hexdigest()
        return {"models": [{"name": name, "model": name, "size": 0, "digest": digest, **about}]}

    @router.post("/show")
    async def show() -> dict[str, Any]:
        """Tools read here that the model takes pictures."""
        return {"model_info": {}, "capabilities": ["completion", "vision"], **about}

    @router.get("/version")
    async def ollama_version() -> dict[str, str]:
        """Cutline's version."""
        return {"version": version("cutline")}

    return router


def _now() -> str:
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")
