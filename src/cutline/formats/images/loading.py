"""Any picture as the upright RGB image that a viewer would show."""

import io
import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageFilter, ImageOps, UnidentifiedImageError

from cutline.errors import CutlineError, ImageError, require
from cutline.formats.files import one_line
from cutline.formats.images import dicom, jpeg_xl
from cutline.formats.images.jpeg import load_jpeg, open_jpeg
from cutline.formats.limits import MAX_HEIC_PIXELS, MAX_PIXELS, check_bytes, check_pixels

ImageInput: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mrw"}
    | {".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
IMAGE_SUFFIXES = RAW_SUFFIXES | frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".webp", ".avif", ".bmp", ".tif", ".tiff"}
    | {".jp2", ".pbm", ".pgm", ".ppm", ".psd", ".heic", ".heif", ".hif", ".dcm", ".dicom"}
    | {".jxl", ".mpo", ".apng", ".j2k", ".jpf", ".pnm"}
)

# Named, because Pillow would hand an EPS file called photo.jpg to Ghostscript.
_PILLOW_FORMATS = ("PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM", "PSD")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_JPEG, _PNG = b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n"
_PNG_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"eXIf", b"IDAT", b"IEND")
# Fujifilm, Olympus, Panasonic, Minolta, Sigma, three of Canon's and Phase One. The rest are TIFF.
_RAW = re.compile(
    rb"FUJIFILM|IIR[OS]|MMOR|IIU\0|\0MRM|FOVb|.{6}HEAPCCDR|.{8}CR\x02|.{4}ftypcrx |.{8}IIII", re.S
)
_LIBRAW_FLIP_TO_EXIF = {3: 3, 5: 8, 6: 6}


def load_image(source: ImageInput, min_side_px: int = 224) -> Image.Image:
    """Upright, 8-bit RGB, without metadata. Thread-safe.

    A JPEG is decoded at the smallest scale that leaves both sides at least `min_side_px`.
    """
    try:
        if isinstance(source, np.ndarray):
            return _from_array(source)
        if isinstance(source, Image.Image):
            return _as_shown(source)
        if isinstance(source, bytes | bytearray | memoryview):
            check_bytes(len(source))
            return _decode(io.BytesIO(source), min_side_px)
        path = Path(source)
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            raise ImageError("not a regular file")
        check_bytes(status.st_size)
        with path.open("rb") as file:
            return _decode(file, min_side_px)
    except CutlineError as error:  # a missing extra costs these pictures, not the batch
        raise ImageError(str(error)) from error
    except UnidentifiedImageError as error:
        raise ImageError("not a picture in a known format, whatever its name says") from error
    except Image.DecompressionBombError as error:
        raise ImageError(f"over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except Exception as error:  # decoders raise a dozen types on damaged files
        raise ImageError(getattr(error, "strerror", None) or _undecodable(error)) from error


def _undecodable(error: Exception) -> str:
    """The decoder's first sentence; the rest is advice for its developers. LibRaw's is bytes."""
    said = error.args[0] if error.args else ""
    detail = one_line(said.decode(errors="replace") if isinstance(said, bytes) else str(error))
    return f"cannot be decoded, and may be damaged or cut short ({detail.split('. ')[0]})"


def open_header(file: BinaryIO) -> ImageFile.ImageFile:
    """Parse a picture's size and metadata; its pixels stay undecoded."""
    head = file.read(32)
    file.seek(0)
    if head.startswith(_JPEG):
        return open_jpeg(file)
    if head[4:8] == b"ftyp" and head[8:12] in _HEIF_BRANDS and b"avif" not in head:
        # libheif applies the container's rotation, and the plugin resets EXIF's to match.
        return require("pillow_heif", "camera", "Reading HEIC").HeifImageFile(file)
    return Image.open(file, formats=_PILLOW_FORMATS)


def _decode(file: BinaryIO, min_side_px: int) -> Image.Image:
    head = file.read(32)
    file.seek(0)
    if dicom.is_dicom(file) or head.startswith(dicom.WITHOUT_PREAMBLE):
        return _from_array(dicom.render(file))
    if head.startswith(_JPEG):
        return _as_shown(load_jpeg(file, min_side_px))
    if head.startswith(_PNG):
        return _png(file)
    if head.startswith(jpeg_xl.SIGNATURES):
        return _jpeg_xl(file, min_side_px)
    is_tiff = head.startswith((b"II*\0", b"MM\0*"))
    is_raw = _RAW.match(head) or (is_tiff and _holds_sensor_data(file))
    if is_raw and (preview := _raw_preview(file, min_side_px)):
        return preview
    file.seek(0)
    image = open_header(file)
    if image.format == "HEIF" and image.width * image.height > MAX_PIXELS:
        check_pixels(*image.size, MAX_HEIC_PIXELS)
        image.draft(None, (min_side_px, min_side_px))  # its thumbnail, if that is large enough
        image.load()
        return _as_shown(image.reduce(max(min(image.size) // max(min_side_px, 2048), 1)))
    return _as_shown(image)


def _png(file: BinaryIO) -> Image.Image:
    try:
        return _as_shown(open_header(file))
    except (ValueError, UnidentifiedImageError):  # as for metadata that is large or damaged
        kept = [_PNG]
        file.seek(len(_PNG))
        while len(start := file.read(8)) == 8 and start[4:].isalpha():
            length = int.from_bytes(start[:4]) + 4  # with its checksum
            if start[4:] in _PNG_PIXEL_CHUNKS:
                kept += [start, file.read(length)]
            else:
                file.seek(length, io.SEEK_CUR)
        return _as_shown(open_header(io.BytesIO(b"".join(kept))))


def _jpeg_xl(file: BinaryIO, min_side_px: int) -> Image.Image:
    check_pixels(*jpeg_xl.stated_size(file))
    decoder = require("pillow_jxl", "camera", "Reading JPEG XL").Decoder()
    is_jpeg, about, data, *_ = decoder(file.read())
    if is_jpeg:  # repacked; libjxl turns all others upright itself
        return _as_shown(load_jpeg(io.BytesIO(data), min_side_px))
    mode = about.mode.replace("F;16", "F")  # half floats come widened
    return _as_shown(Image.frombytes(mode, (about.width, about.height), data), 1)


def _holds_sensor_data(tiff: BinaryIO) -> bool:
    """In such a TIFF, Pillow would find a thumbnail or nothing."""
    try:
        tags = Image.open(tiff, formats=["TIFF"]).getexif()
    except Exception:
        return True
    name = ExifTags.Base
    has_more = name.SubIFDs in tags or bool(tags.get(name.NewSubfileType, 0) & 1)
    return name.DNGVersion in tags or (name.Make in tags and has_more)


def _raw_preview(file: BinaryIO, min_side_px: int) -> Image.Image | None:
    """None if LibRaw finds that it is no RAW after all."""
    rawpy = require("rawpy", "camera", "Reading camera RAW")
    file.seek(0)
    try:
        raw = rawpy.imread(file)
        sizes = raw.sizes
    except rawpy.LibRawError:
        file.seek(0)
        if _RAW.match(file.read(32)):
            raise
        return None
    with raw:
        check_pixels(sizes.width, sizes.height)
        orientation = _LIBRAW_FLIP_TO_EXIF.get(sizes.flip, 1)
        with suppress(rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            data = raw.extract_thumb().data
            if isinstance(data, np.ndarray):
                preview = Image.fromarray(data)
            else:
                preview = load_jpeg(io.BytesIO(data), min_side_px)
            if min(preview.size) >= min(min_side_px, sizes.width // 2, sizes.height // 2):
                return _as_shown(preview, orientation)
        return _from_array(raw.postprocess(half_size=True, use_camera_wb=True))


def _as_shown(image: Image.Image, orientation: int | None = None) -> Image.Image:
    check_pixels(*image.size)
    image.load()  # before the tag is read: loading a TIFF turns it and drops the tag
    orientation, shown = orientation or _orientation(image), _rgb(image)
    shown.info = {}
    if 1 < orientation <= 8:
        shown.getexif()[ExifTags.Base.Orientation] = orientation
        ImageOps.exif_transpose(shown, in_place=True)  # which takes the tag away again
    return shown


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # malformed EXIF does not spoil the pixels
        return 1


def _rgb(image: Image.Image) -> Image.Image:
    """Always a new image."""
    if image.mode.startswith(("I", "F")):
        return _from_array(np.asarray(image))
    if image.has_transparency_data:
        top = image.convert("RGBA")
        ground = Image.new("RGB", image.size, "#222" if _is_for_dark_page(top) else "white")
        ground.paste(top, mask=top)
        return ground
    return image.convert("RGB")


def _is_for_dark_page(artwork: Image.Image) -> bool:
    """Whether white would hide much of its outline, and a dark ground next to none of it."""
    size = min(artwork.width, 512), min(artwork.height, 512)
    grey, alpha = artwork.resize(size, Image.Resampling.NEAREST).convert("LA").split()
    shade, solid = np.asarray(grey), np.asarray(alpha) > 127
    if not 0 < solid.mean() < 0.9:  # a window with round corners is no cut-out
        return False
    outline = solid & (np.asarray(alpha.filter(ImageFilter.MinFilter(3))) <= 127)
    return bool((shade[outline] >= 230).mean() > 0.4 and (shade[solid] < 48).mean() < 0.01)


def _from_array(pixels: np.ndarray) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)):
        raise ImageError(
            f"an array of shape {pixels.shape}; expected (height, width) or (height, width, 1 to 4)"
        )
    check_pixels(pixels.shape[1], pixels.shape[0])
    return _rgb(Image.fromarray(pixels if pixels.dtype == np.uint8 else _eight_bit(pixels)))


def _eight_bit(pixels: np.ndarray) -> np.ndarray:
    """Scale by the smallest usual range that holds the values: 12-bit data often sits in 16."""
    values = np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0, neginf=0)
    black, top = min(float(values.min()), 0.0), float(values.max())
    ranges = (1, 255, 1023, 4095, 16383, 65535) if black == 0 else ()
    white = next((limit for limit in ranges if top <= limit), top)
    values -= black
    values *= 255 / ((white - black) or 1)
    return values.round(out=values).astype(np.uint8)
