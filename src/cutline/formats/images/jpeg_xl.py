"""A JPEG XL picture's size, which its decoder tells only after decoding all of it."""

import io
from typing import BinaryIO

SIGNATURES = (b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n")  # bare, and in a container
_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


def stated_size(file: BinaryIO) -> tuple[int, int]:
    """Width and height, from the SizeHeader of ISO/IEC 18181-1."""
    bits = int.from_bytes(_codestream_start(file)[2:], "little")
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


def _codestream_start(file: BinaryIO) -> bytes:
    if (start := file.read(12)).startswith(SIGNATURES[0]):
        return start
    while len(box := file.read(8)) == 8:
        length, kind = int.from_bytes(box[:4]) - 8, box[4:]
        if length == -7:  # a stated 1 means that 64 bits follow
            length = int.from_bytes(file.read(8)) - 16
        if kind in (b"jxlc", b"jxlp"):
            return file.read(16)[4 if kind == b"jxlp" else 0 :]  # a part starts with its number
        file.seek(max(length, 0), io.SEEK_CUR)
    raise ValueError("the file holds no picture")
