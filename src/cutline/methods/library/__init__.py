"""`reuse` and `library`, which caption from a library alone, and the fitting of their weights."""
