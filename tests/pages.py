"""Pages of text as the OCR engine would return them, made without it."""

from PIL import ImageFont

from cutline.reading.page import Box, Line, Page


def line(text, left, top, size=16, confidence=1.0, vertical=False):
    length, thickness = ImageFont.load_default(size).getlength(text) + size / 2, 1.25 * size
    width, height = (thickness, length) if vertical else (length, thickness)
    box = Box(left, top, left + width, top + height)
    return Line(
        text, confidence, (confidence,) * len(text.split()), box, length, thickness, vertical
    )


def page(*lines, outlines=()):
    return Page(tuple(sorted(lines, key=lambda x: (x.box.top, x.box.left))), 800, 600, outlines)
