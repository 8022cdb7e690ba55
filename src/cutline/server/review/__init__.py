"""What stands behind the review page."""

from collections.abc import Sequence

from cutline.server.backend import Backend
from cutline.server.review.collection import Collection
from cutline.server.review.drafting import Drafter
from cutline.server.review.items import Item
from cutline.server.review.saves import Saves


class Review:
    """The parts, started together. Their threads run until `close`, which ends the backend too."""

    def __init__(self, backend: Backend, collection: Collection) -> None:
        self.collection, self.library, self._backend = collection, backend.library, backend
        self.drafter = Drafter(backend, collection)
        self.saves = Saves(collection, backend, self.drafter)
        self.rescan()

    def rescan(self) -> None:
        self.collection.scan(self._backend, found=self._found)

    def drop(self, image: bytes, name: str) -> Item:
        item = self.collection.drop(image, name)
        self.saves.follow_library([item])
        self.drafter.wake()
        return item

    def _found(self, items: Sequence[Item]) -> None:
        self.saves.resume(items)
        self.drafter.wake()

    def close(self) -> None:
        self.collection.stop_scanning()
        self.saves.close()
        self._backend.close()  # so that the drafter waits for no caption
        self.drafter.close()
        self.collection.close()
