"""Everything that follows the encoder, for one batch. This process and the workers both run it."""

import functools
from collections.abc import Sequence

from threadpoolctl import ThreadpoolController

from cutline.encoders import Picture
from cutline.errors import ImageError
from cutline.library import Library
from cutline.methods import Batch, Caption, Method, Settings
from cutline.store.starter import starter_for


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def caption_encoded(
    library: Library, method: Method, settings: Settings, pictures: Sequence[Picture]
) -> list[Caption]:
    """Even with no pictures, this fits a library that never was fitted."""
    starter = starter_for(library.store)
    if not library and starter and method.uses_starter:
        view, starter = starter, None
    else:
        view = library.view()
    if not pictures:
        return []
    # The products here are small, and idle BLAS threads would spin on the encoder's cores.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return method.caption(Batch(view, pictures, settings, library.device, starter))


def caption_read(
    library: Library,
    method: Method,
    settings: Settings,
    batch: Sequence[Picture | ImageError],
) -> list[Caption | ImageError]:
    """`caption_encoded`, with each unreadable picture's error left in its place."""
    pictures = [p for p in batch if isinstance(p, Picture)]
    captions = iter(caption_encoded(library, method, settings, pictures))
    return [p if isinstance(p, ImageError) else next(captions) for p in batch]
