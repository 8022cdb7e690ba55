"""Put the page and the APIs together, and listen."""

import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException

from cutline.captioner import Captioner
from cutline.errors import CutlineError, FormatError, LibraryError
from cutline.formats.files import cause
from cutline.server import api, search
from cutline.server.backend import Backend
from cutline.server.guard import Access, Guard, HeaderDeadline
from cutline.server.process import ProcessEnded
from cutline.server.protocols import huggingface, ollama, openai
from cutline.server.protocols.answers import MAX_IMAGES
from cutline.server.refusals import Json, Refusal, refuse
from cutline.server.review import Review, export, routes
from cutline.server.review.collection import MAX_DROPPED, MAX_DROPPED_BYTES, Collection

_PAGE = Path(__file__).parent / "page"
_MEDIA = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_STATUS = {
    FormatError: 409,
    ProcessEnded: 503,
    LibraryError: 503,
    OSError: 503,
    CutlineError: 400,
    UnicodeError: 400,
}


def create_app(
    captioner: Captioner,
    collection: Collection | None = None,
    access: Access | None = None,
    max_queued: int = 64,
    searched: Sequence[Path] = (),
) -> FastAPI:
    """Its threads and its process start now, and stop when the application does.

    The `searched` folders are indexed at once. Without any, the collection's is, on first use.
    """
    collection = collection or Collection()
    folders = search.checked(searched or filter(None, [collection.folder]))
    backend = Backend(captioner, max_queued)
    review = Review(backend, collection)
    if searched:
        backend.run(search.start, folders)
    access = access or Access()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        review.close()

    app = FastAPI(
        title="Cutline",
        version=version("cutline"),
        description="Captions for pictures. Prompts are not followed, and URLs are never fetched.",
        docs_url=None,  # FastAPI's own pages load scripts from the internet
        redoc_url=None,
        default_response_class=Json,
        responses=_refusals(access, max_queued),
        lifespan=lifespan,
        # An environment variable could otherwise have FastAPI export what clients ask for.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.include_router(api.routes(backend))
    app.include_router(search.routes(backend, folders))
    for protocol in (openai, ollama, huggingface):
        app.include_router(protocol.routes(backend))
    for part in (routes, export):
        app.include_router(part.routes(review))
    _describe_token(app)
    assets = {f.relative_to(_PAGE).as_posix(): f for f in _PAGE.rglob("*") if f.suffix in _MEDIA}

    async def asset(request: Request) -> Response:
        page = "docs.html" if request.scope["path"] == "/docs" else "index.html"
        if not (file := assets.get(request.path_params.get("name", page))):
            raise Refusal(404, "the page has no such file")
        return Response(file.read_bytes(), media_type=_MEDIA[file.suffix])

    for path in ("/", "/docs", "/page/{name:path}"):
        app.add_route(path, asset, include_in_schema=False)
    for kind in (*_STATUS, HTTPException, RequestValidationError, ValidationError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, access=access)
    return app


async def _explain(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    if isinstance(error, RequestValidationError | ValidationError):
        first = error.errors()[0]  # not its `input`, which may be a whole picture
        place = ".".join(map(str, first["loc"])) or "body"
        return refuse(path, 400, f"{place:.200}: {first['msg']}")
    if isinstance(error, HTTPException):
        return refuse(path, error.status_code, error.detail)
    if isinstance(error, Refusal):
        return refuse(path, error.status, str(error))
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    return refuse(path, status, cause(error))


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise CutlineError(
            f"cannot listen on {host}, port {port}: {cause(error)}; try another --port"
        ) from error
    # asyncio leaves Nagle's delay on for a socket made this way: 40 ms on every reply.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server_for(app: FastAPI) -> uvicorn.Server:
    """Start it with `.run([listener])`."""
    return uvicorn.Server(
        uvicorn.Config(
            app,
            http=HeaderDeadline,
            ws="none",
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=120,  # longer than clients keep an idle connection, so they close it
            timeout_graceful_shutdown=10,
        )
    )


class Refused(BaseModel):
    error: str | dict[str, Any] = Field(description="Why. Under /v1, OpenAI's error object.")


def _refusals(access: Access, max_queued: int) -> dict[int | str, dict[str, Any]]:
    """For the OpenAPI description."""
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


def _describe_token(app: FastAPI) -> None:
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
