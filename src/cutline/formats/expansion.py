"""How much a compressed file may unpack to."""

from cutline.errors import FormatError

_ALWAYS_BYTES = 32 * 1024**2
_RATIO = 200  # text and spreadsheets compress up to some thirty times


class ExpansionError(FormatError):
    """A small file would take gigabytes or minutes to read."""


def check_expansion(unpacked_bytes: int, file_bytes: int) -> None:
    if unpacked_bytes > (limit := _ALWAYS_BYTES + _RATIO * file_bytes):
        raise ExpansionError(
            f"its {file_bytes:,} bytes unpack to over {limit >> 20:,} MiB, the limit for a file of "
            "that size; if it is sound, save it uncompressed or in another format"
        )
