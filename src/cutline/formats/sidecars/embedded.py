"""What an image file says about itself. EXIF and IPTC are given under their XMP names."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from cutline.errors import FormatError
from cutline.formats.files import to_text
from cutline.formats.images import containers
from cutline.formats.images.containers import Span
from cutline.formats.images.containers.spans import DAMAGE
from cutline.formats.images.containers.tiff import numbers, tiff_tags
from cutline.formats.sidecars import xmp

_EXIF_TEXTS = {
    270: xmp.TIFF_DESCRIPTION,
    271: xmp.MAKE,
    272: xmp.MODEL,
    305: xmp.SOFTWARE,
    315: xmp.CREATOR,
    33432: xmp.RIGHTS,
    36867: xmp.TAKEN,
}
_WINDOWS_TEXTS = {40091: xmp.TITLE, 40092: xmp.COMMENT, 40093: xmp.CREATOR, 40094: xmp.KEYWORDS}
_EXIF_NUMBERS = {274: xmp.ORIENTATION, 18246: xmp.RATING}
_USER_COMMENT = 37510
_IPTC_DATASETS = {  # of record 2, as the IPTC Photo Metadata Standard maps them
    5: xmp.TITLE,
    10: xmp.Property("photoshop:Urgency"),
    15: xmp.Property("photoshop:Category"),
    20: xmp.Property("photoshop:SupplementalCategories", "Bag"),
    25: xmp.KEYWORDS,
    40: xmp.Property("photoshop:Instructions"),
    80: xmp.CREATOR,
    85: xmp.Property("photoshop:AuthorsPosition"),
    90: xmp.Property("photoshop:City"),
    92: xmp.Property("Iptc4xmpCore:Location"),
    95: xmp.Property("photoshop:State"),
    100: xmp.Property("Iptc4xmpCore:CountryCode"),
    101: xmp.Property("photoshop:Country"),
    103: xmp.Property("photoshop:TransmissionReference"),
    105: xmp.Property("photoshop:Headline"),
    110: xmp.Property("photoshop:Credit"),
    115: xmp.Property("photoshop:Source"),
    116: xmp.RIGHTS,
    120: xmp.DESCRIPTION,
    122: xmp.Property("photoshop:CaptionWriter"),
}


@dataclass
class Metadata:
    packets: list[bytes] = field(default_factory=list)  # of XMP
    iptc: list[xmp.Values] = field(default_factory=list)
    exif: list[xmp.Values] = field(default_factory=list)
    texts: list[xmp.Values] = field(default_factory=list)  # the container's own
    kinds: set[str] = field(default_factory=set)  # of all the blocks seen

    def blocks(self) -> list[xmp.Values]:
        """In order of trust."""
        found = []
        for packet in self.packets:
            with suppress(FormatError):
                found.append(xmp.read(packet, recover=True))
        return [*found, *self.iptc, *self.exif, *self.texts]

    def illegible(self) -> list[xmp.Property]:
        """The keywords and the credits that could not be decoded for certain."""
        blocks = *self.iptc, *self.exif
        left = {*_NOT_COPIED, xmp.COMMENT} - {xmp.KEYWORDS}
        return [
            n for b in blocks for n, texts in b.items() if n not in left and not is_legible(*texts)
        ]

    def as_sidecar(self) -> bytes:
        """What a new sidecar starts from, since programs read it in place of the picture's own."""
        others = {name: texts for b in (*self.exif, *self.iptc) for name, texts in b.items()}
        # XMP's copies of these may be stale, and in a sidecar they would outrank EXIF.
        stale = [*xmp.DATES] if xmp.TAKEN in others else []
        stale += [xmp.ORIENTATION] if xmp.ORIENTATION in others else []
        copied = {
            name: texts
            for name, texts in others.items()
            if name not in _NOT_COPIED and is_legible(*texts)
        }
        return xmp.combine(self.packets, copied, without=stale)


# A caption's own properties are merged when it is written; a camera's stay readable in EXIF.
_NOT_COPIED = {xmp.DESCRIPTION, xmp.TIFF_DESCRIPTION, xmp.KEYWORDS}
_NOT_COPIED |= {xmp.TAKEN, xmp.ORIENTATION, *xmp.CAMERA}


def read(image: Path, encoding: str | None = None) -> Metadata:
    """Nothing from DICOM. A picture that cannot be opened is reported when its pixels are read."""
    found = Metadata()
    if not image.is_file():
        return found
    with suppress(OSError), containers.opened(image) as data:
        for kind, block in containers.blocks(data):
            found.kinds.add(kind)
            if kind == "xmp":
                found.packets.append(bytes(block))
            elif kind == "iptc":
                found.iptc.append(_iptc(block, encoding))
            elif kind == "exif":
                found.exif.append(_exif(block, encoding))
            elif kind in ("description", "comment"):
                name = xmp.COMMENT if kind == "comment" else xmp.DESCRIPTION
                found.texts.append(_decoded([(name, _c_string(block))], encoding))
    return found


def is_legible(*texts: str) -> bool:
    return not any("\ufffd" in text for text in texts)


def _iptc(data: Span, encoding: str | None) -> xmp.Values:
    datasets: list[tuple[xmp.Property, bytes]] = []
    with suppress(*DAMAGE):
        while data.startswith(b"\x1c"):
            record, number, length = data.unpack(">xBBH")
            extra = length & 0x7FFF if length & 0x8000 else 0  # the size of a longer length
            length = int.from_bytes(bytes(data.at(5, extra))) if extra else length
            if record == 2 and number in _IPTC_DATASETS:
                datasets.append((_IPTC_DATASETS[number], _c_string(data.at(5 + extra, length))))
            data = data[5 + extra + length :]
    return _decoded(datasets, encoding)


def _exif(data: Span, encoding: str | None) -> xmp.Values:
    found: dict[xmp.Property, tuple[str, ...]] = {}
    with suppress(*DAMAGE):
        tags = tiff_tags(data)
        fields = [
            (name, _c_string(tags[tag][1])) for tag, name in _EXIF_TEXTS.items() if tag in tags
        ]
        if _USER_COMMENT in tags:
            found |= _user_comment(*tags[_USER_COMMENT], encoding)
        for tag in tags.keys() & _WINDOWS_TEXTS:
            name, text = _WINDOWS_TEXTS[tag], bytes(tags[tag][1]).decode("utf-16-le", "replace")
            found[name] = _texts(text.split(";") if name.is_list else [text]) + found.get(name, ())
        found |= _decoded(fields, encoding)
        if dict(fields).get(xmp.TIFF_DESCRIPTION):  # in Immich, even spaces hide XMP's
            found.setdefault(xmp.TIFF_DESCRIPTION, ("",))
        for tag in tags.keys() & _EXIF_NUMBERS:
            found[_EXIF_NUMBERS[tag]] = (str(numbers(*tags[tag])[0]),)
    return found


def _user_comment(layout: str, value: Span, encoding: str | None) -> xmp.Values:
    """Its first eight bytes name its character set."""
    if not value.startswith(b"UNICODE"):
        return _decoded([(xmp.COMMENT, _c_string(value[8:]))], encoding)
    text = bytes(value[8:])
    # Writers disagree on the byte order. The high bytes of one script vary less than the low.
    even, odd = len(set(text[::2])), len(set(text[1::2]))
    little = layout.startswith("<") if even == odd else even > odd
    comment = text.decode("utf-16-le" if little else "utf-16-be", "replace")
    return {xmp.COMMENT: _texts([comment.lstrip("\ufeff")])}


def _decoded(fields: list[tuple[xmp.Property, bytes]], encoding: str | None) -> xmp.Values:
    """The fields of a block go together, since one word says little about its encoding.

    What cannot be decoded for certain becomes U+FFFD, and is neither learnt nor copied.
    """
    data = b"\n".join(value for _, value in fields)
    try:
        lines = iter(to_text(data, encoding).split("\n"))
    except FormatError:
        lines = iter(data.decode(errors="replace").split("\n"))
    found: dict[xmp.Property, tuple[str, ...]] = {}
    for name, value in fields:
        if texts := _texts(["\n".join(islice(lines, value.count(b"\n") + 1))]):
            found[name] = found.get(name, ()) + texts
    return found


def _c_string(data: Span) -> bytes:
    return bytes(data).split(b"\0", 1)[0]


def _texts(texts: list[str]) -> tuple[str, ...]:
    return tuple(filter(None, (text.strip("\0 \t\r\n") for text in texts)))
