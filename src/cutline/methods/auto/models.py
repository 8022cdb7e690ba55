"""The two sets of models that the pipeline runs on: the default's, and that of `--fast`."""

import functools
from typing import NamedTuple

from cutline.encoders import TextEncoder, load_text_encoder
from cutline.encoders.hub import SIGLIP2
from cutline.methods.auto import ranker, thresholds
from cutline.methods.auto.ranker import Ranker, load_ranker
from cutline.runtime import Device
from cutline.tagging.tagger import Tagger, load_tagger
from cutline.writer.large import LargeWriter, load_large_writer
from cutline.writer.small import SmallWriter, load_small_model


class Models(NamedTuple):
    writer: LargeWriter | SmallWriter
    tagger: Tagger
    text_tower: TextEncoder | None
    ranker: Ranker
    limits: thresholds.ForWriter


def large_models(device: Device, writer: LargeWriter | None = None) -> Models:
    text_tower = _text_tower(device)
    writer = writer or load_large_writer(device)
    return Models(writer, load_tagger(), text_tower, load_ranker(ranker.LARGE), thresholds.LARGE)


def small_models(device: Device, writer: SmallWriter | None = None) -> Models:
    """With no text tower: it would take longer than all the rest, and double the download."""
    writer = writer or load_small_model().on(device)
    return Models(writer, load_tagger(), None, load_ranker(ranker.SMALL), thresholds.SMALL)


@functools.cache
def _text_tower(device: Device) -> TextEncoder:
    """Compiled now, in the thread that hears Ctrl-C and before the writer takes its memory."""
    (encoder := load_text_encoder(SIGLIP2, device)).encode_text(["A picture."])
    return encoder
