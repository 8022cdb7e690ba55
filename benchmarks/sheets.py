"""Numbered pictures on one sheet, for a reader to caption or to grade captions against."""

from collections.abc import Mapping

from PIL import Image, ImageDraw, ImageFont, ImageOps

from cutline.formats import ImageInput, load_image

LABEL_PX, GAP_PX = 26, 6


def sheet(pictures: Mapping[int, ImageInput], columns: int, side_px: int) -> Image.Image:
    rows, width, height = -(-len(pictures) // columns), side_px + GAP_PX, side_px + LABEL_PX
    page = Image.new("RGB", (columns * width, rows * height), "#444")
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(22)
    for at, (number, picture) in enumerate(pictures.items()):
        left, top = at % columns * width, at // columns * height
        draw.text((left + 2, top + 1), str(number), "yellow", font)
        fitted = ImageOps.contain(load_image(picture, side_px), (side_px, side_px))
        page.paste(fitted, (left, top + LABEL_PX))
    return page
