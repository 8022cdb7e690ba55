"""Where a stopped training run keeps its state."""

from collections.abc import Iterator
from contextlib import contextmanager

from cutline.errors import LibraryError
from cutline.runtime.train import Checkpoint
from cutline.store import Store, View


def checkpoint(store: Store, view: View, name: str, recipe: object) -> Checkpoint:
    """It counts only for the same examples and the same `recipe`."""

    @contextmanager
    def unless_forgotten() -> Iterator[None]:
        with store.db.transaction("IMMEDIATE"):  # so that `forget` cannot pass in between
            if store.db.get("forgettings", 0) != view.forgettings:
                raise LibraryError("an example was forgotten during training; train again")
            yield

    identity = repr((view.last_example, view.forgettings, recipe))
    return Checkpoint(store.checkpoints / f"{name}.safetensors", identity, unless_forgotten)
