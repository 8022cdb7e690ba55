"""Decode a JPEG at reduced size, and know beforehand what that will cost."""

import io
import re
import threading
from contextlib import suppress
from typing import BinaryIO

from PIL import Image, JpegImagePlugin

from cutline.errors import ImageError
from cutline.formats.limits import check_pixels

MAX_JPEG_PIXELS = 500_000_000  # decoded at up to an eighth of each side
_MAX_BUFFER_BYTES = 1024**3
_MAX_SCANS = 100  # encoders write about ten, and each is a pass over the whole picture
_BLOCK_BYTES = 128  # 8 x 8 coefficients of 16 bits

_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # not a stuffed byte, a restart or padding
_SCAN, _END = b"\xff\xda", b"\xff\xd9"
_BETWEEN_SCANS = {_SCAN, b"\xff\xc4", b"\xff\xcc", b"\xff\xdb", b"\xff\xdd", b"\xff\xfe"}
_NOISE = b"".join(bytes(range(1, 255)) + bytes([0xFF, 0xD0 + restart]) for restart in range(8))
_lifting = threading.Lock()


def open_jpeg(file: BinaryIO) -> JpegImagePlugin.JpegImageFile:
    """Its header. Pillow's pixel limit ignores reduced-size decoding, so ours stands in for it."""
    with suppress(Image.DecompressionBombError):
        return JpegImagePlugin.JpegImageFile(file)
    file.seek(0)
    with _lifting:  # the limit is the whole process's, so it goes for no longer than this
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return JpegImagePlugin.JpegImageFile(file)
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def load_jpeg(file: BinaryIO, min_side_px: int) -> Image.Image:
    image = open_jpeg(file)
    first_scan = file.tell()
    _check_cost(image, file, first_scan)
    try:
        return _loaded(image, min_side_px)
    except OSError:
        # Some phones leave out the end marker. A decoder that is given one makes up any pixels
        # that are missing, so see whether they depend on what stands before it.
        file.seek(0)
        data = file.read()
        data = data[: _scans(data, first_scan)[1]]
        if _pixels(data + _END) != _pixels(data + _NOISE + _END):
            raise
        return _loaded(open_jpeg(io.BytesIO(data + _END)), min_side_px)


def _loaded(image: Image.Image, min_side_px: int) -> Image.Image:
    image.draft(None, (min_side_px, min_side_px))
    image.load()
    return image


def _pixels(data: bytes) -> bytes:
    """Large, since a small picture does not use a progressive file's last scans."""
    return _loaded(open_jpeg(io.BytesIO(data)), 2048).tobytes()


def _check_cost(image: JpegImagePlugin.JpegImageFile, file: BinaryIO, first_scan: int) -> None:
    width, height = image.size
    check_pixels(width, height, MAX_JPEG_PIXELS)
    samples = [across * down for _, across, down, _ in image.layer]  # of each channel
    blocks = width * height * sum(samples) // (64 * max(samples))
    end = file.seek(0, io.SEEK_END)

    file.seek(first_scan - 16)
    channels_in_scan = file.read(16).rpartition(_SCAN)[2][2]
    if image.info.get("progressive") or channels_in_scan < len(samples):
        # With several scans, libjpeg holds every block at full size, however small its output.
        if blocks * _BLOCK_BYTES > _MAX_BUFFER_BYTES:
            raise ImageError(
                f"{width} x {height} pixels in several scans is over the limit of "
                f"{_MAX_BUFFER_BYTES >> 30} GiB to decode; save it as a baseline JPEG"
            )
        file.seek(0)
        count, end = _scans(file.read(), first_scan)
        if count > _MAX_SCANS:
            raise ImageError(f"{count:,} scans is over the limit of {_MAX_SCANS}; save it again")
    if 8 * (end - first_scan) < blocks:  # even a blank block takes a bit
        raise ImageError(f"truncated: too few bytes for {width} x {height} pixels")


def _scans(data: bytes, at: int) -> tuple[int, int]:
    """From within the first scan: how many there are, and where the last one ends."""
    count = 1
    while marker := _MARKER.search(data, at):
        if marker[0] not in _BETWEEN_SCANS:
            return count, marker.start()
        count += marker[0] == _SCAN
        at = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
    return count, len(data)
