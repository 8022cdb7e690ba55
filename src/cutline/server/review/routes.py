"""The endpoints for the pictures under review: the page's, then those for scripts."""

import asyncio
import heapq
import secrets
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from cutline.encoders import pixels
from cutline.errors import CutlineError
from cutline.formats import load_image
from cutline.formats.files import cause, one_line
from cutline.formats.images.loading import IMAGE_SUFFIXES
from cutline.server.api import caption_fields, example_reply
from cutline.server.refusals import Json
from cutline.server.review import Review
from cutline.server.review.items import STATES, Item
from cutline.server.review.reasons import reasons
from cutline.server.review.saves import Change
from cutline.server.uploads import RAW_BODY, picture_in
from cutline.text.words import says

_ROWS, _HEAD = 2_000, 100  # in one reply, so that the first come soon
_FOUND = 200
_SMALL_PX, _LARGE_PX, _FULL_PX = 400, 1600, 8192


class Save(BaseModel):
    changes: list[Change] = Field(max_length=1_000)


class Approved(BaseModel):
    caption: str


class Weights(BaseModel):
    weights: Literal["entropy", "equal"] | dict[str, float] = Field(
        description="entropy, equal, or a number for each criterion."
    )


def routes(review: Review) -> APIRouter:
    router = APIRouter(prefix="/api/pictures", tags=["Review"])
    collection, scheduler, saves = review.collection, review.scheduler, review.saves
    decoders = asyncio.Semaphore(2)  # a large picture takes hundreds of megabytes
    small_jpeg = lru_cache(1024)(lambda path, _stamp: _jpeg(path, _SMALL_PX))

    @router.post("", status_code=202, openapi_extra=RAW_BODY)
    async def add_picture(
        request: Request, name: Annotated[str, Query(max_length=1024)] = "picture"
    ) -> dict[str, Any]:
        """Put the picture whose bytes are the body up for review."""
        return (await run_in_threadpool(review.drop, await picture_in(request), name)).to_dict()

    @router.get("/changes")
    def changes(
        run: str = "",
        since: Annotated[int, Query(description="With `run`, from the last reply.")] = 0,
        wanted: Annotated[str, Query(description="Ids to caption first, between commas.")] = "",
    ) -> Response:
        """The pictures that changed since the last call: at first, and after a restart, all."""
        scheduler.prefer([*filter(None, map(collection.get, wanted.split(",")))])
        saves.follow_library(list(collection.dropped.values()))
        is_new, working, scanning = run != collection.run, review.is_working, collection.is_scanning
        items, last, more = collection.changes(0 if is_new else since, _ROWS)
        if is_new and more:  # the head of the queue may have changed last, but is wanted first
            items += heapq.nsmallest(_HEAD, collection.items(), key=Item.place)
        folder = collection.folder and str(collection.folder)
        server = {"folder": folder, "write": collection.write, "suffixes": sorted(IMAGE_SUFFIXES)}
        return Json(
            {"run": collection.run, "since": last, "more": more, "problem": saves.problem}
            | {"working": working, "scanning": scanning, "server": server if is_new else None}
            | {"pictures": [item.to_dict() for item in items]}
        )

    @router.post("/scan", status_code=204)
    def scan() -> None:
        """Read the folder and its sidecars again, and retry the pictures that failed."""
        review.rescan()

    @router.get("/search")
    def search(text: Annotated[str, Query(min_length=1, max_length=500)]) -> dict[str, Any]:
        """The ids of the 200 pictures that best show this, and how many could be searched."""
        found = scheduler.search(one_line(text))
        return {"ids": [item.id for item in found[:_FOUND]], "searched": len(found)}

    @router.put("/saves/{save_id}")
    def save_changes(save_id: str, save: Save) -> dict[str, Any]:
        """Write sidecars; the library follows. The parts of one `save_id` are undone together."""
        collection.listed.wait()  # a page may send what it kept as soon as the server is back
        by_id = {change.id: change for change in save.changes}

        def write(id: str) -> dict[str, Any]:
            step = saves.save(save_id, by_id[id])
            return step.item.to_dict() | {"sidecars": step.files}

        return _each(by_id, write)

    @router.delete("/saves/{save_id}")
    def undo_changes(save_id: str) -> dict[str, Any]:
        """Put back the sidecars and examples that a save replaced."""
        ids = [step.item.id for step in reversed(saves.steps(save_id))]
        return _each(ids, lambda id: saves.undo(save_id, id).to_dict())

    @router.get("/{id}")
    def picture(id: str) -> dict[str, Any]:
        """A picture as its files are now, with its proposed caption and the evidence."""
        caption = scheduler.caption_of(item := collection.read(collection[id]))
        evidence, store = caption.evidence, review.library.store
        keys = [near.key for near in evidence.neighbours] if evidence.library == "own" else []
        return review.row_of(item) | {
            "saved": item.fields.caption.split("\n")
            if item.fields and item.fields.by_person
            else [],
            "proposal": caption_fields(caption),
            "evidence": evidence.to_dict(),
            "reasons": reasons(evidence),
            "examples": {key: example_reply(e) for key, e in store.by_keys(keys).items()},
        }

    @router.delete("/{id}", status_code=204)
    def remove_picture(id: str) -> None:
        """Take a dropped picture off the page. What the library learnt from it stays."""
        collection.remove(collection[id])

    @router.get("/{id}/image", response_class=Response)
    async def image(id: str, small: bool = False, full: bool = False) -> Response:
        """The picture, upright, as JPEG: within 400, 1,600 or, if `full`, 8,192 pixels."""
        item = collection[id]
        async with decoders:  # waiting here holds no thread, so a save never queues behind it
            path = await run_in_threadpool(collection.checked_path, item)
            if small:
                jpeg = await run_in_threadpool(small_jpeg, path, item.stamp)
            else:
                jpeg = await run_in_threadpool(_jpeg, path, _FULL_PX if full else _LARGE_PX)
        return Response(jpeg, media_type="image/jpeg")

    @router.post("/{id}/rerank")
    def rerank(id: str, asked: Weights) -> dict[str, Any]:
        """The same candidates under other weights. Nothing is saved."""
        return scheduler.caption_of(collection[id]).evidence.reranked(asked.weights).to_dict()

    # For scripts, which list the queue, save one picture and wait until it is learnt.

    def recaptioned(item: Item, change: Callable[[], object]) -> list[str]:
        before = {near: near.to_dict()["caption"] for near in scheduler.near(item)}
        change()
        scheduler.draft(list(before))
        return [o.id for o in before if o is not item and o.to_dict()["caption"] != before[o]]

    @router.get("")
    def pictures(
        saved: bool = False, limit: Annotated[int, Query(ge=1, le=10_000)] = 100
    ) -> dict[str, Any]:
        """The pictures to review, doubtful ones first; or those that are done."""
        was_working, items = review.is_working, collection.items()
        counts = Counter(item.state for item in items)
        head = heapq.nsmallest(limit, (i for i in items if i.is_done == saved), key=Item.place)
        rows = list(map(review.row_of, head))
        scheduler.prefer(head)
        return {
            "pictures": rows,
            "counts": {state: counts[state] for state in STATES},
            "working": was_working or review.is_working,
            "folder": collection.folder and str(collection.folder),
        }

    @router.put("/{id}/caption")
    def save(id: str, approved: Approved) -> dict[str, Any]:
        """Write the sidecar and learn it. `changed` lists the similar pictures recaptioned."""
        item, text, save_id = collection[id], one_line(approved.caption), secrets.token_hex()
        item = item if item.fields else collection.read(item)
        version = review.last_given.get(id) or item.version
        held = item.fields.caption.split("\n") if item.fields else []
        captions = [text, *held] if text in held else [text]  # choosing one of several loses none
        change = Change(id=id, version=version, caption="\n".join(captions))
        if collection.write == "xmp":  # unseen here, so only those that the caption bears out
            is_ours = scheduler.caption_of(item).text == text
            keywords, drafted = item.keywords()
            change.keywords = [w for w in keywords if is_ours or w not in drafted or says(text, w)]
        changed = recaptioned(item, lambda: saves.save(save_id, change, wait=True))
        return review.row_of(item) | {"sidecars": saves.steps(save_id)[0].files, "changed": changed}

    @router.post("/{id}/undo")
    def undo(id: str) -> dict[str, Any]:
        """Put back the sidecar and the example as they were before this picture's last save."""
        saves.undo(saves.last_of(item := collection[id]), id)
        changed = recaptioned(item, saves.flush)
        return review.row_of(item) | {"changed": changed}

    return router


def _each(ids: Iterable[str], change: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
    """One picture's failure does not stop the others."""
    pictures, failures = [], {}
    for id in ids:
        try:
            pictures.append(change(id))
        except (CutlineError, OSError) as error:
            failures[id] = cause(error)
    return {"pictures": pictures, "failures": failures}


def _jpeg(path: Path, side_px: int) -> bytes:
    """Never the file itself: browsers cannot show RAW or DICOM, and need no metadata."""
    image = load_image(path, side_px * 2 // 3)
    image.thumbnail((side_px, side_px))
    return pixels.to_jpeg(image)
