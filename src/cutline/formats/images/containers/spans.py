"""Parts of a file, found without reading the rest."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, Literal

MAX_BLOCK_BYTES = 64 * 1024**2
_CHUNK_BYTES = 1024**2
# What a damaged file makes a parser raise. The blocks before the damage still count.
DAMAGE = (ValueError, LookupError, struct.error, zlib.error, RecursionError, OverflowError)


@dataclass(frozen=True)
class Span:
    """A stretch of a file that slices like bytes, and is read only on request."""

    file: BinaryIO
    start: int
    end: int

    @classmethod
    def of(cls, data: bytes) -> "Span":
        return cls(BytesIO(data), 0, len(data))

    def __len__(self) -> int:
        return max(self.end - self.start, 0)

    def __getitem__(self, part: slice) -> "Span":
        start, end, _ = part.indices(len(self))
        return Span(self.file, self.start + start, self.start + end)

    def __bytes__(self) -> bytes:
        self.file.seek(self.start)
        return self.file.read(min(len(self), MAX_BLOCK_BYTES))

    def at(self, offset: int, length: int) -> "Span":
        return self[offset : offset + length]

    def unpack(self, layout: str, offset: int = 0) -> tuple[Any, ...]:
        return struct.unpack(layout, bytes(self.at(offset, struct.calcsize(layout))))

    def startswith(self, prefix: bytes) -> bool:
        return bytes(self[: len(prefix)]) == prefix

    def find(self, marker: bytes) -> int:
        """The marker's offset, or the length if there is none."""
        for offset in range(0, len(self), _CHUNK_BYTES):
            if (found := bytes(self.at(offset, _CHUNK_BYTES + len(marker))).find(marker)) >= 0:
                return offset + found
        return len(self)

    def chunks(self) -> Iterator[bytes]:
        return (bytes(self.at(at, _CHUNK_BYTES)) for at in range(0, len(self), _CHUNK_BYTES))


Kind = Literal[
    "xmp", "iptc", "exif", "description", "comment", "pixels", "c2pa", "video", "gain map"
]
Block = tuple[Kind, Span]


@contextmanager
def opened(path: Path) -> Iterator[Span]:
    with path.open("rb") as file:
        yield Span(file, 0, file.seek(0, 2))


def even(length: int) -> int:
    return length + length % 2
