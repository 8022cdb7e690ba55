"""Captions out, in the forms that other programs read. Each form streams."""

import csv
import io
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cutline.errors import FormatError
from cutline.formats import provenance
from cutline.formats.files import one_line
from cutline.formats.sets.locating import number_in
from cutline.formats.sets.tables import as_cell

CSV_HEADER: tuple[str, ...]
CSV_HEADER = ("image", "caption", "approved", "confidence", "needs_review", "keywords", "error")
CSV_HEADER += (provenance.COLUMN, provenance.PICTURE_COLUMN)
COCO_INFO = {"info": {"description": "Captions drafted by Cutline"}, "licenses": []}

# Valid in JSON, but some readers end a line at the first three, and the last are not UTF-8.
_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029, *range(0xDC80, 0xDD00))}


@dataclass(frozen=True)
class Draft:
    """A caption that no person has seen yet, or the reason there is none."""

    image: Path
    caption: str = ""
    confidence: float = 0.0
    needs_review: bool = False
    keywords: Sequence[str] = ()
    evidence: Any = None  # plain values for `jsonl`, or lines for `text`
    error: str | None = None
    picture: str = ""  # the image's fingerprint
    words: str = ""  # the text read in the image, for `jsonl`


@dataclass(frozen=True)
class Output:
    """A form, and how it names this run's images."""

    form: str
    folder: Path | None = None  # relative names start here, not at the working directory
    ids: Mapping[Path, int | str] = field(default_factory=dict)
    numbered: bool = False  # the ids are ours, so results must carry file names too

    @classmethod
    def plan(
        cls,
        form: str,
        images: Sequence[Path],
        folder: Path | None = None,
        ids: Mapping[Path, int | str | None] | None = None,
    ) -> "Output":
        """Refuses, before any work, images that the form could not tell apart or reach."""
        ids = ids or {}
        if form not in FORMS:
            raise FormatError(f"there is no format {form!r}; choose from {', '.join(FORMS)}")
        if form.startswith("coco"):
            numbers = [number_in(str(ids.get(image, image.stem))) for image in images]
            if None in numbers or len(set(numbers)) < len(images):
                return cls(form, folder, {p: n for n, p in enumerate(images, 1)}, numbered=True)
            return cls(form, folder, {p: n or 0 for p, n in zip(images, numbers, strict=True)})
        if form.startswith("imageclef"):
            for stem, count in Counter(image.stem for image in images).most_common(1):
                if count > 1:
                    raise FormatError(f"{count} images would have the id {stem}; rename them")
        output = cls(form, folder)
        if form == "hf":
            for image in images:
                if output.relative(image).startswith("../"):
                    raise FormatError(
                        f"{image} is outside {folder or 'this folder'}; "
                        "metadata.jsonl has to be in the images' folder or above it"
                    )
        return output

    @property
    def marks_drafts(self) -> bool:
        """Whether the form has room for fingerprints."""
        return self.form in ("jsonl", "csv", "hf", "coco-annotations")

    @property
    def is_table(self) -> bool:
        """Whether it is for review, with rows for failures and each picture's fingerprint."""
        return self.form in ("jsonl", "csv")

    def relative(self, image: Path) -> str:
        return Path(os.path.relpath(image, self.folder or Path.cwd())).as_posix()

    def render(self, drafts: Iterable[Draft]) -> Iterator[str]:
        if not self.is_table:
            drafts = (draft for draft in drafts if draft.error is None)
        return FORMS[self.form](drafts, self)


def _csv_row(*cells: str) -> str:
    row = io.StringIO()
    csv.writer(row).writerow(map(as_cell, cells))
    return row.getvalue().removesuffix("\r\n") + "\n"


def _mark(draft: Draft) -> dict[str, str]:
    return {provenance.COLUMN: provenance.fingerprint(draft.caption)}


def review_mark(draft: Draft) -> str:
    """Of the other cells that a person may change, so that a rerun can tell."""
    return provenance.fingerprint(f"{draft.needs_review}: {', '.join(draft.keywords)}")


def _table_marks(draft: Draft) -> dict[str, str]:
    marks = f"{provenance.fingerprint(draft.caption)} {review_mark(draft)}"
    return {provenance.COLUMN: marks, provenance.PICTURE_COLUMN: draft.picture}


def _array(items: Iterable[Any]) -> Iterator[str]:
    yield "["
    for index, item in enumerate(items):
        yield (",\n" if index else "") + to_json(item)
    yield "]"


def _text(drafts: Iterable[Draft], output: Output) -> Iterator[str]:
    for draft in drafts:
        evidence = "" if draft.evidence is None else f"{draft.evidence}\n"
        yield f"{printable_name(str(draft.image))}\t{one_line(draft.caption)}\n{evidence}"


def _jsonl(drafts: Iterable[Draft], output: Output) -> Iterator[str]:
    for draft in drafts:
        fields: dict[str, Any] = {"error": draft.error}
        if draft.error is None:
            fields = {
                "caption": draft.caption,
                "confidence": round(draft.confidence, 4),
                "needs_review": draft.needs_review,
                "keywords": list(draft.keywords),
                **({"words": draft.words} if draft.words else {}),
                **_table_marks(draft),
                **({} if draft.evidence is None else {"evidence": draft.evidence}),
            }
        yield to_json({"image": str(draft.image), **fields}) + "\n"


def _csv(drafts: Iterable[Draft], output: Output) -> Iterator[str]:
    yield _csv_row(*CSV_HEADER)
    for draft in drafts:
        name = str(draft.image) if draft.image.is_absolute() else output.relative(draft.image)
        if draft.error is None:
            judged = (f"{draft.confidence:.2f}", str(draft.needs_review).lower())
            keywords = ", ".join(draft.keywords)
            marks = _table_marks(draft).values()
            yield _csv_row(name, draft.caption, "", *judged, keywords, "", *marks)
        else:
            yield _csv_row(name, "", "", "", "", "", draft.error, "", "")


def _hugging_face(drafts: Iterable[Draft], output: Output) -> Iterator[str]:
    for draft in drafts:
        row = {"file_name": output.relative(draft.image), "text": draft.caption}
        yield to_json(row | _mark(draft)) + "\n"


def _coco_results(drafts: Iterable[Draft], output: Output) -> Iterator[str]:
    yield from _array(
        {"image_id": output.ids[draft.image], "caption": draft.caption}
        | ({"file_name": output.relative(draft.image)} if output.numbered else {})
        for draft in drafts
    )
    yield "\n"


def _coco_annotations(drafts: Iterable[Draft], output: Output) -> Iterator[str]:
    images = []

    def annotations() -> Iterator[dict[str, Any]]:
        for number, draft in enumerate(drafts, 1):
            image_id = output.ids[draft.image]
            images.append({"id": image_id, "file_name": output.relative(draft.image)})
            yield {"id": number, "image_id": image_id, "caption": draft.caption} | _mark(draft)

    yield to_json(COCO_INFO).removesuffix("}") + ",\n"
    yield '"annotations": '
    yield from _array(annotations())
    yield ',\n"images": '
    yield from _array(images)
    yield "}\n"


def _imageclef_2017(drafts: Iterable[Draft], output: Output) -> Iterator[str]:
    return (f"{printable_name(draft.image.stem)}\t{one_line(draft.caption)}\n" for draft in drafts)


def _imageclef_2025(drafts: Iterable[Draft], output: Output) -> Iterator[str]:
    yield _csv_row("ID", "Caption")
    yield from (_csv_row(draft.image.stem, one_line(draft.caption)) for draft in drafts)


FORMS: dict[str, Callable[[Iterable[Draft], Output], Iterator[str]]] = {
    "text": _text,
    "jsonl": _jsonl,
    "csv": _csv,
    "coco": _coco_results,
    "coco-annotations": _coco_annotations,
    "hf": _hugging_face,
    "imageclef2017": _imageclef_2017,
    "imageclef2025": _imageclef_2025,
}


def form_for(path: Path) -> str:
    """The form that a file's name suggests."""
    if path.name.lower() == "metadata.jsonl":
        return "hf"
    return {".jsonl": "jsonl", ".csv": "csv", ".json": "coco"}.get(path.suffix.lower(), "text")


def to_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else text.translate(_ESCAPES)


def printable_name(name: str) -> str:
    """A file's name may hold tabs, line breaks and terminal codes."""
    return re.sub(r"[\x00-\x1f\x7f]", "?", name)
