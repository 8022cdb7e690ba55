"""A JPEG XL picture's size, which its decoder tells only after decoding all of it."""

import io
from typing import BinaryIO

from cutline.formats.images.containers.boxes import boxes
from cutline.formats.images.containers.spans import Span

SIGNATURES = (b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n")  # bare, and in a container
_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


def stated_size(file: BinaryIO) -> tuple[int, int]:
    """Width and height, from the SizeHeader of ISO/IEC 18181-1."""
    bits = int.from_bytes(_codestream_start(Span(file, 0, file.seek(0, io.SEEK_END)))[2:], "little")
    file.seek(0)

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def side() -> int:
        return 8 * (take(5) + 1) if is_small else take((9, 13, 18, 30)[take(2)]) + 1

    is_small = take(1)
    height = side()
    if ratio := take(3):
        across, down = _RATIOS[ratio - 1]
        return height * across // down, height
    return side(), height


def _codestream_start(data: Span) -> bytes:
    if data.startswith(SIGNATURES[0]):
        return bytes(data[:12])
    for kind, body in boxes(data):
        if kind in (b"jxlc", b"jxlp"):
            return bytes(body[4 if kind == b"jxlp" else 0 : 16])  # a part starts with its number
    raise ValueError("the file holds no picture")
