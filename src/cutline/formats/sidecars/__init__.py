"""Captions and keywords that are kept beside a picture or inside it."""

from cutline.formats.sidecars.reading import (
    TEXT_SUFFIXES,
    Existing,
    captions_of,
    in_metadata,
    in_text,
    read_xmp,
    texts_of,
)

__all__ = [
    "TEXT_SUFFIXES",
    "Existing",
    "captions_of",
    "in_metadata",
    "in_text",
    "read_xmp",
    "texts_of",
]
