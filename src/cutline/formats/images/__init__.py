"""Image files: their pixels, and where they keep their metadata."""

from cutline.formats.images.dicom import is_dicom
from cutline.formats.images.limits import MAX_IMAGE_BYTES, check_pixels
from cutline.formats.images.loading import (
    IMAGE_SUFFIXES,
    RAW_SUFFIXES,
    ImageInput,
    load_image,
    open_header,
)

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_IMAGE_BYTES",
    "RAW_SUFFIXES",
    "ImageInput",
    "check_pixels",
    "is_dicom",
    "load_image",
    "open_header",
]
