"""Read and change the few XMP properties that concern a caption, and leave the rest alone."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from lxml import etree

from cutline.errors import FormatError
from cutline.formats.files import one_line

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "cutline": "urn:cutline:xmp:1/",
}
_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_EMPTY = (
    f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/></x:xmpmeta>'
)


@dataclass(frozen=True)
class Property:
    name: str
    container: str | None = None  # Alt holds languages; Bag and Seq hold lists
    exiftool: str = ""  # its name there, if Cutline writes it into pictures

    @property
    def is_list(self) -> bool:
        return self.container in ("Bag", "Seq")


DESCRIPTION = Property("dc:description", "Alt", "XMP-dc:Description-x-default")
TIFF_DESCRIPTION = Property("tiff:ImageDescription", "Alt", "XMP-tiff:ImageDescription-x-default")
ALT_TEXT = Property(
    "Iptc4xmpCore:AltTextAccessibility", "Alt", "XMP-iptcCore:AltTextAccessibility-x-default"
)
KEYWORDS = Property("dc:subject", "Bag", "XMP-dc:Subject")
HIERARCHY = Property("lr:hierarchicalSubject", "Bag", "XMP-lr:HierarchicalSubject")
TAGS = Property("digiKam:TagsList", "Seq", "XMP-digiKam:TagsList")
DRAFT = Property("cutline:Draft", None, "XMP-cutline:Draft")  # the description as Cutline left it
KEPT = Property("cutline:Kept", None, "XMP-cutline:Kept")  # a person's part of an appended draft
REPLACED = Property(
    "cutline:Replaced", "Bag", "XMP-cutline:Replaced"
)  # texts that a draft displaced
ADDED = Property("cutline:Added", "Bag", "XMP-cutline:Added")  # the keywords that are a draft's
WORDS = Property("cutline:Words")  # the text in the picture, where a person chose to keep it
LISTS = (KEYWORDS, HIERARCHY, TAGS, REPLACED, ADDED)
COMMENT = Property("exif:UserComment", "Alt")
TITLE, RIGHTS = Property("dc:title", "Alt"), Property("dc:rights", "Alt")
CREATOR, RATING = Property("dc:creator", "Seq"), Property("xmp:Rating")
ORIENTATION, TAKEN = Property("tiff:Orientation"), Property("exif:DateTimeOriginal")
DATES = (TAKEN, Property("xmp:CreateDate"), Property("xmp:ModifyDate"))
CAMERA = MAKE, MODEL, SOFTWARE = tuple(Property(f"tiff:{n}") for n in ("Make", "Model", "Software"))

# These describe the bytes of one file (depth maps, videos, gain maps, edits already applied).
_OF_THE_FILE = (
    "{http://ns.adobe.com/xmp/note/}",
    "{http://ns.adobe.com/hdr-gain-map/",
    "{http://ns.apple.com/HDRGainMap/",
    "{http://ns.apple.com/pixeldatainfo/",
    "{http://ns.apple.com/depthData/",
    "{http://darktable.sf.net/}",
    *(f"{{http://ns.google.com/photos/1.0/{n}/}}" for n in ("camera", "container", "depthmap")),
    *(f"{{http://ns.google.com/photos/1.0/{n}/}}" for n in ("image", "audio")),
    "{http://ns.google.com/photos/dd/1.0/",
    f"{{{NAMESPACES['xmp']}}}Thumbnails",
)

Values = Mapping[Property, tuple[str, ...]]  # of languages, the default one comes first


def read(packet: bytes, recover: bool = False) -> Values:
    """With `recover`, as much as can be read of a damaged packet."""
    rdf = _parse(packet, recover)
    found = {}
    single = DESCRIPTION, TIFF_DESCRIPTION, ALT_TEXT, COMMENT, TITLE, DRAFT, KEPT, WORDS
    for field in (*single, *LISTS, *CAMERA):
        items = rdf.findall(f"rdf:Description/{field.name}/*/rdf:li", NAMESPACES)
        texts = [item.text for item in sorted(items, key=lambda li: li.get(_LANG) != "x-default")]
        texts += _plain_values(rdf, field)
        if values := tuple(text.strip() for text in texts if text and text.strip()):
            found[field] = values
    return found


def merge(packet: bytes, changes: Values, dropped: Values | None = None) -> bytes:
    """Lists lose `dropped` and gain what they lack. A text is replaced, or if empty removed."""
    rdf = _parse(packet)
    for field, values in (dropped or {}).items():
        _drop(rdf, field, values)
    return _merged(rdf, changes)


def combine(packets: Iterable[bytes], others: Values, without: Iterable[Property]) -> bytes:
    """A picture's packets as one sidecar, with those of `others` that none of them has."""
    rdf, seen = _parse(b""), set[str]()
    left_out = (*_OF_THE_FILE, *(_tag(field.name) for field in without))
    for packet in packets:
        with suppress(FormatError):
            for source in _parse(packet, recover=True).findall("rdf:Description", NAMESPACES):
                copy = etree.SubElement(rdf, source.tag, {_tag("rdf:about"): ""}, source.nsmap)
                properties = {**source.attrib, **{e.tag: e for e in source.iterchildren("*")}}
                for name, value in properties.items():
                    foreign = not name.startswith("{") or name.startswith(_tag("rdf:"))
                    if not (foreign or name in seen or name.startswith(left_out)):
                        seen.add(name)
                        copy.set(name, value) if isinstance(value, str) else copy.append(value)
    missing = {
        field: tuple(filter(None, map(one_line, texts)))
        for field, texts in others.items()
        if _tag(field.name) not in seen
    }
    return _merged(rdf, missing)


def _merged(rdf: etree._Element, changes: Values) -> bytes:
    for field, values in changes.items():
        holder = rdf.find(f"rdf:Description/{field.name}/*", NAMESPACES)
        if holder is None:  # absent, or written as a plain value
            values = (*_plain_values(rdf, field), *values) if field.is_list else values
            _remove(rdf, field)
            if not values:
                continue
            holder = _create(rdf, field)
        if field.is_list:
            present = {item.text for item in holder}
            for value in dict.fromkeys(values):
                if value.strip() and value not in present:
                    etree.SubElement(holder, _tag("rdf:li")).text = value
        elif field.container:
            _set_default_language(holder, values[0])
        else:
            holder.text = values[0]
    return etree.tostring(rdf.getroottree(), encoding="utf-8") + b"\n"


def _parse(packet: bytes, recover: bool = False) -> etree._Element:
    encoding = json.detect_encoding(packet)  # XMP, like JSON, may be in UTF-8, 16 or 32
    if wide := not encoding.startswith("utf-8"):
        packet = packet.decode(encoding, "replace").encode()
    parser = etree.XMLParser(
        encoding="utf-8" if wide else None,
        resolve_entities=False,
        no_network=True,
        huge_tree=True,  # a depth map is one long text
        recover=recover,
    )
    try:
        root = etree.fromstring(packet.strip(b"\0 \t\r\n") or _EMPTY.encode(), parser)
    except etree.XMLSyntaxError as error:
        raise FormatError(f"damaged XMP ({error.msg}); mend or remove it") from error
    rdf = None if root is None else next(root.iter(_tag("rdf:RDF")), None)
    if rdf is None or root.getroottree().docinfo.doctype:
        raise FormatError("XML, but not XMP; mend or remove it")
    return rdf


def _tag(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


def _plain_values(rdf: etree._Element, field: Property) -> list[str]:
    """RDF lets a simple value be an attribute or an element, and editors swap the two."""
    path = f"rdf:Description/@{field.name} | rdf:Description/{field.name}[not(*)]/text()"
    return [str(text) for text in rdf.xpath(path, namespaces=NAMESPACES)]


def _remove(rdf: etree._Element, field: Property) -> None:
    for description in rdf.findall("rdf:Description", NAMESPACES):
        description.attrib.pop(_tag(field.name), None)
        for element in description.findall(field.name, NAMESPACES):
            description.remove(element)


def _drop(rdf: etree._Element, field: Property, values: tuple[str, ...]) -> None:
    for holder in rdf.findall(f"rdf:Description/{field.name}/*", NAMESPACES):
        holder[:] = [item for item in holder if item.text not in values]
    left = rdf.findall(f"rdf:Description/{field.name}/*/*", NAMESPACES)
    if values and not left and set(_plain_values(rdf, field)) <= set(values):
        _remove(rdf, field)


def _create(rdf: etree._Element, field: Property) -> etree._Element:
    description = rdf.find("rdf:Description", NAMESPACES)
    if description is None:
        description = etree.SubElement(rdf, _tag("rdf:Description"), {_tag("rdf:about"): ""})
    prefix = field.name.split(":")[0]
    element = etree.SubElement(description, _tag(field.name), nsmap={prefix: NAMESPACES[prefix]})
    element.tail = "\n"
    return etree.SubElement(element, _tag(f"rdf:{field.container}")) if field.container else element


def _set_default_language(alternatives: etree._Element, text: str) -> None:
    default = next((li for li in alternatives if li.get(_LANG, "x-default") == "x-default"), None)
    if default is None:
        default = etree.SubElement(alternatives, _tag("rdf:li"))
        alternatives.insert(0, default)
    default.set(_LANG, "x-default")
    old = default.text
    for item in alternatives:  # the default is by convention a copy of one named language
        if item.text == old:
            item.text = text
