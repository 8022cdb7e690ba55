"""Images, caption sets and sidecars, in and out."""

from cutline.formats.folders import find_images
from cutline.formats.images.loading import ImageInput, load_image
from cutline.formats.records import ReadOptions, Record, Report
from cutline.formats.sets.reading import read_captions, read_examples
from cutline.formats.sidecars.saving import Saved, SidecarWriter, WriteOptions, save_caption

__all__ = [
    "ImageInput",
    "ReadOptions",
    "Record",
    "Report",
    "Saved",
    "SidecarWriter",
    "WriteOptions",
    "find_images",
    "load_image",
    "read_captions",
    "read_examples",
    "save_caption",
]
