"""The real engine, on pictures drawn here."""

import io
import socket

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFont

from cutline import ImageError, reading
from cutline.reading import engine
from cutline.reading.outlines import red_outlines

pytestmark = pytest.mark.skipif(not reading.is_installed(), reason="needs the ocr extra")


def notice(text="Total 8000.50", size=(360, 120), letters=36):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).text((2, 2), text, "black", ImageFont.load_default(letters))
    return image


def test_it_loads_and_reads_with_no_network_and_prints_nothing(monkeypatch, capfd):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it went online"))
    engine._engine.cache_clear()
    page = reading.read(notice("Harbour Street\nTotal 8000.50"))
    assert page.text == "Harbour Street\nTotal 8000.50"
    assert page.lines[0].box.y < page.lines[1].box.y and len(page.lines[0].word_confidences) == 2
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_turned_text_is_read(degrees):
    [line] = reading.read(notice().rotate(degrees, expand=True)).lines
    assert (line.text, line.vertical) == ("Total 8000.50", degrees != 180)


def test_a_photograph_is_read_as_it_is_shown():
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 2
    notice().transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(file, "JPEG", exif=exif)
    assert reading.read(file.getvalue()).text == "Total 8000.50"


@pytest.mark.parametrize(("word", "letters"), [("EXIT", 520), ("STOP", 700)])
def test_huge_letters_are_read_whole_beside_small_ones(word, letters):
    image = notice(word, (int(2.7 * letters), letters + 120), letters)
    small = ImageFont.load_default(30)
    ImageDraw.Draw(image).text((30, letters + 60), "Closed on Sundays", "black", small)
    assert reading.read(image).text == f"{word}\nClosed on Sundays"


@pytest.mark.parametrize("ink", ["white", "black"])
def test_text_with_no_background_is_read_beside_a_coloured_logo(ink):
    image = Image.new("RGBA", (400, 80))
    ImageDraw.Draw(image).rectangle((5, 15, 55, 65), "royalblue")
    ImageDraw.Draw(image).text((110, 18), "Harbour Street", ink, ImageFont.load_default(36))
    assert reading.read(image).text == "Harbour Street"


def test_a_tiny_picture_is_read():
    assert reading.read(notice("Save draft", (70, 16), 12)).text == "Save draft"


@pytest.mark.parametrize("size", [(1, 1), (40_000, 2), (2, 40_000)])
def test_a_picture_of_any_shape_without_text_has_none(size):
    assert reading.read(Image.new("RGB", size, "grey")).text == ""


def test_a_damaged_file_is_an_image_error():
    with pytest.raises(ImageError):
        reading.read(b"no picture")


def test_a_red_outline_is_found_and_a_red_button_is_not():
    image = Image.new("RGB", (400, 200), "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((20, 20, 119, 59), outline="red", width=3)
    draw.rectangle((200, 20, 299, 59), fill="red")
    draw.text((210, 30), "Delete", "white")
    draw.rectangle((20, 120, 119, 159), outline="orange", width=3)
    assert np.array_equal(red_outlines(image), [(20, 20, 120, 60)])
