"""Endpoints for scripts, which list the queue, save one picture and wait until it is learnt."""

import heapq
import secrets
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel

from cutline.formats.files import one_line
from cutline.server.review import Review
from cutline.server.review.items import STATES, Item
from cutline.server.review.saves import Change
from cutline.text.words import says


class Approved(BaseModel):
    caption: str


def routes(review: Review) -> APIRouter:
    router = APIRouter(prefix="/api/pictures", tags=["Review"])
    collection, scheduler, saves = review.collection, review.scheduler, review.saves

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
