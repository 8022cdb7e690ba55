"""Captions and keywords that are kept beside a picture or inside it."""
