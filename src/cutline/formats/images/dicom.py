"""A DICOM file's pixels as a viewer shows them, and its comment. No other field is read out."""

import io
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cutline.errors import ImageError, require
from cutline.formats.limits import check_expansion, check_pixels

WITHOUT_PREAMBLE = (b"\2\0\0\0UL", b"\x08\0")  # how such a file starts


def is_dicom(file: BinaryIO) -> bool:
    """By content: scanners write these without an extension."""
    marker = file.read(132)[128:]
    file.seek(0)
    return marker == b"DICM"


def render(file: BinaryIO) -> np.ndarray:
    """The middle frame: uint8 (height, width) if grey, else (height, width, 3)."""
    pydicom = require("pydicom", "dicom", "Reading DICOM")
    syntax = _transfer_syntax(pydicom, file)
    if is_deflated := syntax == pydicom.uid.DeflatedExplicitVRLittleEndian:
        _check_inflation(file)
    # pydicom reads a single frame only from a file that is plain and states its syntax.
    whole = is_deflated or not syntax
    file.seek(0)
    header = pydicom.dcmread(file, stop_before_pixels=not whole, force=True)
    if not syntax:
        implicit, explicit = pydicom.uid.ImplicitVRLittleEndian, pydicom.uid.ExplicitVRLittleEndian
        header.file_meta.TransferSyntaxUID = implicit if header.original_encoding[0] else explicit
    if "Rows" not in header:
        raise ImageError("a DICOM file that holds no picture")
    check_pixels(header.Columns, header.Rows)
    frame = int(header.get("NumberOfFrames") or 1) // 2  # a stack's ends are often blank
    file.seek(0)
    source = header if whole else file
    pixels = pydicom.pixels.pixel_array(source, index=frame)  # YBR comes out as RGB
    if header.PhotometricInterpretation == "PALETTE COLOR":
        return pydicom.pixels.apply_color_lut(pixels, header)
    if pixels.ndim == 3:
        return pixels

    # PS3.3 C.11: modality transform, then window, then polarity.
    values = pydicom.pixels.apply_modality_lut(
        pixels, _settings(header, frame, "PixelValueTransformationSequence")
    )
    voi = _settings(header, frame, "FrameVOILUTSequence")
    if voi.get("WindowCenter") is not None and voi.get("WindowWidth"):
        centre, width = (float(np.ravel(voi[k].value)[0]) for k in ("WindowCenter", "WindowWidth"))
        grey = _window(values, centre, width, voi.get("VOILUTFunction"))
    elif voi.get("VOILUTSequence"):
        bits = voi.VOILUTSequence[0].LUTDescriptor[2]
        grey = pydicom.pixels.apply_voi(values.astype(np.int32), voi) / (2**bits - 1)
    else:
        low, high = float(values.min()), float(values.max())
        grey = (values.astype(np.float32) - low) / ((high - low) or 1)
    if header.PhotometricInterpretation == "MONOCHROME1":
        grey = 1 - grey
    return (grey.clip(0, 1) * 255).round().astype(np.uint8)


def comment(image: Path) -> str:
    """ImageComments, or "". It may name a patient, so it is never learnt."""
    try:
        with image.open("rb") as file:
            if not is_dicom(file):
                return ""
            pydicom = require("pydicom", "dicom", "Reading DICOM")
            if _transfer_syntax(pydicom, file) == pydicom.uid.DeflatedExplicitVRLittleEndian:
                _check_inflation(file)
            file.seek(0)
            header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=["ImageComments"])
            return str(header.get("ImageComments") or "")
    except Exception:  # damage, or a missing extra, is named when the pixels are read
        return ""


def _transfer_syntax(pydicom: Any, file: BinaryIO) -> str | None:
    """Leaves `file` at the end of the file meta information, which is never compressed."""
    pydicom.filereader.read_preamble(file, force=True)
    meta = pydicom.filereader.read_dataset(file, False, True, stop_when=lambda t, *_: t.group != 2)
    return meta.get("TransferSyntaxUID")


def _check_inflation(file: BinaryIO) -> None:
    """pydicom inflates the whole file at once, even to read its header."""
    start, file_bytes = file.tell(), file.seek(0, io.SEEK_END)
    file.seek(start)
    inflater, unpacked = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while piece := file.read(16 * 1024):
        unpacked += len(inflater.decompress(piece))
        check_expansion(unpacked, file_bytes)


def _settings(header: Any, frame: int, sequence: str) -> Any:
    """Enhanced multi-frame files keep per frame, or for all frames, what others keep on top."""
    own = header.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    groups = [*own, *header.get("SharedFunctionalGroupsSequence", [])]
    return next((group[sequence][0] for group in groups if group.get(sequence)), header)


def _window(values: np.ndarray, centre: float, width: float, function: str | None) -> np.ndarray:
    """PS3.3 C.11.2.1.2-3, onto 0..1. pydicom's maps onto a range that it does not return."""
    offset = values.astype(np.float32) - centre
    if function == "SIGMOID":
        return (1 + np.tanh(2 * offset / width)) / 2
    if function == "LINEAR_EXACT":
        return offset / width + 0.5
    return (offset + 0.5) / max(width - 1, 1e-6) + 0.5
