"""`reuse` and `library`, which caption from a library alone, and the fitting of their weights."""

from cutline.methods.library.criteria import LIBRARY_CRITERIA, REUSE_CRITERIA
from cutline.methods.library.method import library, reuse
from cutline.methods.library.pools import LibrarySettings
from cutline.methods.postprocess import each_picture
from cutline.methods.registry import Method, register
from cutline.methods.settings import LIMITS

register(
    Method("reuse", each_picture(reuse), REUSE_CRITERIA, LibrarySettings, accepts=LIMITS),
    Method("library", each_picture(library), LIBRARY_CRITERIA, LibrarySettings, accepts=LIMITS),
)
