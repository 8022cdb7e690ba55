"""Caption sets: tables, research formats and folders of captioned pictures."""

from cutline.formats.sets.reading import (
    holds_only_drafts,
    listed_images,
    read_captions,
    read_examples,
)

__all__ = ["holds_only_drafts", "listed_images", "read_captions", "read_examples"]
