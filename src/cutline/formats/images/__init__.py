"""Image files: their pixels, and where they keep their metadata."""
