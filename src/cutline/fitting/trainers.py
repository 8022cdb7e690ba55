"""`train`: find a method's trainer and hand it its options."""

import importlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cutline.errors import CutlineError, LibraryError, require
from cutline.fitting.corpus import Progress
from cutline.methods.settings import assigned
from cutline.runtime import Device
from cutline.store import Store, View

if TYPE_CHECKING:
    from cutline.runtime.train import Checkpoint

# Each module has a dataclass `Options`, and `train(store, options, device, progress) -> str`.
_TRAINERS = {"auto": "cutline.fitting.writer", "isia": "cutline.fitting.isia"}


def train(
    store: Store, method: str, device: Device, progress: Progress, given: Mapping[str, Any]
) -> str:
    """`given` holds fields of the trainer's `Options`, and `assignments` to them as text."""
    if method not in _TRAINERS:
        raise CutlineError(f"{method!r} needs no training; choose from {', '.join(_TRAINERS)}")
    require("torch", "torch", "Training")
    trainer = importlib.import_module(_TRAINERS[method])
    fields = dict(given)
    options = assigned(trainer.Options(), fields.pop("assignments", ()))
    if unknown := fields.keys() - vars(options):
        raise CutlineError(
            f"unknown option {min(unknown)!r}; choose from {', '.join(vars(options))}"
        )
    outcome = trainer.train(store, replace(options, **fields), device, progress)
    for file in store.checkpoints.glob(f"{method}*"):
        file.unlink()
    return outcome


def checkpoint(store: Store, view: View, name: str, recipe: object) -> "Checkpoint":
    """It counts only for the same examples and the same `recipe`."""
    from cutline.runtime.train import Checkpoint

    @contextmanager
    def unless_forgotten() -> Iterator[None]:
        with store.db.transaction("IMMEDIATE"):  # so that `forget` cannot pass in between
            if store.db.get("forgettings", 0) != view.forgettings:
                raise LibraryError("an example was forgotten during training; train again")
            yield

    identity = repr((view.last_example, view.forgettings, recipe))
    return Checkpoint(store.checkpoints / f"{name}.safetensors", identity, unless_forgotten)
