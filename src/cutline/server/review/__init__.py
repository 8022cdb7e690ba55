"""What stands behind the review page."""

from collections.abc import Sequence
from typing import Any

from cutline.server.backend import Backend
from cutline.server.review.collection import Collection
from cutline.server.review.items import Item
from cutline.server.review.saves import Saves
from cutline.server.review.scheduler import Scheduler


class Review:
    """The parts, started together. Their threads run until `close`, which ends the backend too."""

    def __init__(self, backend: Backend, collection: Collection) -> None:
        self.collection, self.library, self._backend = collection, backend.library, backend
        self.scheduler = Scheduler(backend, collection)
        self.saves = Saves(collection, backend, self.scheduler)
        self.last_given: dict[str, str | None] = {}  # versions, for scripts that save without one
        self.rescan()

    @property
    def is_working(self) -> bool:
        return self.collection.is_scanning or self.saves.is_learning or self.scheduler.is_working

    def row_of(self, item: Item) -> dict[str, Any]:
        self.last_given[item.id] = item.version
        return item.to_dict()

    def rescan(self) -> None:
        self.collection.scan(self._backend, found=self._found)

    def drop(self, image: bytes, name: str) -> Item:
        item = self.collection.drop(image, name)
        self.saves.follow_library([item])
        self.scheduler.wake()
        return item

    def _found(self, items: Sequence[Item]) -> None:
        self.saves.resume(items)
        self.scheduler.wake()

    def close(self) -> None:
        self.collection.stop_scanning()
        self.saves.close()
        self._backend.close()  # so that the scheduler waits for no caption
        self.scheduler.close()
        self.collection.close()
