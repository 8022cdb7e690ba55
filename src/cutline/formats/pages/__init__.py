"""Markdown, MDX and HTML pages: where alt text is missing, and which picture each image shows."""
