"""The pattern that a library's captions share, and a classifier for each part that varies."""
