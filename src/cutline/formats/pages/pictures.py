"""A page's picture as the captioner should see it: SVG drawn, and spacers left out."""

import base64
import gzip
import io
import tempfile
import zlib
from pathlib import Path
from urllib.parse import unquote_to_bytes

import resvg_py
from lxml import etree
from PIL import ImageFont

from cutline.errors import CutlineError, ImageError
from cutline.formats.files import cause, one_line, read_bytes
from cutline.formats.images.loading import open_header

MAX_SVG_BYTES = 32 * 1024**2
SVG_SIDE_PX = 1536  # the longer one; a full-width diagram's small labels stay legible
MIN_SIDE_PX = 4  # anything thinner is a spacer, a rule or a tracker


def from_data_url(address: str) -> bytes:
    header, _, body = address.partition(",")
    data = unquote_to_bytes(body)
    try:
        return base64.b64decode(data + b"==") if header.lower().endswith(";base64") else data
    except ValueError:
        raise ImageError("its base64 is damaged") from None


def prepared(source: Path | bytes) -> Path | bytes | None:
    """`source` itself where it can be, so that it is seen at full size. None for a spacer."""
    try:
        if isinstance(source, Path) and source.suffix.lower() in (".svg", ".svgz"):
            source = draw_svg(read_bytes(source, MAX_SVG_BYTES))
        elif isinstance(source, bytes) and b"<svg" in source[:1024]:
            source = draw_svg(source)
    except (OSError, CutlineError) as error:
        raise ImageError(cause(error)) from None
    try:
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
            image = open_header(file)
            return None if min(image.size) < MIN_SIDE_PX else source
    except Exception:  # the captioner reads more formats, and says what is wrong with the rest
        return source


def draw_svg(data: bytes) -> bytes:
    """As PNG. Like a browser's `<img>`, it loads no other file and runs no script."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_SVG_BYTES)
        svg = etree.fromstring(data.lstrip(), etree.XMLParser(resolve_entities="internal"))
        for element in svg.iter("{*}image", "{*}feImage"):
            for name, value in element.items():
                if name.endswith("href") and not value.startswith(("data:", "#")):
                    del element.attrib[name]
        # Text in a font that this machine lacks would be left out. Pillow's is always there.
        with tempfile.TemporaryDirectory() as folder:
            font = ImageFont.load_default()
            assert isinstance(font, ImageFont.FreeTypeFont)
            Path(folder, "fallback.ttf").write_bytes(font.font_bytes)
            return resvg_py.svg_to_bytes(
                etree.tostring(svg, encoding="unicode"),
                width=SVG_SIDE_PX,
                height=SVG_SIDE_PX,
                dpi=96,
                resources_dir=folder,
                font_dirs=[folder],
                serif_family=font.getname()[0],  # resvg's last resort
            )
    except (etree.XMLSyntaxError, ValueError, OSError, EOFError, zlib.error) as error:
        raise ImageError(one_line(f"cannot be drawn as SVG: {error}")) from None
