"""What was worked out about the user's pictures, kept so that nothing is encoded or read twice."""

from cutline.store.cache.database import CacheError, Database, cache_file, clear_cache
from cutline.store.cache.results import Results, Vectors

__all__ = ["CacheError", "Database", "Results", "Vectors", "cache_file", "clear_cache"]
