"""Turn a picture, and where the model can a sentence, into one vector."""

from cutline.encoders.base import Encoder, TextEncoder, spread_of, unit
from cutline.encoders.pictures import Picture, batches, encode_ahead, encode_pictures, ordered_map
from cutline.encoders.registry import (
    DEFAULT_ENCODER,
    ENCODERS,
    encoder_name,
    load_encoder,
    load_text_encoder,
)

__all__ = [
    "DEFAULT_ENCODER",
    "ENCODERS",
    "Encoder",
    "Picture",
    "TextEncoder",
    "batches",
    "encode_ahead",
    "encode_pictures",
    "encoder_name",
    "load_encoder",
    "load_text_encoder",
    "ordered_map",
    "spread_of",
    "unit",
]
