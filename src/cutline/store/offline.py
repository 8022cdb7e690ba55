"""Fetch every model file that captioning and learning need, so that they work with no network."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from cutline.encoders import ENCODERS, hub
from cutline.store.database import Database


def download(
    library: str | os.PathLike[str] | None = None,
    report: Callable[[hub.Fetched], None] | None = None,
) -> list[hub.Fetched]:
    """Fetch and check the default models' files, and those of `library`'s encoder.

    A damaged file is downloaded again. `report` hears of each file as it is done.
    """
    models = [hub.SIGLIP2, hub.SMOLVLM]
    if library is not None:
        with closing(Database(Path(library).expanduser(), read_only=True)) as db:
            models.append(db.get("encoder"))
    # Any pinned model that is already here is checked too, so this command mends all of them.
    models += [m for m, pin in hub.PINS.items() if any(hub.cached_file(m, f) for f in pin.files)]
    done = []
    for model in dict.fromkeys(models):
        for fetched in _fetch_model(model):
            done.append(fetched)
            if report:
                report(fetched)
    return done


def _fetch_model(model: str) -> Iterator[hub.Fetched]:
    if model in hub.PINS:
        yield from hub.fetch_pinned(model)
    elif model not in ENCODERS:  # one that a program registered finds its own files
        yield (config := hub.fetch(model, "config.json"))
        yield hub.fetch(model, hub.WEIGHTS)
        if b'"pretrained_cfg"' not in config.path.read_bytes():  # a transformers model, not timm's
            yield hub.fetch(model, "preprocessor_config.json")
