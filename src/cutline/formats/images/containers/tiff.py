"""TIFF directories, which EXIF and most camera RAW use too, and Photoshop's resources."""

import struct
from collections.abc import Iterator
from contextlib import suppress

from cutline.formats.images.containers.spans import DAMAGE, Block, Kind, Span, even


def tiff_tags(data: Span) -> dict[int, tuple[str, Span]]:
    """The first directory and its EXIF directory: each tag's `struct` format and value."""
    order = "<" if data.startswith(b"II") else ">"
    big = data.unpack(f"{order}H", 2) == (43,)
    count, pointer, width = ("Q", "Q", 8) if big else ("H", "I", 4)
    tags: dict[int, tuple[str, Span]] = {}

    def read_directory(offset: int) -> None:
        first, size = offset + struct.calcsize(count), 4 + 2 * width
        for index in range(min(*data.unpack(order + count, offset), 4096)):
            entry = data.at(first + index * size, size)
            tag, kind, items, place = entry.unpack(f"{order}HH{pointer}{pointer}")
            layout = order + _TIFF_TYPES.get(kind, "B")
            length = items * struct.calcsize(layout)
            value = data.at(place, length) if length > width else entry.at(4 + width, length)
            tags.setdefault(tag, (layout, value))

    with suppress(*DAMAGE):
        read_directory(*data.unpack(order + pointer, width))
        read_directory(numbers(*tags[0x8769])[0])
    return tags


_TIFF_TYPES = {3: "H", 4: "I", 9: "i", 13: "I", 16: "Q", 18: "Q"}


def numbers(layout: str, value: Span) -> list[int]:
    return [number for (number,) in struct.iter_unpack(layout, bytes(value))]


def tiff_blocks(data: Span) -> Iterator[Block]:
    tags = tiff_tags(data)
    yield "exif", data
    kinds: dict[int, Kind] = {700: "xmp", 33723: "iptc", 52545: "c2pa"}
    yield from ((kind, tags[tag][1]) for tag, kind in kinds.items() if tag in tags)
    if 34377 in tags:
        yield from photoshop_blocks(tags[34377][1])
    for offsets, lengths in ((273, 279), (324, 325)):  # strips, tiles
        if offsets in tags and lengths in tags:
            for place in zip(numbers(*tags[offsets]), numbers(*tags[lengths]), strict=False):
                yield "pixels", data.at(*place)


def exif_blocks(data: Span) -> Iterator[Block]:
    """With or without the prefix that it has in a JPEG."""
    tiff = data[6:] if data.startswith(b"Exif\0") else data
    with suppress(*DAMAGE):
        yield from (block for block in tiff_blocks(tiff) if block[0] != "pixels")


def photoshop_blocks(data: Span) -> Iterator[Block]:
    with suppress(*DAMAGE):
        while data:
            resource, name_length = data.unpack(">HB", 4)
            data = data[6 + even(name_length + 1) :]
            [length] = data.unpack(">I")
            if resource == 1028:
                yield "iptc", data.at(4, length)
            elif resource == 1058:
                yield from exif_blocks(data.at(4, length))
            elif resource == 1060:
                yield "xmp", data.at(4, length)
            data = data[4 + even(length) :]
