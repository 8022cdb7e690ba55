"""The forms that research sets come in: COCO, Karpathy, Flickr, ImageCLEF, WebDataset, TFRecord."""

import json
import re
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any

from cutline.errors import FormatError
from cutline.formats import provenance
from cutline.formats.files import MAX_SIDECAR_BYTES, lines, to_text
from cutline.formats.folders import is_clutter
from cutline.formats.images.loading import IMAGE_SUFFIXES
from cutline.formats.limits import MAX_IMAGE_BYTES, ExpansionError, check_expansion
from cutline.formats.records import Entry, ReadOptions, Report
from cutline.formats.sets import tables
from cutline.formats.sidecars.reading import TEXT_SUFFIXES

_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def from_json(document: Any, options: ReadOptions) -> Iterator[Entry]:
    """COCO annotations or results, Karpathy's splits, rows, or {image: captions}."""
    if not isinstance(document, dict):
        return tables.from_objects(document, options)
    images = document.get("images")
    if isinstance(images, list) and images and "sentences" in images[0]:
        return _from_karpathy(images)
    if "annotations" in document or isinstance(images, list):
        return _from_coco(images, document.get("annotations", []))
    if tables.has_captions(document, options):
        return tables.from_objects([document], options)
    rows = (
        {"image": name, **(value if isinstance(value, dict) else {"caption": value})}
        for name, value in document.items()
    )
    return tables.from_objects(rows, options)


def _from_coco(images: list[Any] | None, annotations: list[Any]) -> Iterator[Entry]:
    notes = defaultdict(list)
    for note in annotations:
        notes[str(note["image_id"])].append(note)
    for image in images or [{"id": own[0]["image_id"]} for own in notes.values()]:
        own = notes[str(image["id"])]
        yield Entry(
            tables.as_captions([note["caption"] for note in own]),
            id=image["id"],
            image=str(image.get("file_name") or image["id"]).strip(),
            may_be_missing=True,
            drafts=frozenset(note.get(provenance.COLUMN, "") for note in own),
        )


def _from_karpathy(images: list[Any]) -> Iterator[Entry]:
    for image in images:
        yield Entry(
            tuple(line.get("raw") or " ".join(line["tokens"]) for line in image["sentences"]),
            id=image.get("cocoid", image["filename"]),
            image="/".join(filter(None, (image.get("filepath"), image["filename"]))).strip(),
            split=image.get("split"),
            may_be_missing=True,
        )


def from_tabbed(text: str, source: str, report: Report) -> Iterator[Entry]:
    """Flickr's `name.jpg#0<tab>caption` and ImageCLEF 2017's `id<tab>caption`."""
    for number, line in enumerate(lines(text), 1):
        name, tab, caption = line.partition("\t")
        name, caption = name.strip(), caption.strip()
        if _QUOTED.fullmatch(caption) and (name.startswith('"') or re.search('""|,', caption)):
            name, caption = name.strip('"'), caption[1:-1].replace('""', '"')  # saved by Excel
        if name := tables.unnumbered(name):
            if tab:
                yield Entry((caption,), name, name, may_be_missing=True)
            else:
                report.failures.append((f"{source}, line {number}", "no tab after the image"))


def from_tar(path: Path, options: ReadOptions, report: Report) -> Iterator[Entry]:
    """WebDataset: neighbouring members whose names agree up to the first dot are one example."""
    with tarfile.open(path, "r|*") as archive:
        files = _members(archive, path.stat().st_size)
        for key, members in groupby(files, key=lambda member: _split(member)[0]):
            try:
                yield _example(key, members, archive, options)
            except ExpansionError:  # of the archive, not of this example
                raise
            except (FormatError, json.JSONDecodeError) as error:
                report.failures.append((f"{path}#{key}", str(error)))


def _members(archive: tarfile.TarFile, file_bytes: int) -> Iterator[tarfile.TarInfo]:
    unpacked = 0
    while member := archive.next():
        unpacked += tarfile.BLOCKSIZE + member.size
        check_expansion(unpacked, file_bytes)
        archive.members.clear()  # type: ignore[attr-defined]  # else every header stays in memory
        if member.isfile() and not any(map(is_clutter, PurePosixPath(member.name).parts)):
            yield member


def _split(member: tarfile.TarInfo) -> tuple[str, str]:
    name = PurePosixPath(member.name)
    stem, dot, extension = name.name.partition(".")
    return str(name.parent / stem), (dot + extension).lower()


def _example(
    key: str, members: Iterator[tarfile.TarInfo], archive: tarfile.TarFile, options: ReadOptions
) -> Entry:
    def content(member: tarfile.TarInfo, limit: int) -> bytes:
        if member.size > limit:
            raise FormatError(f"{member.size:,} bytes is over the limit of {limit >> 20:,} MiB")
        file = archive.extractfile(member)
        return file.read() if file else b""

    image, captions, fields = None, list[str](), Entry(())
    for member in members:
        extension = _split(member)[1]
        if extension in IMAGE_SUFFIXES or (image is None and tables.is_image_name(member.name)):
            image = content(member, MAX_IMAGE_BYTES)  # key.jpg, in preference to key.mask.png
        elif extension.endswith(TEXT_SUFFIXES):
            captions += lines(to_text(content(member, MAX_SIDECAR_BYTES), options.encoding))
        elif extension == ".json":
            row = json.loads(to_text(content(member, MAX_SIDECAR_BYTES)))
            if isinstance(row, dict) and tables.has_captions(row, options):
                fields = next(tables.from_objects([{**row, "image": key}], options))
    if image is None:
        raise FormatError("no picture next to it in the archive; make the tar with --sort=name")
    return Entry(
        tuple(captions) or fields.captions, key, image, group=fields.group, drafts=fields.drafts
    )


def from_tfrecord(path: Path) -> Iterator[Entry]:
    """A shard as img2dataset writes it: a `tf.train.Example` for each picture.

    A record is its length in 8 bytes, a 4-byte checksum, its data and another checksum.
    """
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
