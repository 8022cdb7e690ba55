"""Caption sets in Parquet, which may hold their pictures or vectors too."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from types import ModuleType
from typing import Any

from cutline.errors import require
from cutline.formats import provenance
from cutline.formats.images.loading import IMAGE_SUFFIXES
from cutline.formats.limits import check_expansion
from cutline.formats.records import Entry, ReadOptions, Report
from cutline.formats.sets.tables import Columns, is_image_name

_DOWNLOAD_LOG = {"key", "url", "status"}  # img2dataset's columns, in each of its layouts
_ROW_BYTES = 64  # a row costs memory and time even if it is empty
_LARGE_CHUNK_BYTES = 16 * 1024**2
_MEASURED_BYTES = 64 * 1024**2  # at a time


def pictures_beside(path: Path) -> Path | None:
    """The tar, TFRecord or folder that holds the examples which img2dataset logged in `path`."""
    shards = (path.with_suffix(suffix) for suffix in (".tar", ".tfrecord", ""))
    shard = next(filter(Path.exists, shards), None)
    return shard if shard and _DOWNLOAD_LOG.issubset(_parquet().read_schema(path).names) else None


def from_parquet(path: Path, options: ReadOptions, report: Report) -> Iterator[Entry]:
    return _by_picture(_entries(path, options, report))


def _parquet() -> ModuleType:
    return require("pyarrow.parquet", "parquet", "Reading Parquet")


def _entries(path: Path, options: ReadOptions, report: Report) -> Iterator[Entry]:
    with _parquet().ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        names = Columns.find(file.schema_arrow.names, options).names
        is_log = _DOWNLOAD_LOG.issubset(file.schema_arrow.names)
        if is_log and not options.image_column:
            held = (name for name in file.schema_arrow.names if f".{name}" in IMAGE_SUFFIXES)
            names |= {"id": "key", "image": next(held, "key")}
        elif not names.keys() & {"image", "vector"}:
            names |= _image_column(path, file, besides=names["caption"])
        wanted = list({*names.values(), *(["status"] if is_log else [])})
        _check_size(path, file, wanted)

        encoder = (file.schema_arrow.metadata or {}).get(b"encoder", b"").decode()
        columns, options = Columns(names), ReadOptions(encoder=encoder or options.encoder)
        vector = names.get("vector")
        size = 32 if "image" in names else 1024  # rows may hold whole images
        for batch in file.iter_batches(size, columns=wanted):
            rows = batch.drop_columns([vector] if vector else []).to_pylist()
            if vector:  # straight to arrays, not through Python's lists
                for row, values in zip(
                    rows, batch[vector].to_numpy(zero_copy_only=False), strict=True
                ):
                    row[vector] = values
            for row in rows:
                if is_log and row["status"] != "success":
                    report.passed_over["picture was not downloaded"] += 1
                else:
                    yield columns.entry(row, options)


def _image_column(path: Path, file: Any, besides: str) -> dict[str, str]:
    """With no column of a usual name: one that holds pictures, else one that names them."""
    others = [name for name in file.schema_arrow.names if name != besides]
    _check_size(path, file, others, row_groups=1)
    batch = next(file.iter_batches(32, columns=others), None)
    cells = [cell for row in batch.to_pylist() for cell in row.items()] if batch else []
    held = [name for name, cell in cells if _is_picture(cell)]
    named = [name for name, cell in cells if isinstance(cell, str) and is_image_name(cell)]
    return {"image": (held or named)[0]} if held or named else {}


def _is_picture(cell: Any) -> bool:
    if isinstance(cell, dict):  # Hugging Face's struct
        return "bytes" in cell
    return isinstance(cell, bytes) and len(cell) > 64  # longer than any checksum


def _check_size(path: Path, file: Any, columns: list[str], row_groups: int | None = None) -> None:
    """Refuse a file that would unpack out of all proportion, without unpacking it."""
    metadata, file_bytes, unpacked = file.metadata, path.stat().st_size, 0
    for number in range(metadata.num_row_groups)[:row_groups]:
        group = metadata.row_group(number)
        unpacked += _ROW_BYTES * group.num_rows
        for chunk in map(group.column, range(group.num_columns)):
            if not any(f"{chunk.path_in_schema}.".startswith(f"{name}.") for name in columns):
                continue
            unpacked += chunk.total_uncompressed_size + 8 * chunk.num_values
            check_expansion(unpacked, file_bytes)
            if chunk.physical_type == "BYTE_ARRAY":  # the footer counts repeated text only once
                for size in _repeated_bytes(path, metadata, number, chunk):
                    unpacked += size
                    check_expansion(unpacked, file_bytes)


def _repeated_bytes(path: Path, metadata: Any, row_group: int, chunk: Any) -> Iterator[int]:
    """The sizes of a chunk's values, if it shares them by a dictionary or by their prefixes."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    leaf = [chunk.path_in_schema]
    if chunk.total_compressed_size > _LARGE_CHUNK_BYTES:  # pictures, not worth reading twice
        return
    if "DELTA_BYTE_ARRAY" in chunk.encodings:
        rows = max(_MEASURED_BYTES // chunk.total_uncompressed_size, 1)  # no value is larger
        with pq.ParquetFile(path, metadata=metadata) as file:
            yield from (batch.nbytes for batch in file.iter_batches(rows, [row_group], leaf))
    elif chunk.has_dictionary_page:
        with pq.ParquetFile(path, metadata=metadata, read_dictionary=leaf) as file:
            arrays = file.read_row_group(row_group, leaf).column(0).chunks
        for values in arrays:
            while pa.types.is_nested(values.type):
                values = values.field(0) if pa.types.is_struct(values.type) else values.values
            if pa.types.is_dictionary(values.type):
                yield pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0


def _by_picture(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Join neighbouring rows that hold one picture, and part pictures that share a name."""
    ids = set()
    for picture, rows in groupby(entries, key=lambda entry: entry.image):
        if not isinstance(picture, bytes):
            yield from rows
            continue
        first, *others = rows
        captions = tuple(text for row in (first, *others) for text in row.captions)
        if first.id is not None and first.id in ids:
            first = replace(first, id=f"{first.id}~{provenance.fingerprint(picture)}")
        ids.add(first.id)
        yield replace(first, captions=captions)
