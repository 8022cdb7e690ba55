"""One way in for every caption set: recognise its form, find its images, keep what is fit."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from cutline.errors import FormatError
from cutline.formats import provenance
from cutline.formats.files import MAX_CAPTION_CHARS, cause, lines, one_line, read_text
from cutline.formats.folders import Listing, find_images, is_clutter
from cutline.formats.records import Entry, ReadOptions, Record, Report
from cutline.formats.sets import parquet, prose, research, tables
from cutline.formats.sets.locating import Locator
from cutline.formats.sidecars.reading import TEXT_SUFFIXES, captions_of

Source = str | os.PathLike[str]

UNREVIEWED = "Cutline's own unreviewed draft"
_MISSING = "listed image is missing"
_HELD_OUT = {"val", "valid", "validation", "dev", "test", "testing", "eval"}
_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_ARCHIVES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DEFAULTS = ReadOptions()


def read_examples(
    source: Source, options: ReadOptions = _DEFAULTS, report: Report | None = None
) -> Iterator[Record]:
    """The captions that people wrote or approved in `source`, with their images or vectors.

    Held-out splits are left out unless `options.split` names them. A fault in one example goes
    to `report`; a source with nothing in it to take or to pass over raises FormatError.
    """
    report = Report() if report is None else report
    source, taken = Path(source), 0
    before, failures = Counter(report.passed_over), len(report.failures)
    for file, entry in _located(source, options, report):
        assert not isinstance(entry.image, str)
        instead = [(text, prose.not_a_caption(text)) for text in by_people(entry)]
        captions = tuple(text for text, reason in instead if not reason)
        report.passed_over.update({reason for _, reason in instead if reason})
        if instead and not captions:
            continue
        if isinstance(entry.image, Path):
            key = str(entry.image.resolve())
        elif entry.id is not None:
            key = f"{file}#{entry.id}"
        else:  # by content: two pictures may share a caption
            content = entry.image if entry.vector is None else entry.vector.tobytes()
            key = f"{file}#{provenance.fingerprint(content or ' '.join(captions))}"
        if not captions:
            report.passed_over[UNREVIEWED if entry.captions else "no caption"] += 1
        elif (length := max(map(len, captions))) > MAX_CAPTION_CHARS:
            problem = f"a caption of {length:,} characters; the limit is {MAX_CAPTION_CHARS:,}"
            report.failures.append((key, problem))
        else:
            taken += 1
            yield Record(
                key,
                captions,
                entry.image,
                entry.vector,
                entry.encoder,
                entry.group,
                entry.id,
                entry.keywords,
            )
    passed_over = report.passed_over - before
    if not taken and not passed_over[UNREVIEWED]:
        raise FormatError(_nothing(source, options, passed_over, report.failures[failures:]))


def read_captions(path: Source, split: str | None = None) -> dict[int | str, list[str]]:
    """Every caption in `path` by image id, drafts included. No image needs to exist."""
    found: dict[int | str, list[str]] = {}
    report = Report()
    for _, entry in _stated(Path(path), ReadOptions(split=split or "all"), report):
        if entry.captions and entry.id is None:
            raise FormatError(f"{path} has captions, but no image name or id to pair them by")
        if entry.id is not None:
            captions = (text for text in entry.captions if not prose.is_cell_error(text))
            found.setdefault(entry.id, []).extend(captions)
    if report.failures:  # a score over what happened to be readable would mislead
        raise FormatError(": ".join(report.failures[0]))
    # An empty result must score 0, not drop out of the mean.
    return {id: captions or [""] for id, captions in found.items()}


def listed_images(
    source: Path, options: ReadOptions, report: Report
) -> dict[Path, int | str | None]:
    """The image files that a set names, captioned or not, with their ids."""
    entries = _located(source, replace(options, split=options.split or "all"), report)
    return {entry.image: entry.id for _, entry in entries if isinstance(entry.image, Path)}


def holds_only_drafts(path: Path) -> bool:
    """Whether replacing this file would lose nothing that a person made."""
    report = Report()
    edited = any(by_people(entry) for _, entry in _stated(path, ReadOptions(split="all"), report))
    return not edited and not report.failures


def by_people(entry: Entry) -> tuple[str, ...]:
    if not entry.drafts:
        return entry.captions
    return tuple(
        text for text in entry.captions if provenance.fingerprint(text) not in entry.drafts
    )


def _nothing(
    source: Path, options: ReadOptions, passed_over: Counter[str], failures: list[tuple[str, str]]
) -> str:
    seen = [f"{reason}: {count}" for reason, count in passed_over.items()]
    seen += [f"{name}: {problem}" for name, problem in failures[:3]]
    if any(_MISSING in item for item in seen):
        folders = ", ".join(map(str, Locator(source.absolute(), options.images).folders))
        advice = f"Looked for the images in {folders}; name their folder with --images"
    elif any(reason.startswith("in split") for reason in passed_over):
        advice = "Choose with --split"
    elif source.is_dir() or tables.is_image_name(source.name):
        advice = (
            "Looked for .txt, .caption and .xmp sidecars, descriptions in the images' XMP, IPTC "
            "and EXIF, and metadata.csv, .jsonl or .parquet. If the captions are in another "
            "file, give that file"
        )
    else:
        advice = "Expected a caption, and the image it belongs to, in each row"
    return f"no captions to take from {source} ({'; '.join(seen) or 'it is empty'}). {advice}"


def _located(source: Path, options: ReadOptions, report: Report) -> Iterator[tuple[Path, Entry]]:
    """Names become paths, and the rows of one image become one entry."""
    if options.images and not Path(options.images).is_dir():
        raise FormatError(f"{options.images} is not a folder; --images names the images' folder")
    locators: dict[Path, Locator] = {}
    found: dict[tuple[Path, str, str | None], Path | None] = {}
    merged: dict[Path, tuple[Path, Entry]] = {}  # only text waits here, never pixels or vectors
    for file, entry in _stated(source, options, report):
        if not isinstance(name := entry.image, str):
            yield file, entry
            continue
        if (row := (file, name, entry.picture)) not in found:
            if file not in locators:
                locators[file] = Locator(file, options.images, options.strict)
            found[row] = locators[file].find(name, entry.picture) if name else None
            if not found[row] and entry.vector is None:
                if entry.may_be_missing or not entry.captions:
                    report.passed_over[_MISSING] += 1
                else:
                    problem = ": ".join(filter(None, (_MISSING, locators[file].reasons.get(name))))
                    report.failures.append((name or f"a row of {file.name}", problem))
        image = found[row]
        if entry.vector is not None:
            yield file, replace(entry, image=image)
        elif image:
            first = merged[image][1] if image in merged else replace(entry, captions=())
            # Row by row, or one row's draft would hide the same words approved in another.
            captions = first.captions + by_people(entry)
            if not captions and entry.captions:
                report.passed_over[UNREVIEWED] += 1
            else:
                merged[image] = (
                    file,
                    replace(first, captions=captions, image=image, drafts=frozenset()),
                )
    yield from merged.values()


def _stated(source: Path, options: ReadOptions, report: Report) -> Iterator[tuple[Path, Entry]]:
    """The entries in the chosen splits, each with the file that states it."""
    if not source.exists():
        raise FormatError(f"{source} does not exist")
    source = source.resolve() if source.is_dir() else source.parent.resolve() / source.name
    chosen = {name.strip().lower() for name in (options.split or "").split(",")} - {""}
    pictures = source.is_dir() or tables.is_image_name(source.name)
    for file, entry in (_from_folder if pictures else _from_file)(source, options, report):
        split = (entry.split or "").lower()
        if split and (not chosen & {split, "all"} if chosen else split in _HELD_OUT):
            report.passed_over[f"in split {split}"] += 1
        else:
            yield file, entry


def _from_folder(top: Path, options: ReadOptions, report: Report) -> Iterator[tuple[Path, Entry]]:
    listing, visited = Listing(), set[Path]()
    in_tables: dict[Path, bool] = {}  # whether a person's caption is there
    suffixes = ["." + options.extension.lstrip(".")] if options.extension else TEXT_SUFFIXES

    def tables_in(folder: Path) -> Iterator[tuple[Path, Entry]]:
        visited.add(folder)
        for table in filter(None, (listing.file(folder, name) for name in _METADATA)):
            locator = Locator(table, options.images)
            for file, entry in _from_file(table, options, report):
                if isinstance(entry.image, str) and (image := locator.find(entry.image)):
                    in_tables[image] = in_tables.get(image, False) or bool(by_people(entry))
                yield file, replace(entry, split=entry.split or _split_of(table, top))

    yield from tables_in(top)
    for image in find_images([top], report):
        for folder in reversed(image.parents):
            if folder not in visited and folder.is_relative_to(top):
                yield from tables_in(folder)
        if in_tables.get(image):
            continue
        try:
            found = captions_of(image, listing, suffixes, options.encoding)
        except (FormatError, OSError) as error:
            report.failures.append((str(image), cause(error)))
            continue
        captions = tuple(map(one_line, found.person or found.machine))
        if found.boilerplate and not captions:
            report.passed_over["a camera's text for a description"] += 1
        elif captions or image not in in_tables:
            drafts = frozenset(() if found.person else map(provenance.fingerprint, captions))
            name = image.relative_to(top if image != top else top.parent).as_posix()
            yield top, Entry(captions, name, image, split=_split_of(image, top), drafts=drafts)

    if top.is_dir() and not in_tables:  # a set in shards
        for shard in sorted(filter(_is_shard, top.iterdir())):
            named = shard.name.lower().split("-")[0]  # test-00000-of-00002.parquet
            split = named if named in _HELD_OUT | {"train"} else None
            for file, entry in _from_file(shard, options, report):
                yield file, replace(entry, split=entry.split or split)


def _is_shard(path: Path) -> bool:
    numbered = any(map(str.isdigit, path.name)) and not is_clutter(path.name)
    if numbered and path.suffix.lower() == ".parquet":
        with suppress(OSError, ValueError):  # a damaged shard is named when it is read
            return not parquet.pictures_beside(path)
    return numbered and path.suffix.lower() in (".tar", ".parquet", ".tfrecord")


def _split_of(path: Path, top: Path) -> str | None:
    """Hugging Face's layout: folders named for splits, one of them `train`."""
    first = path.relative_to(top).parts[:-1][:1]
    if first and first[0].lower() in _HELD_OUT | {"train"} and (top / "train").is_dir():
        return first[0]
    return None


def _from_file(path: Path, options: ReadOptions, report: Report) -> Iterator[tuple[Path, Entry]]:
    recorded = provenance.recorded(path)
    try:
        for entry in _parse(path, options, report):
            captions = tuple(filter(None, map(one_line, entry.captions)))
            unnamed = entry.id is None and isinstance(entry.image, str)
            identifier = str(entry.image) if unnamed else entry.id
            drafts = entry.drafts | recorded if entry.drafts else recorded
            yield path, replace(entry, captions=captions, id=identifier, drafts=drafts)
    except KeyError as error:
        raise FormatError(f"{path}: an entry has no {error}; is this a caption set?") from error
    except Exception as error:  # five parsers, each with its own errors for a damaged file
        raise FormatError(f"{path}: {cause(error)}") from error


def _is_tabbed(line: str) -> bool:
    """A picture's name counts even if no caption follows its tab."""
    name, tab, _ = line.partition("\t")
    return "\t" in line.strip() or bool(tab and tables.is_image_name(tables.unnumbered(name)))


def _parse(path: Path, options: ReadOptions, report: Report) -> Iterator[Entry]:
    name, suffix = str(path), path.suffix.lower()
    if name.lower().endswith(_ARCHIVES):
        return research.from_tar(path, options, report)
    if suffix in (".parquet", ".pq"):
        if (shard := parquet.pictures_beside(path)) and shard.is_file():
            return _parse(shard, options, report)
        return parquet.from_parquet(path, options, report)
    if suffix == ".tfrecord":
        return research.from_tfrecord(path)
    if suffix in (".xlsx", ".xlsm"):
        return tables.from_workbook(path, options, report)

    text = read_text(path, options.encoding)
    head = [line for line in islice(lines(text[:100_000]), 200) if line.strip()]
    if "\0" in text[:4096]:
        raise FormatError("holds NUL bytes, and is not xlsx, Parquet or tar; save it as CSV")
    if not head:
        return iter(())
    if suffix in (".json", ".jsonl", ".ndjson") or head[0].lstrip().startswith(('{"', "[{")):
        try:
            return research.from_json(json.loads(text), options)
        except json.JSONDecodeError as error:
            if suffix == ".json" and error.msg != "Extra data":
                raise FormatError(f"is not JSON: {error}") from error
            return tables.from_objects(tables.json_lines(text, name, report), options)
    tabbed = 2 * sum(map(_is_tabbed, head)) > len(head)
    table = suffix in (".csv", ".tsv")
    try:
        layout = tables.Layout.find(text, options)
        if table or len(layout.columns.names) > 1:
            return tables.from_delimited(text, layout, name, options, report)
    except FormatError:
        first = head[0].strip().split("\t")
        headed = len(first) > 2 or any(map(tables.is_column_name, first))
        if options.caption_column or (headed if tabbed else table):
            raise
    if tabbed:
        return research.from_tabbed(text, name, report)
    prose.check_plain(path, head)
    return (Entry((line,)) for line in lines(text) if line.strip())
