"""Find an encoder by its name."""

import functools
import threading
from collections.abc import Callable
from pathlib import Path

from cutline.encoders.base import Encoder, TextEncoder
from cutline.encoders.hub import VGG16
from cutline.encoders.siglip import SIGLIP2, Siglip
from cutline.errors import CutlineError, require
from cutline.runtime.devices import Device, resolve_device

DEFAULT_ENCODER = SIGLIP2
ENCODERS: dict[str, Callable[[Device], Encoder]] = {SIGLIP2: Siglip}  # those that need no torch
_loading = threading.RLock()  # an encoder that a program registers may load another


def encoder_name(name: str) -> str:
    """The name that a library records: a hub id, or a folder's absolute path."""
    short = {"siglip2": SIGLIP2, "vgg16": VGG16}
    if name in short or name in ENCODERS:
        return short.get(name, name)
    return str(Path(name).resolve()) if Path(name).is_dir() else name


def load_encoder(name: str, device: str = "auto") -> Encoder:
    """One instance for each name and device, shared by all who ask."""
    with _loading:
        return _load(encoder_name(name), resolve_device(device))


def load_text_encoder(name: str, device: str = "auto") -> TextEncoder:
    """`load_encoder`, for work that needs sentences placed beside pictures."""
    if not isinstance(encoder := load_encoder(name, device), TextEncoder):
        raise CutlineError(f"the encoder {name} reads no text; use one that does, such as siglip2")
    return encoder


@functools.cache
def _load(name: str, device: Device) -> Encoder:
    if name in ENCODERS:
        return ENCODERS[name](device)
    require("torch", "torch", f"The encoder {name}")
    from cutline.encoders import pretrained

    return pretrained.Vgg16(name, device) if name == VGG16 else pretrained.load(name, device)
