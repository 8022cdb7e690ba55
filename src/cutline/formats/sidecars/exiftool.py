"""Write a caption into an image file through ExifTool, and check that nothing else changed."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from cutline.errors import CutlineError, FormatError
from cutline.formats import provenance
from cutline.formats.files import one_line, rewriting
from cutline.formats.sidecars import boilerplate, embedded, xmp

# Never a camera's original.
_WRITABLE = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif")
_GAIN_MAPS_SINCE = 13.09  # from ExifTool's list of known problems
_EXIF_DESCRIPTION = "IFD0:ImageDescription"
_CONFIG = f"""
%Image::ExifTool::UserDefined = ('Image::ExifTool::XMP::Main' => {{
    cutline => {{ SubDirectory => {{ TagTable => 'Image::ExifTool::UserDefined::cutline' }} }} }});
%Image::ExifTool::UserDefined::cutline = (
    GROUPS => {{ 0 => 'XMP', 1 => 'XMP-cutline' }}, WRITABLE => 'string',
    NAMESPACE => {{ cutline => '{xmp.NAMESPACES["cutline"]}' }},
    Draft => {{}}, Kept => {{}}, Replaced => {{ List => 'Bag' }}, Added => {{ List => 'Bag' }});
1;
"""
# Every tag, unknown and binary ones too, as it is stored.
_LIST_TAGS = ["-json", "-G1:4", "-a", "-u", "-b", "-n", "-e", "-api", "LargeFileSupport"]
# Tags that say where things lie in the file or what wrote it, and so change with any write.
_BOOKKEEPING = re.compile(
    r"(ExifTool|System):.*|SourceFile|.*(Offsets?|Start)|.*:(XMPToolkit|HasExtendedXMP|Padding)"
    r"|.*:(MediaData|MediaDataSize|WebP_Flags|FileType|OffsetSchema)"
    r"|Google:.*"  # decoded from one XMP value, which is compared, under names that vary by run
)


def program() -> str:
    if found := shutil.which("exiftool"):
        return found
    raise CutlineError(
        "writing into images needs ExifTool, which is not on the PATH; install it "
        "(apt install libimage-exiftool-perl, brew install exiftool) or use --write xmp"
    )


def check_writable(image: Path) -> None:
    """Refuse what a write is known to harm."""
    if image.suffix.lower() not in _WRITABLE or (image.exists() and not image.is_file()):
        raise FormatError("Cutline does not write into this kind of file; use --write xmp")
    found = embedded.read(image)
    if "c2pa" in found.kinds:
        raise FormatError("any change would break its C2PA signature; use --write xmp")
    if "video" in found.kinds:
        raise FormatError("a HEIC motion photo could lose its video; use --write xmp")
    if "gain map" in found.kinds and _version() < _GAIN_MAPS_SINCE:
        raise FormatError(
            f"ExifTool before {_GAIN_MAPS_SINCE} hides a HEIC's HDR gain map; "
            "update ExifTool, or use --write xmp"
        )
    try:
        for packet in found.packets:
            xmp.read(packet)
    except FormatError as error:
        raise FormatError(f"cannot read its metadata: {error}") from error


def write(image: Path, changes: xmp.Values, dropped: xmp.Values) -> None:
    """As `xmp.merge`, in the picture's XMP. A copy is changed and checked first."""
    with tempfile.TemporaryDirectory(prefix="cutline-") as name:
        # Plain names in a private folder: ExifTool reads options and patterns into others.
        folder, status = Path(name), image.stat()
        before, after = folder / f"before{image.suffix}", folder / f"after{image.suffix}"
        shutil.copyfile(image, before)
        shutil.copyfile(before, after)
        found = embedded.read(before)
        tags = {field.exiftool: values for field, values in changes.items()}
        removed = {field.exiftool: values for field, values in dropped.items()}
        if xmp.DESCRIPTION in changes and _hides_caption(found, image):
            tags[_EXIF_DESCRIPTION] = changes[xmp.DESCRIPTION]
        old, new = _run(before, after, tags, removed)
        _check_seen(old, found)
        _check_kept(old, new, tags, removed)
        if provenance.picture_fingerprint(before) != provenance.picture_fingerprint(after):
            raise FormatError("ExifTool would have changed its pixels; use --write xmp")
        if image.stat().st_mtime_ns != status.st_mtime_ns:
            raise FormatError("another program changed it meanwhile; run again")
        with rewriting(image, keep_date=True) as partial:
            shutil.copyfile(after, partial)


def _version() -> float:
    return float(subprocess.check_output([program(), "-ver"]))


def _hides_caption(found: embedded.Metadata, image: Path) -> bool:
    """Immich shows EXIF's description before XMP's. But in a TIFF, ImageJ's gives the layout."""
    texts = [text for block in found.exif for text in block.get(xmp.TIFF_DESCRIPTION, ())]
    is_tiff = image.suffix.lower() in (".tif", ".tiff")
    return bool(texts) and not (is_tiff and any(map(boilerplate.is_data, texts)))


_LISTS = {field.exiftool for field in xmp.LISTS}
_Tags = dict[str, tuple[str, ...]]


def _run(before: Path, after: Path, tags: _Tags, removed: _Tags) -> list[dict[str, Any]]:
    """Write, then list the tags of both files, in one start of the program."""
    assignments = [f"-{tag}-={value}" for tag, values in removed.items() for value in values]
    for tag, values in tags.items():
        if tag in _LISTS:  # removing first keeps an item from appearing twice
            assignments += [f"-{tag}{op}={value}" for value in values for op in "-+"]
        else:
            assignments.append(f"-{tag}={''.join(values)}")
    escaped = [
        line.replace("&", "&amp;").replace("\n", "&#xa;").replace("\r", "&#xd;")
        for line in assignments
    ]
    arguments = ["-q", "-E", *escaped, "-overwrite_original", after.name]
    arguments += ["-execute", "-q", *_LIST_TAGS, before.name, after.name]
    before.with_name("config").write_text(_CONFIG, "utf-8")
    before.with_name("arguments").write_text("\n".join(arguments), "utf-8")
    command = [program(), "-config", "config", "-@", "arguments"]
    done = subprocess.run(command, cwd=before.parent, capture_output=True)
    errors = re.findall(r"^Error: (.*?)(?: - \S+)?$", done.stderr.decode(errors="replace"), re.M)
    if errors or not done.stdout:
        raise FormatError(f"ExifTool cannot write it ({''.join(errors[:1])}); use --write xmp")
    return json.loads(done.stdout.decode(errors="replace"), parse_int=str, parse_float=str)


def _by_name(tags: dict[str, Any]) -> dict[str, set[str]]:
    """All the values of each `Group:Name`, whichever copy or list item holds them."""
    found: dict[str, set[str]] = {}
    for key, value in tags.items():
        items = value if isinstance(value, list) else [value]
        found.setdefault(re.sub(r":(Copy\d+)?:", ":", key), set()).update(
            one_line(str(item)) for item in items
        )
    return found


def _check_seen(old: dict[str, Any], found: embedded.Metadata) -> None:
    """What may be replaced was judged on our reading, which must have missed nothing."""
    held, blocks = _by_name(old), found.blocks()
    for field in (xmp.DESCRIPTION, xmp.TIFF_DESCRIPTION, xmp.ALT_TEXT):
        seen = {one_line(text).casefold() for block in blocks for text in block.get(field, ())}
        for text in filter(None, held.get(field.exiftool.removesuffix("-x-default"), ())):
            if text.casefold() not in seen:  # ExifTool's JSON gives "True" as true
                raise FormatError(f"it holds a text that Cutline could not read: {text[:80]!r}")


def _check_kept(old: dict[str, Any], new: dict[str, Any], tags: _Tags, removed: _Tags) -> None:
    before, after = _by_name(old), _by_name(new)
    replaced = {tag.removesuffix("-x-default") for tag in tags if tag not in _LISTS}
    for name, values in before.items():
        expected = name in replaced or _BOOKKEEPING.fullmatch(name)
        if not expected and not values - {"", *removed.get(name, ())} <= after.get(name, set()):
            raise FormatError(f"ExifTool would have changed its {name}; use --write xmp")
    for field, what in ((xmp.DESCRIPTION, "description"), (xmp.ADDED, "keywords")):
        written = after.get(field.exiftool.removesuffix("-x-default"), set())
        wanted = {one_line(text).casefold() for text in tags.get(field.exiftool, ())}
        if not wanted <= {text.casefold() for text in written}:
            raise FormatError(f"ExifTool did not write the {what}; use --write xmp")
