import pytest
from PIL import ImageEnhance, ImageOps

from cutline.encoders import pixels
from cutline.store.crops import is_crop

BOXES = [(20, 15, 600, 410), (100, 0, 527, 427), (60, 90, 460, 390)]


def found(part, whole):
    return is_crop(
        pixels.thumbnail(part), pixels.from_jpeg(pixels.to_jpeg(pixels.thumbnail(whole)))
    )


@pytest.mark.parametrize("box", BOXES)
def test_a_crop_is_found_in_its_own_photograph_only(photographs, box):
    temple, flower = photographs
    assert found(temple.crop(box), temple) and found(flower.crop(box), flower)
    assert not found(flower.crop(box), temple)
    assert not found(ImageOps.mirror(temple.crop(box)), temple)


def test_a_crop_may_be_a_little_darker(photographs):
    temple, _ = photographs
    assert found(ImageEnhance.Brightness(temple.crop(BOXES[1])).enhance(0.9), temple)


def test_another_face_or_colour_in_the_same_scene_is_no_crop(photographs):
    temple, flower = photographs
    other = temple.crop(BOXES[1])
    other.paste(flower.resize((50, 50)), (150, 200))
    assert not found(other, temple)
    assert not found(ImageOps.grayscale(flower.crop(BOXES[1])).convert("RGB"), flower)
