from pathlib import Path

import matplotlib.cbook
import pytest
from PIL import Image, ImageDraw, ImageFont

from cutline import Captioner


def sign():
    image = Image.new("RGB", (480, 360), "#9aa49c")
    draw = ImageDraw.Draw(image)
    draw.rectangle((50, 60, 430, 280), "white", "red", 8)
    draw.text((240, 170), "NO DOGS", "red", ImageFont.load_default(72), "mm")
    return image


@pytest.fixture(scope="module")
def images(real_models, photographs):
    temple, flower = photographs
    portrait = Path(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    return {"temple": temple, "flower": flower, "portrait": portrait, "sign": sign()}


@pytest.fixture(scope="module")
def pictures(images):
    """Encoded once, so that the writer's work on them is kept between tests."""
    return dict(zip(images, Captioner.load().encode(images.values()), strict=True))
