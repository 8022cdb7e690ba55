"""TFRecord shards as img2dataset writes them: a `tf.train.Example` for each picture."""

from collections.abc import Iterator
from pathlib import Path

from cutline.errors import FormatError
from cutline.formats.images import IMAGE_SUFFIXES, MAX_IMAGE_BYTES
from cutline.formats.records import Entry


def from_tfrecord(path: Path) -> Iterator[Entry]:
    """A record is its length in 8 bytes, a 4-byte checksum, its data and another checksum."""
    limit = min(path.stat().st_size, MAX_IMAGE_BYTES)
    with path.open("rb") as file:
        while header := file.read(12):
            length = int.from_bytes(header[:8], "little")
            if length > limit or len(record := file.read(length + 4)) < length + 4:
                raise FormatError("is cut short, compressed or not a TFRecord")
            features = _features(record[:length])
            image = next((v for name, v in features.items() if f".{name}" in IMAGE_SUFFIXES), None)
            if image is None:
                raise FormatError(f"found {', '.join(features):.200}; expected key, jpg and txt")
            key = features.get("key", b"").decode() or None
            yield Entry((features.get("txt", b"").decode(),), key, image)


def _features(example: bytes) -> dict[str, bytes]:
    """The first value of each feature that is a list of bytes (TensorFlow's feature.proto)."""
    found = {}
    for _, pair in _fields(dict(_fields(example))[1]):
        entry = dict(_fields(pair))
        if bytes_list := dict(_fields(entry[2])).get(1):
            found[entry[1].decode()] = next(_fields(bytes_list))[1]
    return found


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Of a protocol buffer whose fields all have a length: each one's number and bytes."""
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        length, at = _varint(message, at)
        yield tag >> 3, message[at : at + length]
        at += length


def _varint(data: bytes, start: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, start + place + 1
    raise FormatError("holds a damaged record")
