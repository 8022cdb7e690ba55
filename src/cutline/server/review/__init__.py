"""What stands behind the review page."""

from collections.abc import Sequence

from cutline.server.engine import Engine
from cutline.server.review.collection import Collection
from cutline.server.review.drafting import Drafter
from cutline.server.review.items import Item
from cutline.server.review.saves import Saves
from cutline.server.teaching import Teacher


class Review:
    """The parts, started together. Their threads run until `close`."""

    def __init__(self, engine: Engine, teacher: Teacher, collection: Collection) -> None:
        self.collection, self.library = collection, teacher.library
        self.drafter = Drafter(engine, collection)
        self.saves = Saves(collection, teacher, self.drafter)
        self.rescan()

    def rescan(self) -> None:
        self.collection.scan(found=self._found)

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
        self.drafter.close()
        self.collection.close()
