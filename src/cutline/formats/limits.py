"""How large a picture may be, and how much a compressed file may unpack to."""

from cutline.errors import FormatError, ImageError

MAX_IMAGE_BYTES = 2 * 1024**3
MAX_PIXELS = 178_000_000  # decoded whole; just under Pillow's own limit
MAX_HEIC_PIXELS = 210_000_000  # phones save up to 16,384 x 12,288
_ALWAYS_BYTES = 32 * 1024**2
_RATIO = 200  # text and spreadsheets compress up to some thirty times


def check_pixels(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    if width * height > limit:
        raise ImageError(
            f"{width} x {height} pixels is over the limit of {limit // 10**6} megapixels "
            "for this format; scale it down"
        )
    if not width * height:
        raise ImageError("the picture has no pixels")


def check_bytes(size: int) -> None:
    if not size:
        raise ImageError("the file is empty")
    if size > MAX_IMAGE_BYTES:
        raise ImageError(f"{size:,} bytes is over the limit of {MAX_IMAGE_BYTES >> 30} GiB")


class ExpansionError(FormatError):
    """A small file would take gigabytes or minutes to read."""


def check_expansion(unpacked_bytes: int, file_bytes: int) -> None:
    if unpacked_bytes > (limit := _ALWAYS_BYTES + _RATIO * file_bytes):
        raise ExpansionError(
            f"its {file_bytes:,} bytes unpack to over {limit >> 20:,} MiB, the limit for a file of "
            "that size; if it is sound, save it uncompressed or in another format"
        )
