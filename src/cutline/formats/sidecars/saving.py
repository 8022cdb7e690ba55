"""Put a caption beside its picture, or inside it, without losing what is there."""

import os
import re
import time
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from cutline.errors import FormatError
from cutline.formats import provenance
from cutline.formats.files import MAX_CAPTION_CHARS, cause, one_line, printable, rewrite_bytes
from cutline.formats.folders import Listing
from cutline.formats.images import dicom
from cutline.formats.images.loading import IMAGE_SUFFIXES
from cutline.formats.records import Report
from cutline.formats.sidecars import embedded, exiftool, reading, xmp
from cutline.formats.sidecars.keywords import revised
from cutline.formats.sidecars.reading import Existing

Kind = Literal["txt", "xmp", "embed"]
MAX_ALT_TEXT_CHARS = 250  # IPTC's limit
_FIELD = re.compile(r"\{(\w*)\}")


@dataclass(frozen=True)
class WriteOptions:
    kind: Kind = "txt"
    overwrite: Literal["machine", "all"] | None = None
    append: bool = False  # after a person's caption, in place of any earlier draft
    extension: str | None = None  # of text sidecars; .txt unless given
    template: str | None = None  # of {trigger}, {caption} and {keywords}, for text sidecars
    trigger: str = ""
    naming: Literal["full", "stem"] = "full"  # a new sidecar is photo.jpg.xmp or photo.xmp
    encoding: str | None = None  # of the sidecars, IPTC and EXIF that exist and are not Unicode

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise FormatError(f"cannot write {self.kind!r}; choose txt, xmp or embed")
        if self.append and self.overwrite == "all":
            raise FormatError("--append keeps people's captions and --overwrite all does not")
        if self.kind != "txt" and (self.extension or self.template or self.trigger):
            raise FormatError("--extension, --template and --trigger go with --write txt")
        if not re.fullmatch(r"\.[\w-]+", self.suffix) or self.suffix.lower() in _TAKEN:
            raise FormatError(f"{self.suffix} cannot be a text sidecar's extension; try .caption")
        if unknown := set(_FIELD.findall(self.template or "")) - {"trigger", "caption", "keywords"}:
            raise FormatError(
                f"the template names {{{min(unknown)}}}; "
                "it may use {trigger}, {caption} and {keywords}"
            )
        if self.trigger and "{trigger}" not in (self.template or "{trigger}"):
            raise FormatError("--trigger is given, but the template has no {trigger}")

    @property
    def suffix(self) -> str:
        return "." + (self.extension or "txt").removeprefix(".")

    def line(self, caption: str, keywords: Sequence[str]) -> str:
        """The template filled in. An empty field takes its comma with it."""
        fields = {"trigger": self.trigger, "caption": caption, "keywords": ", ".join(keywords)}
        template = self.template or "{trigger}, {caption}"
        for name in (name for name, value in fields.items() if not value):
            template = re.sub(rf"\{{{name}\}},? *|,? *\{{{name}\}}$", "", template)
        template = template.replace("{caption},", "{listed},")  # the comma ends it, not a full stop
        fields["listed"] = caption.removesuffix(".")
        return one_line(_FIELD.sub(lambda match: fields[match[1]], template))


_TAKEN = IMAGE_SUFFIXES | {".xmp"}
_DESCRIPTIONS = xmp.DESCRIPTION, xmp.TIFF_DESCRIPTION


class SidecarWriter:
    """One run's writes. Folders are listed once; files are read again just before each write."""

    kept_reason = "already captioned"

    def __init__(self, options: WriteOptions) -> None:
        self.options = options
        self._listing = Listing()

    def targets(self, image: Path) -> list[Path]:
        """The files that would hold the caption: two for a RAW and its JPEG, if each has one."""
        options, listing = self.options, self._listing
        if options.kind == "embed":
            return [image]
        if options.kind == "txt":
            present = reading.text_files(image, [options.suffix], listing)
            return present[:1] or [image.with_name(image.stem + options.suffix)]
        found = []
        for one in (image, *listing.raw_partners(image)):
            present = reading.text_files(one, [".xmp"], listing)  # photo.xmp, photo.jpg.xmp
            if options.naming == "full":
                found.append(present[-1] if present else one.with_name(f"{one.name}.xmp"))
            else:
                found.append(present[0] if present else one.with_name(f"{one.stem}.xmp"))
        return list(dict.fromkeys(found))

    def existing(self, image: Path) -> Existing:
        if self.options.kind != "txt":
            return reading.in_metadata(self._metadata(image))
        suffixes = () if self.options.extension else reading.TEXT_SUFFIXES
        others = reading.text_files(image, suffixes, self._listing)
        files = dict.fromkeys([*self.targets(image), *others])
        return reading.in_text(files, self.options.encoding)

    def plan(self, images: Iterable[Path], report: Report) -> list[Path]:
        """The pictures that want a caption. Clashes are reported here, before any write."""
        if self.options.kind == "embed":
            exiftool.program()
        wanted = []
        for image in images:
            try:
                if self._is_done(image):
                    report.passed_over[self.kept_reason] += 1
                else:
                    self._check(image)
                    self._check_legible(image)
                    wanted.append(image)
            except (FormatError, OSError) as error:
                report.failures.append((str(image), cause(error)))
        return wanted

    def write(
        self, image: Path, caption: str, keywords: Sequence[str] = (), *, reviewed: bool = False
    ) -> list[Path]:
        """The files written: none if a caption has appeared that must be kept."""
        caption, keywords = one_line(caption), [*filter(None, map(one_line, keywords))]
        if not 0 < len(caption) <= MAX_CAPTION_CHARS:
            raise FormatError(
                f"a caption of {len(caption):,} characters; expected 1 to {MAX_CAPTION_CHARS:,}"
            )
        try:
            if self._keeps(existing := self.existing(image)):
                return []
            self._check(image)
            targets = self.targets(image)
            if self.options.kind == "txt":
                self._write_text(image, targets[0], self.options.line(caption, keywords), reviewed)
                return targets
            blocks = self._metadata(image)
            changes = self._changes(blocks, existing, caption, reviewed)
            lists, dropped = revised(blocks, keywords or None, reviewed)
            for target in targets:
                self._write_xmp(image, target, {**changes, **lists}, dropped)
            return targets
        except OSError as error:
            raise FormatError(f"cannot write the caption: {cause(error)}") from error

    def write_keywords(
        self, image: Path, keywords: Sequence[str], *, dry_run: bool = False
    ) -> list[Path]:
        """A draft's keywords without its caption, in XMP. The files that change."""
        keywords = [*filter(None, map(one_line, keywords))]
        try:
            if not keywords or self._is_done(image):
                return []
            return self._write_lists(image, keywords, dry_run)
        except OSError as error:
            raise FormatError(f"cannot write the keywords: {cause(error)}") from error

    def _write_lists(self, image: Path, keywords: Sequence[str], dry_run: bool) -> list[Path]:
        self._check(image)
        blocks = self._metadata(image)
        lists, dropped = revised(blocks, keywords, reviewed=False)
        targets = [t for t in self.targets(image) if self._added(t) != set(lists[xmp.ADDED])]
        for target in () if dry_run else targets:
            repeated = {} if target.exists() else self._hidden_by(image, target, blocks)
            self._write_xmp(image, target, {**repeated, **lists}, dropped)
        return targets

    def _hidden_by(self, image: Path, target: Path, blocks: list[xmp.Values]) -> xmp.Values:
        """A new sidecar hides the picture's own description, so it has to repeat it."""
        existing = reading.in_metadata(blocks)
        shown = [*existing.machine, *existing.person][:1]
        is_description = set(shown) & set(reading.gathered(blocks, *_DESCRIPTIONS))
        copied = xmp.read(self._new_sidecar(image, target)).get(xmp.DESCRIPTION, ())
        if not is_description or not embedded.is_legible(*shown) or shown[0] in copied:
            return {}
        return {xmp.DESCRIPTION: (printable(shown[0]),)}

    def _added(self, target: Path) -> set[str]:
        inside = self.options.kind == "embed"
        blocks = embedded.read(target).blocks() if inside else [reading.read_xmp(target)]
        return set(reading.gathered(blocks, xmp.ADDED))

    def _write_xmp(
        self, image: Path, target: Path, changes: xmp.Values, dropped: xmp.Values
    ) -> None:
        if self.options.kind == "embed":
            exiftool.write(target, changes, dropped)
        else:
            packet = reading.packet(target) or self._new_sidecar(image, target)
            rewrite_bytes(target, xmp.merge(packet, changes, dropped))

    def _is_done(self, image: Path) -> bool:
        return self._keeps(self.existing(image))

    def _keeps(self, existing: Existing) -> bool:
        options = self.options
        if options.overwrite == "all":
            return False
        if existing.person and not options.append:
            return True
        return bool(existing.machine) and not options.overwrite  # so that a second run adds nothing

    def _check(self, image: Path) -> None:
        if self.options.kind == "embed":
            exiftool.check_writable(image)
        for target in self.targets(image):
            if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
                raise FormatError(f"{target.name} is read-only or not a file")
            if self.options.kind != "embed":
                reading.check_unshared(image, target, self._listing)

    def _check_legible(self, image: Path) -> None:
        """XMP outranks IPTC and EXIF, so what cannot be repeated there would be hidden."""
        kind = self.options.kind
        if kind == "txt" or (kind == "xmp" and all(map(Path.exists, self.targets(image)))):
            return
        for one in (image, *self._listing.raw_partners(image)):
            unclear = embedded.read(one, self.options.encoding).illegible()
            if hidden := [field for field in unclear if kind == "xmp" or field is xmp.KEYWORDS]:
                raise FormatError(
                    f"the encoding of its {hidden[0].name} is unclear, and XMP without that "
                    "would hide it; name the encoding with --encoding"
                )

    def _metadata(self, image: Path) -> list[xmp.Values]:
        files = reading.xmp_files(image, self._listing)
        if self.options.kind == "xmp":
            files = list(dict.fromkeys([*self.targets(image), *files]))
        blocks = reading.metadata(image, files, self._listing, self.options.encoding)
        if image.is_file() and (comment := dicom.comment(image)):  # kept, but hidden from `learn`
            blocks.append({xmp.COMMENT: (comment,)})
        return blocks

    def _new_sidecar(self, image: Path, target: Path) -> bytes:
        """What its picture holds. A RAW and its JPEG that share a sidecar both count."""
        pair = (*self._listing.raw_partners(image), image)
        found = embedded.Metadata()
        for one in (one for one in pair if target.stem in (one.name, one.stem)):
            own = embedded.read(one, self.options.encoding)
            found.packets += own.packets
            found.iptc += own.iptc
            found.exif += own.exif
        return found.as_sidecar()

    def _write_text(self, image: Path, target: Path, line: str, reviewed: bool) -> None:
        before = reading.in_text([target], self.options.encoding)
        kept = before.person if self.options.append else ()
        if kept and "\ufffd" in reading.packet(target).decode(errors="replace"):
            raise FormatError(f"{target.name} is not UTF-8, and appending could garble it")
        drafts = set() if reviewed or line in kept else {provenance.fingerprint(line)}
        tagged = [text for text in before.keywords if text != line]
        content = "".join(f"{text}\n" for text in dict.fromkeys([*kept, line, *tagged]))
        write_marked(target, content, drafts.union(*map(reading.keyword_marks, tagged)))
        provenance.remember(image, line, target.stat().st_mtime_ns if drafts else None)

    def _changes(
        self, blocks: list[xmp.Values], existing: Existing, caption: str, reviewed: bool
    ) -> xmp.Values:
        gathered = partial(reading.gathered, blocks)
        kept = tuple(map(printable, existing.person)) if self.options.append else ()
        if not embedded.is_legible(*kept):
            raise FormatError("its description is not UTF-8, and appending could garble it")
        description = " ".join(dict.fromkeys([*kept, caption]))
        changes = {
            xmp.DESCRIPTION: (description,),
            xmp.DRAFT: () if reviewed else (description,),
            xmp.KEPT: () if reviewed else kept,
        }
        replaced = existing.boilerplate
        if self.options.append:  # XMP, IPTC and EXIF may differ, and only the first is continued
            known = {*map(one_line, (*kept, *gathered(xmp.DRAFT))), ""}
            others = gathered(*_DESCRIPTIONS)
            replaced = tuple(text for text in others if one_line(text) not in known)
        if replaced:
            changes[xmp.REPLACED] = tuple(map(printable, replaced))
        if gathered(xmp.TIFF_DESCRIPTION):  # EXIF's name for it, which Immich looks at first
            changes[xmp.TIFF_DESCRIPTION] = (description,)
        ours = {alt_text(text) for text in (*gathered(xmp.DRAFT), *gathered(xmp.DESCRIPTION))}
        if ours.issuperset(gathered(xmp.ALT_TEXT)):  # alt text written apart is a person's work
            changes[xmp.ALT_TEXT] = (alt_text(description),)
        return changes


def write_marked(target: Path, content: str, marks: Set[str]) -> None:
    """Old and new marks both stand while the file changes, so a kill leaves no draft unmarked."""
    provenance.record(target, provenance.recorded(target) | marks)
    rewrite_bytes(target, content.encode())
    provenance.record(target, marks)


def alt_text(description: str) -> str:
    """Within the limit: whole sentences if one fits, else whole words and an ellipsis."""
    if len(description) <= MAX_ALT_TEXT_CHARS:
        return description
    if sentences := re.match(r".{80,}(?:[.!?](?= )|。)", description[:MAX_ALT_TEXT_CHARS], re.S):
        return sentences[0]
    return description[: MAX_ALT_TEXT_CHARS - 1].rsplit(" ", 1)[0] + "…"


def sweep(folders: Iterable[Path]) -> None:
    """Remove the hidden partial files of a run that was killed. A live run's are newer."""
    for folder in folders:
        for left in folder.glob(".cutline-*.part"):
            with suppress(OSError):
                if left.stat().st_ctime < time.time() - 600:
                    left.unlink()


@dataclass(frozen=True)
class Saved:
    """A save that can be taken back."""

    files: tuple[Path, ...]  # the sidecars written
    before: dict[Path, bytes | None]
    after: dict[Path, bytes | None]

    def undo(self) -> None:
        """Put back every byte, unless something else has changed the files since."""
        if snapshot(self.after) != self.after:
            raise FormatError(f"{self.files[0].name} has changed since; it is left as it is")
        for path, data in self.before.items():
            if data is None:
                path.unlink(missing_ok=True)
            else:
                rewrite_bytes(path, data)


def save_caption(
    image: Path, caption: str, kind: Literal["txt", "xmp"] = "txt", keywords: Sequence[str] = ()
) -> Saved:
    """Write a caption that a person has approved, in place of the one in the sidecar."""
    writer = SidecarWriter(WriteOptions(kind, overwrite="all"))
    targets = writer.targets(image)
    touched = [*map(provenance.record_path, targets), *targets]  # undo restores the marks first
    before = snapshot(touched)
    writer.write(image, caption, keywords, reviewed=True)
    return Saved(tuple(targets), before, snapshot(touched))


def snapshot(paths: Iterable[Path]) -> dict[Path, bytes | None]:
    return {path: reading.packet(path) if path.is_file() else None for path in paths}
