"""OpenAI's Chat Completions and Responses APIs."""

import json
import secrets
import time
from collections.abc import Iterator
from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from cutline.server.backend import Backend
from cutline.server.protocols.answers import ANY_JSON, MODEL, answer, schema_in
from cutline.server.refusals import Json


class ImageUrl(BaseModel):
    url: str = Field(description="A data URL.")


class Part(BaseModel):
    text: str | None = None
    image_url: ImageUrl | str | None = None


class Message(BaseModel):
    role: str | None = None
    content: list[Part] | str | None = None


class Schema(BaseModel):
    given: dict[str, Any] | None = Field(None, alias="schema")


class Format(Schema):
    """Responses has the schema here; Chat Completions has it under `json_schema`."""

    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: Schema | None = None


class TextOptions(BaseModel):
    format: Format | None = None


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class ChatCompletionRequest(BaseModel):
    model: str = MODEL
    messages: list[Message]
    response_format: Format | None = None
    stream: bool | None = False
    stream_options: StreamOptions | None = None


class ResponseRequest(BaseModel):
    model: str = MODEL
    input: list[Message] | str
    instructions: str | None = None
    text: TextOptions | None = None
    stream: bool | None = False


def _images(messages: list[Message] | str) -> list[str]:
    """Those of the last message that has any."""
    for message in () if isinstance(messages, str) else reversed(messages):
        parts = message.content if isinstance(message.content, list) else ()
        if urls := [part.image_url for part in parts if part.image_url]:
            return [url if isinstance(url, str) else url.url for url in urls]
    return []


def _prompt(messages: list[Message] | str) -> str:
    """The standing instructions and the last message, but not the conversation between them."""
    if isinstance(messages, str):
        return messages
    standing = [message for message in messages if message.role in ("system", "developer")]
    texts: list[str | None] = []
    for content in (message.content for message in standing + messages[-1:]):
        texts += [part.text for part in content] if isinstance(content, list) else [content]
    return "\n".join(filter(None, texts))


def _schema(form: Format | None, prompt: str) -> Any:
    if form is None:
        return schema_in(prompt)
    if form.type == "text":
        return None
    return (form.json_schema or form).given or ANY_JSON


def routes(backend: Backend) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["OpenAI"])
    about = {"id": MODEL, "object": "model", "created": int(time.time()), "owned_by": "cutline"}

    @router.get("/models")
    async def models() -> dict[str, Any]:
        """One model, `cutline`. A request that names another gets the same captions."""
        return {"object": "list", "data": [about]}

    @router.get("/models/{name:path}")
    async def model(name: str) -> dict[str, Any]:
        """The one model, under any name."""
        return about | {"id": name}

    @router.post("/chat/completions")
    async def chat_completion(request: ChatCompletionRequest) -> Response:
        """Caption the pictures of the last message that has any. Prompts are not followed."""
        schema = _schema(request.response_format, _prompt(request.messages))
        text = await answer(backend, _images(request.messages), schema)
        head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "object": "chat.completion.chunk" if request.stream else "chat.completion",
            "created": int(time.time()),
            "model": request.model,
        }
        message = {"role": "assistant", "content": text, "refusal": None}
        usage = dict.fromkeys(("prompt_tokens", "completion_tokens", "total_tokens"), 0)

        def choice(finish_reason: str | None, **said: Any) -> dict[str, Any]:
            only = {"index": 0, **said, "logprobs": None, "finish_reason": finish_reason}
            return head | {"choices": [only]}

        if not request.stream:
            return Json(choice("stop", message=message) | {"usage": usage})
        chunks = [choice(None, delta=message), choice("stop", delta={})]
        if request.stream_options and request.stream_options.include_usage:
            chunks.append(head | {"choices": [], "usage": usage})
        events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
        return Response(events, media_type="text/event-stream")

    @router.post("/responses")
    async def response(request: ResponseRequest) -> Response:
        """The same through the Responses API, which PhotoPrism calls."""
        prompt = f"{request.instructions or ''}\n{_prompt(request.input)}"
        schema = _schema(request.text.format if request.text else None, prompt)
        reply = _response(request.model, await answer(backend, _images(request.input), schema))
        if not request.stream:
            return Json(reply)
        events = (
            f"event: {kind}\ndata: {json.dumps({'type': kind, 'sequence_number': at, **event})}\n\n"
            for at, (kind, event) in enumerate(_events(reply))
        )
        return Response("".join(events), media_type="text/event-stream")

    return router


def _response(model: str, text: str) -> dict[str, Any]:
    message = {
        "id": f"msg_{secrets.token_hex(12)}",
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": text, "annotations": []}],
    }
    return {
        "id": f"resp_{secrets.token_hex(12)}",
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "model": model,
        "output": [message],
        "error": None,
        "incomplete_details": None,
        "parallel_tool_calls": False,
        "tool_choice": "none",
        "tools": [],
        "usage": {
            **dict.fromkeys(("input_tokens", "output_tokens", "total_tokens"), 0),
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def _events(reply: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    [message] = reply["output"]
    [part] = message["content"]
    begun = {"status": "in_progress"}
    place = {"item_id": message["id"], "output_index": 0, "content_index": 0}
    for kind in ("response.created", "response.in_progress"):
        yield kind, {"response": reply | begun | {"output": [], "usage": None}}
    empty = message | begun | {"content": []}
    yield "response.output_item.added", {"output_index": 0, "item": empty}
    yield "response.content_part.added", place | {"part": part | {"text": ""}}
    yield "response.output_text.delta", place | {"delta": part["text"], "logprobs": []}
    yield "response.output_text.done", place | {"text": part["text"], "logprobs": []}
    yield "response.content_part.done", place | {"part": part}
    yield "response.output_item.done", {"output_index": 0, "item": message}
    yield "response.completed", {"response": reply}
