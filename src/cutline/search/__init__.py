"""Find pictures by what they show, by their captions and keywords, and by the words in them."""

from cutline.search.index import Match, PictureIndex

__all__ = ["Match", "PictureIndex"]
