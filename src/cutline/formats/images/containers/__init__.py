"""Where each kind of image file keeps its metadata and its compressed pixels.

Only headers are read, and the file's name plays no part. Exiv2 does this job but is GPL, and
Pillow shows a part of the metadata of a part of these formats.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

from cutline.formats.images.containers.boxes import box_blocks
from cutline.formats.images.containers.spans import (
    DAMAGE,
    MAX_BLOCK_BYTES,
    Block,
    Kind,
    Span,
    even,
    opened,
)
from cutline.formats.images.containers.tiff import (
    exif_blocks,
    photoshop_blocks,
    tiff_blocks,
    tiff_tags,
)

__all__ = ["Span", "blocks", "opened"]


def blocks(data: Span) -> Iterator[Block]:
    head = bytes(data[:132])
    with suppress(*DAMAGE):
        if head.startswith(b"\xff\xd8\xff"):
            yield from _jpeg(data)
        elif head.startswith(b"\x89PNG"):
            yield from _png(data)
        elif head.startswith(b"RIFF"):
            yield from _webp(data)
        elif head[4:8] in (b"ftyp", b"jP  ", b"JXL "):
            yield from box_blocks(data)
        elif head.startswith(b"8BPS"):
            yield from _psd(data)
        elif head.startswith(b"GIF8"):
            yield from _gif(data)
        elif re.match(rb"P[1-6][\s#]", head):
            yield from _netpbm(data)
        elif head.startswith(b"FUJIFILM"):  # RAF: all is in its JPEG preview
            yield from _jpeg(data.at(*data.unpack(">II", 84)))
        elif head.startswith(b"FOVb") or head[6:14] == b"HEAPCCDR":  # X3F and CRW
            yield from _scanned(data)
        elif head.startswith(b"\0MRM"):
            yield from tiff_blocks(data[data[:4096].find(b"\0TTW") + 8 :])
        elif head.startswith(b"IIU\0"):  # RW2: its preview has metadata of its own
            yield from tiff_blocks(data)
            yield from _jpeg(tiff_tags(data)[46][1])
        elif head.startswith((b"II", b"MM")) and head[128:] != b"DICM":  # and most other RAW
            yield from tiff_blocks(data)


_XMP, _EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_PHOTOSHOP = b"Photoshop 3.0\0"
_TRAILER_BYTES = _NETPBM_HEADER_BYTES = 64 * 1024


def _jpeg(data: Span) -> Iterator[Block]:
    extended: dict[bytes, dict[bytes, bytes]] = {}  # parts by offset, of packets by GUID
    resources = []
    for marker, body in _jpeg_segments(data):
        if marker == 0xE1 and body.startswith(b"Exif\0"):
            yield from exif_blocks(body)
        elif marker == 0xE1 and body.startswith(_XMP):
            yield "xmp", body[len(_XMP) :]
        elif marker == 0xE1 and body.startswith(_EXTENDED_XMP):
            part = bytes(body[len(_EXTENDED_XMP) :])
            extended.setdefault(part[:32], {})[part[36:40]] = part[40:]
        elif marker == 0xEB and b"jumdc2pa" in bytes(body[:64]):
            yield "c2pa", body
        elif marker == 0xED and body.startswith(_PHOTOSHOP):
            resources.append(bytes(body[len(_PHOTOSHOP) :]))
        elif marker == 0xFE:
            yield "comment", body
        elif marker == 0xDA:
            yield "pixels", body
    for parts in extended.values():
        yield "xmp", Span.of(b"".join(parts[offset] for offset in sorted(parts)))
    yield from photoshop_blocks(Span.of(b"".join(resources)))
    if bytes(data[-2:]) != b"\xff\xd9":  # newsroom programs put IPTC after the end marker
        tail = data[-_TRAILER_BYTES:]
        for version in re.finditer(rb"\x1c\x02\0\0\x02\0[\0-\4]", bytes(tail)):
            yield "iptc", tail[version.start() :]


def _jpeg_segments(data: Span) -> Iterator[tuple[int, Span]]:
    """The last is the first scan, with all that follows it."""
    rest = data[2:]
    while found := re.search(rb"\xff[^\0\xff](?s:..)", bytes(rest[:4096])):  # past any padding
        marker, length = struct.unpack(">xBH", found[0])
        rest = rest[found.start() + 2 :]
        yield marker, rest if marker == 0xDA else rest[2:length]
        rest = rest[len(rest) if marker == 0xDA else length :]


def _psd(data: Span) -> Iterator[Block]:
    resources = data[30 + data.unpack(">I", 26)[0] :]
    [length] = resources.unpack(">I")
    yield from photoshop_blocks(resources.at(4, length))
    yield "pixels", resources[4 + length :]


def _png(data: Span) -> Iterator[Block]:
    data = data[8:]
    while data:
        length, name = data.unpack(">I4s")
        body, data = data.at(8, length), data[12 + length :]
        if name in (b"IHDR", b"PLTE", b"IDAT"):
            yield "pixels", body
        elif name in (b"eXIf", b"exIf"):
            yield from exif_blocks(body)
        elif name == b"caBX":
            yield "c2pa", body
        elif name in (b"tEXt", b"zTXt", b"iTXt"):
            with suppress(*DAMAGE):
                yield from _png_text(name, bytes(body))


_PNG_KEYWORDS: dict[bytes, Kind] = {
    b"xml:com.adobe.xmp": "xmp",
    b"description": "description",
    b"comment": "comment",
}


def _png_text(chunk: bytes, body: bytes) -> Iterator[Block]:
    keyword, text = body.split(b"\0", 1)
    kind, raw = _PNG_KEYWORDS.get(keyword.lower()), keyword.startswith(b"Raw profile type ")
    if not (kind or raw):
        return
    compressed = chunk == b"zTXt" or (chunk == b"iTXt" and text[0])
    text = text[2:].split(b"\0", 2)[2] if chunk == b"iTXt" else text[chunk == b"zTXt" :]
    if compressed:
        text = zlib.decompressobj().decompress(text, MAX_BLOCK_BYTES)
    if kind:
        yield kind, Span.of(text)
        return
    # ImageMagick's and older GIMPs' form: a name, a length, then a JPEG segment in hexadecimal.
    profile = bytes.fromhex(text[1:].split(b"\n", 2)[2].decode())
    if profile.startswith((b"8BIM", _PHOTOSHOP)):
        yield from photoshop_blocks(Span.of(profile.removeprefix(_PHOTOSHOP)))
    elif keyword.endswith(b"iptc"):
        yield "iptc", Span.of(profile)
    elif keyword.endswith(b"xmp") or profile.startswith(_XMP):
        yield "xmp", Span.of(profile.removeprefix(_XMP))
    elif keyword.endswith((b"exif", b"APP1")):
        yield from exif_blocks(Span.of(profile))


def _webp(data: Span) -> Iterator[Block]:
    data = data[12:]
    while data:
        name, length = data.unpack("<4sI")
        body, data = data.at(8, length), data[8 + even(length) :]
        if name in (b"VP8 ", b"VP8L", b"ALPH", b"ANMF"):
            yield "pixels", body
        elif name == b"EXIF":
            yield from exif_blocks(body)
        elif name in (b"XMP ", b"XMP\0"):
            yield "xmp", body
        elif name == b"C2PA":
            yield "c2pa", body


def _gif(data: Span) -> Iterator[Block]:
    def palette_bytes(flags: int) -> int:
        return 6 << (flags & 7) if flags & 0x80 else 0

    data = data[13 + palette_bytes(*data.unpack("B", 10)) :]
    while data.startswith(b"!") or data.startswith(b","):
        start, is_frame, parts = data, data.startswith(b","), []
        data = data[11 + palette_bytes(*data.unpack("B", 9)) if is_frame else 2 :]
        while length := data.unpack("B")[0]:
            parts.append(data.at(1, length))
            data = data[1 + length :]
        data = data[1:]
        if is_frame:
            yield "pixels", start[: data.start - start.start]
        elif start.startswith(b"!\xfe"):
            yield "comment", Span.of(b"".join(map(bytes, parts)))
        elif start.startswith(b"!\xff\x0bXMP DataXMP"):  # whole, then 258 bytes of padding
            yield "xmp", start[14 : data.start - start.start - 258]


def _netpbm(data: Span) -> Iterator[Block]:
    """Comments stand before the header's last number. After it, a # may be a pixel."""
    start = bytes(data[:_NETPBM_HEADER_BYTES])
    numbers_left, lines = 2 if start[1:2] in b"14" else 3, []  # a bitmap has no maximum value
    for token in re.finditer(rb"#([^\r\n]*)|\d+", start[2:]):
        if token[1] is not None:
            lines.append(token[1].strip())
        elif not (numbers_left := numbers_left - 1):
            break
    if lines:
        yield "comment", Span.of(b"\n".join(lines))


def _scanned(data: Span) -> Iterator[Block]:
    """Rare containers are searched for the markers of EXIF and XMP."""
    yield from exif_blocks(data[data.find(b"Exif\0\0") :])
    packet = data[data.find(b"<x:xmpmeta") :]
    yield "xmp", packet[: packet.find(b"</x:xmpmeta>") + 12]
