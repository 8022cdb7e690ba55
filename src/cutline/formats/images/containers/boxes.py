"""The formats made of ISO boxes: HEIC, AVIF, CR3, JPEG 2000 and JPEG XL."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

import brotli

from cutline.formats.images.containers.spans import MAX_BLOCK_BYTES, Block, Kind, Span
from cutline.formats.images.containers.tiff import exif_blocks

_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_IPTC_UUID = bytes.fromhex("33c7a4d2b81d4723a0baf1a3e097ad38")
_C2PA_UUID = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")
_CANON_UUID = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
_EXIF_UUID = b"JpgTiffExif->JP2"
_BOX_KINDS: dict[bytes, Kind] = {
    _XMP_UUID: "xmp",
    b"xml ": "xmp",
    _IPTC_UUID: "iptc",
    _C2PA_UUID: "c2pa",
    b"mpvd": "video",
    **dict.fromkeys((b"jp2c", b"jxlc", b"jxlp", b"THMB"), "pixels"),
}


def box_blocks(data: Span) -> Iterator[Block]:
    for name, body in boxes(data):
        if name == b"brob":
            name, body = bytes(body[:4]), _from_brotli(body[4:])
        if name in _BOX_KINDS:
            yield _BOX_KINDS[name], body
        elif name in (b"moov", _CANON_UUID):
            yield from box_blocks(body)
        elif name in (b"CMT1", b"CMT2", _EXIF_UUID):
            yield from exif_blocks(body)
        elif name == b"Exif":
            yield from exif_blocks(body[4 + body.unpack(">I")[0] :])
        elif name == b"meta":
            yield from _heif_items(dict(boxes(body[4:])), data)


def boxes(data: Span) -> Iterator[tuple[bytes, Span]]:
    while len(data) >= 8:
        length, name = data.unpack(">I4s")
        length, header = (data.unpack(">Q", 8)[0], 16) if length == 1 else (length or len(data), 8)
        body, data = data[header:length], data[max(length, header) :]
        yield (bytes(body[:16]), body[16:]) if name == b"uuid" else (name, body)


def _from_brotli(data: Span) -> Span:
    with suppress(brotli.error):
        unpacker = brotli.Decompressor()
        return Span.of(unpacker.process(bytes(data), output_buffer_limit=MAX_BLOCK_BYTES))
    return Span.of(b"")


def _heif_items(meta: dict[bytes, Span], file: Span) -> Iterator[Block]:
    if b"hdrgainmap" in bytes(meta[b"iprp"]) or b"tmap" in bytes(meta[b"iinf"]):  # Apple's, ISO's
        yield "gain map", meta[b"iprp"]
    places = _heif_locations(meta[b"iloc"], file, meta.get(b"idat", file))
    info = meta[b"iinf"]
    for _, entry in boxes(info[6 if info.startswith(b"\0") else 8 :]):
        item, kind = entry.unpack(">4xH2x4s" if entry.startswith(b"\2") else ">4xI2x4s")
        extents = places.get(item, [])
        if kind == b"Exif":
            whole = Span.of(b"".join(map(bytes, extents)))
            yield from exif_blocks(whole[4 + int.from_bytes(bytes(whole[:4])) :])
        elif kind == b"mime" and b"application/rdf+xml" in bytes(entry):
            yield "xmp", Span.of(b"".join(map(bytes, extents)))
        elif kind in (b"hvc1", b"av01", b"jpeg"):
            yield from (("pixels", extent) for extent in extents)


def _heif_locations(table: Span, file: Span, inline: Span) -> dict[int, list[Span]]:
    """ISO/IEC 14496-12, ItemLocationBox."""
    stream = BytesIO(bytes(table))

    def take(size: int) -> int:
        if len(field := stream.read(size)) < size:
            raise ValueError("the table is cut short")
        return int.from_bytes(field)

    version = take(4) >> 24
    (offset_size, length_size), (base_size, index_size) = divmod(take(1), 16), divmod(take(1), 16)
    id_size, places = 4 if version == 2 else 2, dict[int, list[Span]]()
    for _ in range(take(id_size)):
        item, source = take(id_size), inline if version and take(2) & 15 else file
        _, base, extents = take(2), take(base_size), take(2)
        for _ in range(extents if length_size else 0):
            take(index_size if version else 0)
            place = source.at(base + take(offset_size), take(length_size))
            places.setdefault(item, []).append(place)
    return places
