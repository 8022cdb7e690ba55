"""Caption sets with rows and columns: CSV, TSV, xlsx and JSON Lines."""

import ast
import csv
import json
import re
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from cutline.errors import FormatError
from cutline.formats import provenance
from cutline.formats.files import lines
from cutline.formats.images.loading import IMAGE_SUFFIXES
from cutline.formats.limits import check_expansion
from cutline.formats.records import Entry, ReadOptions, Report

Row = Mapping[str, Any]

# The usual names of each column, likeliest first, without case, spaces or punctuation.
_USUAL = {
    "caption": "caption captions text description imagedescription captionabstract alttext alt "
    "sentence sentences comment cutline prompt",
    "image": "filename image imagepath filepath path file imagefile imagefilename imagename img "
    "photo picture sourcefile",
    "id": "imageid cocoid id",
    "vector": "embedding embeddings vector",
    "group": "group groupid",
    "split": "split",
    "keywords": "keywords",
    "approved": "approved",
    "draft": "cutlinedraft",
    "ours": "needsreview",
    "fingerprint": "cutlineimage",
}
_HEADER_ROWS = 30  # how far down a header may be, under titles and notes
# Only a plain yes approves: "maybe" and "redo" do not. Excel translates TRUE.
_TICKS = {"x", "y", "yes", "ok", "1", "true", "approved", "✓", "✔", "✔️", "☑", "✅"}
_TICKS |= {"ja", "oui", "si", "sí", "wahr", "vrai", "vero", "verdadero", "waar"}
_FORMULA = r"'*[=+\-@\t\r]"


def as_cell(text: str) -> str:
    """Keep a spreadsheet from running text as a formula. Reading undoes it."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def from_cell(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and re.match(f"'{_FORMULA}", cell) else cell


def _plain(name: Any) -> str:
    return re.sub(r"[\W_]", "", str(name)).casefold()


@dataclass(frozen=True)
class Columns:
    """Which column plays each role in `_USUAL`."""

    names: dict[str, str]

    @classmethod
    def find(cls, header: Iterable[Any], options: ReadOptions) -> "Columns":
        present = {_plain(name): name for name in reversed(list(header)) if name}
        asked = {
            "caption": options.caption_column,
            "image": options.image_column,
            "group": options.group_column,
        }
        names = {}
        for role, usual in _USUAL.items():
            wanted = [_plain(asked[role])] if asked.get(role) else usual.split()
            if found := next((present[name] for name in wanted if name in present), None):
                names[role] = found
            elif role == "caption" or asked.get(role):
                columns = ", ".join(str(name)[:40] for name in reversed(present.values()))
                raise FormatError(
                    f"no {role} column: looked for {asked[role] or ', '.join(wanted[:4])} "
                    f"among {columns[:300] or 'no columns'}; name it with --{role}-column"
                )
        return cls(names)

    def entry(self, row: Row, options: ReadOptions) -> Entry:
        cell = {role: row.get(name) for role, name in self.names.items()}
        captions = as_captions(cell["caption"])
        image, identifier = cell.get("image"), as_id(cell.get("id"))
        if isinstance(image, Mapping):  # Hugging Face's struct
            identifier = image.get("path") if identifier is None else identifier
            image = image.get("bytes") or image.get("path")
        if "image" in cell and not isinstance(image, bytes):
            image = unnumbered(_text(image))
        elif "image" not in cell and "vector" not in cell:
            image = self._image_elsewhere(row)
        if (verdict := _text(cell.get("approved")).casefold()) in _TICKS:
            drafts = frozenset[str]()
        elif (verdict or _text(cell.get("ours"))) and not cell.get("draft"):  # no proof of an edit
            drafts = frozenset(map(provenance.fingerprint, captions))
        else:
            drafts = frozenset(_text(cell.get("draft")).split())
        return Entry(
            captions,
            id=identifier,
            image=image,
            vector=None if cell.get("vector") is None else _vector(cell["vector"]),
            encoder=options.encoder,
            group=_text(cell.get("group")) or None,
            split=_text(cell.get("split")) or None,
            keywords=_keywords(cell.get("keywords")),
            drafts=drafts,
            picture=_text(cell.get("fingerprint")) if {"fingerprint", "ours"} & {*cell} else None,
        )

    def _image_elsewhere(self, row: Row) -> str | None:
        """With no column of a usual name: a cell that names a picture, or the id, or none."""
        caption = self.names["caption"]
        others = [_text(cell) for name, cell in row.items() if name != caption]
        if picture := next(filter(is_image_name, others), None):
            return picture
        if _plain(caption) == "captions" or len(row) == 1:
            return None
        return _text(row.get(self.names.get("id", "")))  # as in ImageCLEF


def has_captions(row: Row, options: ReadOptions) -> bool:
    try:
        return bool(Columns.find(row, options))
    except FormatError:
        return False


def as_id(value: Any) -> int | str | None:
    return value if type(value) is int else _text(value) or None


def _text(cell: Any) -> str:
    if isinstance(cell, float):  # a spreadsheet's 12 is 12.0, and pandas' empty cell is NaN
        return "" if np.isnan(cell) else str(int(cell) if cell.is_integer() else cell)
    return "" if cell is None else str(cell).strip()


def as_captions(cell: Any) -> tuple[str, ...]:
    if isinstance(cell, str) and re.fullmatch(r"""\s*\[\s*["'].*["']\s*\]\s*""", cell, re.S):
        try:  # a list, as pandas writes one into a CSV
            cell = ast.literal_eval(cell.strip())
        except (SyntaxError, ValueError):
            return (cell,)
    items = cell if isinstance(cell, list) else [cell]
    texts = (
        item.get("raw", item.get("caption")) if isinstance(item, dict) else item for item in items
    )
    return tuple(filter(None, map(_text, texts)))


def _keywords(cell: Any) -> tuple[str, ...]:
    words = cell if isinstance(cell, list) else re.split("[,;]", _text(cell))
    return tuple(filter(None, map(_text, words))) if cell else ()


def _vector(cell: Any) -> np.ndarray:
    return np.asarray(json.loads(cell) if isinstance(cell, str) else cell, dtype=np.float32)


def from_objects(rows: Iterable[Row], options: ReadOptions) -> Iterator[Entry]:
    """Rows that each name their own fields, and may lack some."""
    known: dict[tuple[str, ...], Columns | None] = {}
    refusal = None
    for row in rows:
        if not isinstance(row, Mapping):
            raise FormatError(f"found {str(row)[:40]!r} where an object with a caption belongs")
        if (header := tuple(row)) not in known:
            try:
                known[header] = Columns.find(header, options)
            except FormatError as error:
                known[header], refusal = None, refusal if "error" in row else error
        if columns := known[header]:
            yield columns.entry(row, options)
        elif "error" not in row:  # our own line for a picture that failed
            yield Entry(())
    if refusal and not any(known.values()):
        raise refusal


def json_lines(text: str, name: str, report: Report) -> Iterator[Row]:
    for number, line in enumerate(lines(text), 1):
        if line.strip():
            try:
                yield json.loads(line)
            except json.JSONDecodeError as error:
                report.failures.append((f"{name}, line {number}", f"not JSON: {error.msg}"))


def from_workbook(path: Path, options: ReadOptions, report: Report) -> Iterator[Entry]:
    """Every visible sheet that has a caption column."""
    import openpyxl
    from openpyxl.utils.escape import unescape  # Excel writes a carriage return as _x000D_

    with zipfile.ZipFile(path) as archive:
        check_expansion(sum(part.file_size for part in archive.infolist()), path.stat().st_size)
    book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    try:
        refusals = []
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if hidden := len(book.worksheets) - len(sheets):
            report.passed_over["hidden sheet"] += hidden
        for sheet in sheets:
            sheet.reset_dimensions()  # some writers state them wrongly
            rows = sheet.iter_rows(values_only=True)
            head = list(islice(rows, _HEADER_ROWS))
            try:
                start, columns = _header(head, options)
            except FormatError as error:
                refusals.append(error)
                continue
            for cells in chain(head[start + 1 :], rows):
                if any(map(_text, cells)):
                    plain = [unescape(cell) if isinstance(cell, str) else cell for cell in cells]
                    yield columns.entry(_row(head[start], plain), options)
        if refusals and len(refusals) == len(sheets):
            raise refusals[0]
    finally:
        book.close()


def _header(head: Sequence[Sequence[Any]], options: ReadOptions) -> tuple[int, Columns]:
    """The first row that names the most columns: a title such as "Captions" names only one."""
    found = []
    for index, cells in enumerate(head):
        with suppress(FormatError):
            found.append((index, Columns.find(cells, options)))
    if not found:  # fail on the likeliest header, so that the message lists its columns
        Columns.find(max(head, key=lambda cells: sum(map(bool, cells)), default=()), options)
    return max(found, key=lambda pair: len(pair[1].names))


@dataclass(frozen=True)
class Layout:
    """How a delimited file is laid out."""

    separator: str
    first_row: int  # counted in lines, from 0
    header: list[str]
    columns: Columns

    @classmethod
    def find(cls, text: str, options: ReadOptions) -> "Layout":
        """The separator is the one under which a header appears."""
        top = [line[:4096] for line in islice(lines(text), _HEADER_ROWS)]
        found, refusals = [], []
        for separator in sorted(",;\t|", key="".join(top).count, reverse=True):
            head: list[list[str]] = [next(_cells([line], separator), []) for line in top]
            try:
                index, columns = _header(head, options)
                found.append(cls(separator, index + 1, head[index], columns))
            except FormatError as error:
                refusals.append(error)
                first = next(filter(any, head), [])
                # No header, but plainly a name and a caption. With tabs, quotes are literal.
                if len(first) == 2 and is_image_name(unnumbered(first[0])) and separator != "\t":
                    header = ["image", "caption"]
                    found.append(cls(separator, 0, header, Columns.find(header, options)))
        if not found:
            raise refusals[0]
        return max(found, key=lambda layout: len(layout.columns.names))


def from_delimited(
    text: str, layout: Layout, name: str, options: ReadOptions, report: Report
) -> Iterator[Entry]:
    header = layout.header
    numbered = islice(enumerate(lines(text), 1), layout.first_row, None)
    again: deque[tuple[int, str]] = deque()  # lines that an open quotation mark swallowed
    taken: list[tuple[int, str]] = []  # those of the row being read
    retried = 0

    def supply() -> Iterator[str]:
        while line := (again.popleft() if again else next(numbered, None)):
            taken.append(line)
            yield line[1]

    reader = _cells(supply(), layout.separator, strict=True)
    while True:
        taken.clear()
        try:
            cells = next(reader)
            if len(taken) > 1 and _swallows_rows(cells, layout):
                raise csv.Error(f"a cell runs on over other rows, to line {taken[-1][0]}")
        except StopIteration:
            return
        except csv.Error as error:
            problem = f"{error}; check the quotation marks"
            report.failures.append((f"{name}, line {taken[0][0]}", problem))
            again.extend(line for line in taken[1:] if line[0] > retried)  # once, to stay linear
            retried = max(retried, taken[-1][0])
            reader = _cells(supply(), layout.separator, strict=True)
            continue
        if any(map(_text, cells[len(header) :])):
            problem = "more cells than the header; quote the caption"
            report.failures.append((f"{name}, line {taken[0][0]}", problem))
        elif any(map(_text, cells)) and cells != header:
            yield layout.columns.entry(_row(header, cells), options)


def _swallows_rows(cells: Sequence[str], layout: Layout) -> bool:
    """Whether a line inside a cell has a picture's name, or an id like this row's, in its place."""
    roles = layout.columns.names
    keys = {layout.header.index(roles[role]) for role in ("image", "id") if role in roles}
    single = {at: cell for at, cell in enumerate(cells) if not re.search(r"[\r\n]", cell)}
    keys |= {at for at, cell in single.items() if is_image_name(unnumbered(cell))}

    def is_key(text: str, at: int) -> bool:
        is_like_ours = re.search(r"\d", text) and _shape(text) == _shape(single.get(at, ""))
        return is_image_name(unnumbered(text)) or bool(is_like_ours)

    for column in set(range(len(cells))) - single.keys():
        for number, line in enumerate(lines(cells[column])):
            parts = dict(enumerate(line.split(layout.separator), 0 if number else column))
            if len(parts) > 1 and any(is_key(parts[at], at) for at in keys & parts.keys()):
                return True
    return False


def _shape(key: str) -> str:
    return re.sub(r"\d+", "#", key.strip())


def _row(header: Sequence[Any], cells: Sequence[Any]) -> Row:
    """Of two columns with one name, the first counts."""
    return dict(reversed(list(zip(header, map(from_cell, cells), strict=False))))


def _cells(text_lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(text_lines, delimiter=separator, skipinitialspace=True, strict=strict)


def unnumbered(name: str) -> str:
    """Flickr's `name.jpg#3` without the caption's number."""
    return re.sub(r"(?<=\.\w{3})#\d+$|(?<=\.\w{4})#\d+$", "", name)


def is_column_name(text: str) -> bool:
    return any(_plain(text) in names.split() for names in _USUAL.values())


def is_image_name(text: str) -> bool:
    return "." + text.strip().lower().rpartition(".")[2] in IMAGE_SUFFIXES and "." in text
