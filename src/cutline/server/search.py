"""Search the folders that the server was started on. A request cannot name another."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from cutline.errors import CutlineError
from cutline.search.index import MAX_QUERY_CHARS
from cutline.server.backend import Backend, Models
from cutline.server.refusals import Refusal
from cutline.server.uploads import RAW_BODY, picture_in

_WAIT_S = 5  # for the first indexing, which may take hours
Folders = tuple[Path, ...]
Limit = Annotated[int, Query(ge=1, le=1000)]


class MatchReply(BaseModel):
    image: str = Field(description="Its path on the server.")
    score: float


class SearchReply(BaseModel):
    matches: list[MatchReply] = Field(description="Best first.")
    searched: int = Field(description="How many pictures.")
    failed: int = Field(description="How many pictures, sidecars or folders could not be read.")


def checked(folders: Iterable[Path]) -> Folders:
    for folder in (folders := list(folders)):
        if not folder.is_dir():
            raise CutlineError(f"there is no folder {folder} to search")
    return tuple(folder.resolve() for folder in folders)


def start(models: Models, folders: Folders) -> None:
    models.index(folders)


def routes(backend: Backend, folders: Folders) -> APIRouter:
    router = APIRouter(tags=["Search"])

    async def answer(query: str | bytes, limit: int) -> SearchReply:
        if not folders:
            raise Refusal(404, "there is no folder to search; run: cutline serve --search FOLDER")
        return await backend.call(_search, folders, query, limit, _WAIT_S)

    @router.get("/api/search")
    async def by_words(
        text: Annotated[str, Query(min_length=1, max_length=MAX_QUERY_CHARS)], limit: Limit = 20
    ) -> SearchReply:
        """Find pictures by what they show, their captions and keywords, and the words in them."""
        return await answer(text, limit)

    @router.post("/api/search", openapi_extra=RAW_BODY)
    async def by_example(request: Request, limit: Limit = 20) -> SearchReply:
        """Find pictures like the one whose bytes are the body, or the one file of a form."""
        return await answer(await picture_in(request), limit)

    return router


def _search(
    models: Models, folders: Folders, query: str | bytes, limit: int, wait_s: float
) -> SearchReply:
    if not (index := models.index(folders)).wait(wait_s):
        done, total = index.indexed
        reached = f" ({done:,} of {total:,} pictures)" if total else ""
        raise Refusal(503, f"the folders are being indexed{reached}; try again")
    matches = index.search(query, limit)
    return SearchReply(
        matches=[MatchReply(image=str(m.image), score=round(m.score, 4)) for m in matches],
        searched=len(index),
        failed=len(index.report.failures),
    )
