"""The captions that a picture already has, in files beside it or inside it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cutline.errors import FormatError
from cutline.formats import provenance
from cutline.formats.files import MAX_SIDECAR_BYTES, lines, one_line, read_bytes, read_text
from cutline.formats.folders import Listing
from cutline.formats.sidecars import boilerplate, embedded, takeout, xmp

TEXT_SUFFIXES = (".txt", ".caption")
_SEARCHED = xmp.ALT_TEXT, xmp.TITLE, xmp.WORDS, xmp.KEYWORDS, xmp.HIERARCHY, xmp.TAGS


@dataclass(frozen=True)
class Existing:
    """Captions by who wrote them."""

    person: tuple[str, ...] = ()
    machine: tuple[str, ...] = ()  # Cutline's, and unedited
    boilerplate: tuple[str, ...] = ()  # descriptions taken for a camera's or a program's
    keywords: tuple[str, ...] = ()  # a text sidecar's unedited lines from `tag`; no captions


def text_files(image: Path, suffixes: Iterable[str], listing: Listing) -> list[Path]:
    """Those that exist: `a.b.txt` for `a.b.jpg`, or as some tools have it, `a.b.jpg.txt`."""
    names = (start + suffix for suffix in suffixes for start in (image.stem, image.name))
    return list(dict.fromkeys(filter(None, (listing.file(image.parent, n) for n in names))))


def xmp_files(image: Path, listing: Listing) -> list[Path]:
    """Those that exist for the picture and the RAW beside it, `photo.jpg.xmp` first."""
    pair = (image, *listing.raw_partners(image))
    return list(dict.fromkeys(p for one in pair for p in text_files(one, [".xmp"], listing)[::-1]))


def check_unshared(image: Path, sidecar: Path, listing: Listing) -> None:
    if sidecar.stem == image.stem and (rivals := listing.rivals(image)):
        raise FormatError(
            f"{sidecar.name} would belong to both {image.name} and {rivals[0].name}; rename one"
        )


def in_text(paths: Iterable[Path], encoding: str | None = None) -> Existing:
    person, machine, keywords = list[str](), list[str](), list[str]()
    for path in filter(Path.is_file, paths):
        drafts = provenance.recorded(path)
        for line in filter(
            None, map(one_line, lines(read_text(path, encoding, MAX_SIDECAR_BYTES)))
        ):
            if keyword_marks(line) <= drafts:
                keywords.append(line)
            else:
                (machine if provenance.fingerprint(line) in drafts else person).append(line)
    return Existing(tuple(dict.fromkeys(person)), tuple(machine), keywords=tuple(keywords))


def keyword_marks(line: str) -> set[str]:
    """To every reader such a line is a draft. The second mark says that it lists keywords."""
    return {mark := provenance.fingerprint(line), f"k{mark}"}


def packet(path: Path) -> bytes:
    return read_bytes(path, MAX_SIDECAR_BYTES) if path.is_file() else b""


def read_xmp(path: Path) -> xmp.Values:
    try:
        return xmp.read(packet(path))
    except FormatError as error:
        raise FormatError(f"{path.name}: {error}") from error


def metadata(
    image: Path, xmp_sidecars: Iterable[Path], listing: Listing, encoding: str | None = None
) -> list[xmp.Values]:
    """Of the picture and the RAW beside it, in order of trust: sidecars, then their own."""
    pair = (image, *listing.raw_partners(image))
    return [
        *map(read_xmp, xmp_sidecars),
        *({xmp.DESCRIPTION: takeout.description(one, listing)} for one in pair),
        *(block for one in pair for block in embedded.read(one, encoding).blocks()),
    ]


def gathered(blocks: list[xmp.Values], *fields: xmp.Property) -> tuple[str, ...]:
    texts = (text for block in blocks for field in fields for text in block.get(field, ()))
    return tuple(dict.fromkeys(texts))


def in_metadata(blocks: list[xmp.Values]) -> Existing:
    """The first description by a person among `blocks`, else comment, and Cutline's above it."""
    # Photo managers copy a description between sidecar, XMP, IPTC and EXIF, but not our mark.
    drafts = {one_line(text): block for block in blocks for text in block.get(xmp.DRAFT, ())}
    camera = gathered(blocks, *xmp.CAMERA)
    descriptions = [*filter(one_line, gathered(blocks, xmp.DESCRIPTION, xmp.TIFF_DESCRIPTION))]
    guessed = tuple(
        text
        for text in descriptions
        if one_line(text) not in drafts and boilerplate.is_boilerplate(text, camera)
    )
    comments = [c for c in gathered(blocks, xmp.COMMENT) if not boilerplate.is_signature(c, camera)]
    machine = list[str]()
    for text in (text for text in (*descriptions, *comments) if text not in guessed):
        if not (marked := drafts.get(one_line(text))):
            return Existing((text,), tuple(machine), guessed)
        machine.append(text)
        if kept := marked.get(xmp.KEPT):
            return Existing(kept, tuple(machine), guessed)
    return Existing((), tuple(machine), guessed)


def captions_of(
    image: Path, listing: Listing, suffixes: Iterable[str], encoding: str | None = None
) -> Existing:
    """What there is to learn: text sidecars, else XMP sidecars, else the picture's own."""
    files = text_files(image, suffixes, listing)
    text = in_text(files, encoding)
    copies = tuple(
        line
        for line in text.person
        if all(provenance.is_copied_draft(image, line, file) for file in files)
    )
    found = Existing(tuple(line for line in text.person if line not in copies))
    if not found.person:
        files = xmp_files(image, listing)
        found = in_metadata(metadata(image, files, listing, encoding))
        if not embedded.is_legible(*found.person):
            raise FormatError("the encoding of its description is unclear; name it with --encoding")
    if found.person:
        for file in files:
            check_unshared(image, file, listing)
    return Existing(found.person, text.machine + copies or found.machine, found.boilerplate)


def texts_of(image: Path, listing: Listing) -> list[str]:
    """What there is to search: captions, title and keywords, whoever wrote them."""
    text = in_text(text_files(image, TEXT_SUFFIXES, listing))
    blocks = metadata(image, xmp_files(image, listing), listing)
    described = in_metadata(blocks)
    labels = gathered(blocks, *_SEARCHED)
    captions = *text.person, *text.machine, *described.person, *described.machine
    return list(dict.fromkeys([*captions, *text.keywords, *labels]))
