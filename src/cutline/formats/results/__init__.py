"""Results files: writing them, and reading what the previous run wrote."""
