"""A picture's caption, keywords and words as an editor shows them, and writing exactly those."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cutline.errors import FormatError
from cutline.formats import provenance
from cutline.formats.files import cause, one_line, printable
from cutline.formats.folders import Listing, fold
from cutline.formats.sidecars import embedded, reading, xmp
from cutline.formats.sidecars.keywords import TREES, revised
from cutline.formats.sidecars.saving import Saved, SidecarWriter, WriteOptions, snapshot


@dataclass(frozen=True)
class Fields:
    """What a picture's files hold."""

    caption: str = ""  # a text sidecar's captions are its lines
    by_person: bool = False
    keywords: tuple[str, ...] = ()
    drafted: tuple[str, ...] = ()  # those of the keywords that are marked as Cutline's
    words: str = ""


class LastingListing(Listing):
    """Kept up to date a picture at a time, since a large folder takes too long to read again."""

    def refresh(self, image: Path) -> None:
        names = self._names(image.parent)
        for stem in {s for one in (image, *self.raw_partners(image)) for s in (one.stem, one.name)}:
            known = names.get(fold(stem), [])
            usual = (stem + suffix for suffix in (*reading.TEXT_SUFFIXES, ".xmp"))
            new = [name for name in usual if fold(name) not in map(fold, known)]
            if present := [n for n in (*known, *new) if os.path.lexists(image.parent / n)]:
                names[fold(stem)] = present
            else:
                names.pop(fold(stem), None)


class SidecarEditor(SidecarWriter):
    """The caption goes to the kind of sidecar that is named. Keywords and words need XMP."""

    def __init__(self, kind: Literal["txt", "xmp"], listing: LastingListing) -> None:
        super().__init__(WriteOptions(kind, overwrite="all"))
        self._listing = listing
        self._xmp = self if kind == "xmp" else SidecarEditor("xmp", listing)

    def read(self, image: Path) -> Fields:
        """A person's caption wherever it is, else Cutline's draft in our kind of sidecar."""
        if self._xmp is self:
            blocks = self._metadata(image)
            own = reading.in_metadata(blocks)
        else:
            blocks, own = [], reading.in_text(self.targets(image))
            with suppress(FormatError):  # damaged XMP need not stop the work on text sidecars
                blocks = self._xmp._metadata(image)
        person = own.person
        if not person:
            person = reading.captions_of(image, self._listing, reading.TEXT_SUFFIXES).person
        # A sidecar's list hides the picture's own.
        listed = next((block[xmp.KEYWORDS] for block in blocks if xmp.KEYWORDS in block), ())
        keywords = tuple(dict.fromkeys(map(one_line, filter(embedded.is_legible, listed))))
        return Fields(
            "\n".join(person or own.machine[:1]),
            bool(person),
            keywords,
            tuple(word for word in reading.gathered(blocks, xmp.ADDED) if word in keywords),
            next(iter(reading.gathered(blocks, xmp.WORDS)), ""),
        )

    def edit(
        self,
        image: Path,
        caption: str | None = None,
        reviewed: bool = True,
        keywords: Sequence[str] | None = None,
        drafted: Collection[str] = (),
        words: str | None = None,
    ) -> Saved:
        """Write all of it or none. A field that is None stays; `drafted` keywords are Cutline's."""
        text_caption, xmp_caption = (None, caption) if self._xmp is self else (caption, None)
        texts = self.targets(image) if text_caption else []
        packets = self._xmp.targets(image) if (xmp_caption, keywords, words) != (None,) * 3 else []
        touched = [*map(provenance.record_path, texts), *texts, *packets]
        before = snapshot(touched)
        try:
            if text_caption:
                self._edit_text(image, texts[0], text_caption, reviewed)
            if packets:
                self._xmp._edit_xmp(image, xmp_caption, reviewed, keywords, drafted, words)
        except (FormatError, OSError) as error:
            written = {p: data for p, data in snapshot(touched).items() if data != before[p]}
            Saved(tuple(written), {path: before[path] for path in written}, written).undo()
            raise FormatError(f"cannot write the sidecar: {cause(error)}") from error
        return Saved((*texts, *packets), before, snapshot(touched))

    def _edit_text(self, image: Path, target: Path, caption: str, reviewed: bool) -> None:
        if reading.in_text([target]).person != tuple(caption.split("\n")):
            self._check(image)
            self._write_text(image, target, caption if reviewed else one_line(caption), reviewed)

    def _edit_xmp(
        self,
        image: Path,
        caption: str | None,
        reviewed: bool,
        keywords: Sequence[str] | None,
        drafted: Collection[str],
        words: str | None,
    ) -> None:
        self._check(image)
        blocks = self._metadata(image)
        existing = reading.in_metadata(blocks)
        if keywords is None:  # a new sidecar has to repeat the picture's own
            held = self.read(image)
            keywords, drafted = held.keywords, held.drafted
        changes, dropped = _exactly(blocks, keywords, drafted)
        if words is not None:
            changes[xmp.WORDS] = (printable(words),) if words else ()
        if caption:
            changes |= self._changes(blocks, existing, printable(caption), reviewed)
        own = [printable(text) for text in existing.person[:1] if embedded.is_legible(text)]
        repeated = {xmp.DESCRIPTION: tuple(own)} if own else {}  # a new sidecar would hide it
        for target in self.targets(image):
            whole = changes if target.exists() else repeated | changes
            self._write_xmp(image, target, whole, dropped)


def _exactly(
    blocks: list[xmp.Values], keywords: Sequence[str], drafted: Collection[str]
) -> tuple[dict[xmp.Property, tuple[str, ...]], xmp.Values]:
    """As `revised`, but a person's keyword that is not among these goes too, with its path."""
    gone = {w for w in reading.gathered(blocks, xmp.KEYWORDS) if one_line(w) not in keywords}
    dropped = {xmp.KEYWORDS: tuple(gone), xmp.ADDED: reading.gathered(blocks, xmp.ADDED)}
    for field, separator in TREES.items():
        paths = reading.gathered(blocks, field)
        dropped[field] = tuple(path for path in paths if path.split(separator)[-1] in gone)
    left: list[xmp.Values] = [
        {f: tuple(t for t in block.get(f, ()) if t not in lost) for f, lost in dropped.items()}
        for block in blocks
    ]
    lists, _ = revised(left, keywords, reviewed=True)
    return {**lists, xmp.ADDED: tuple(word for word in keywords if word in drafted)}, dropped
