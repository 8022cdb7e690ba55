"""Tell which pictures hold text, read it, and pick the little of it that a caption may quote."""

from cutline.reading.engine import is_installed, read, require_engine
from cutline.reading.kinds import holds_text
from cutline.reading.page import Line, Page

__all__ = ["Line", "Page", "holds_text", "is_installed", "read", "require_engine"]
