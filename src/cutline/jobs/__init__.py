"""A run over a folder, its journal, and worker processes."""
