import gzip
import io

import pytest
from PIL import Image

from cutline.errors import ImageError
from cutline.formats import load_image
from cutline.formats.pages.pictures import SVG_SIDE_PX, from_data_url, prepared


def svg(body, before=""):
    names = 'xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink"'
    return f'{before}<svg {names} width="2cm" height="1cm" viewBox="0 0 40 20">{body}</svg>'


def colours(source):
    return {colour for _, colour in load_image(prepared(source)).getcolors(2**16)}


@pytest.mark.parametrize(
    "save", [str.encode, lambda t: t.encode("utf-16"), lambda t: gzip.compress(t.encode())]
)
def test_svg_is_drawn_large(tmp_path, save):
    entities = '<!DOCTYPE svg [<!ENTITY ink "red">]>'  # as Illustrator writes them
    (path := tmp_path / "a.SVG").write_bytes(save(svg('<circle r="9" fill="&ink;"/>', entities)))
    image = load_image(prepared(path))
    assert (image.width, image.getpixel((9, 9))) == (SVG_SIDE_PX, (255, 0, 0))


def test_text_in_a_font_that_is_not_installed_is_still_drawn():
    assert (0, 0, 0) in colours(svg('<text y="15" font-family="Absent">Hi</text>').encode())


@pytest.mark.parametrize("name", ["href", "x:href"])
def test_svg_loads_no_other_file(tmp_path, name):
    Image.new("RGB", (9, 9), "red").save(other := tmp_path / "other.png")
    assert colours(svg(f'<image {name}="{other}" width="9" height="9"/>').encode()) == {(255,) * 3}


def test_svg_reads_no_external_entity(tmp_path):
    (other := tmp_path / "other.txt").write_text("private")
    declared = f'<!DOCTYPE svg [<!ENTITY a SYSTEM "{other}">]>'
    with pytest.raises(ImageError, match="cannot be drawn"):
        prepared(svg("<text>&a;</text>", declared).encode())


def test_white_artwork_is_put_on_a_dark_ground():
    assert {(255,) * 3, (34,) * 3} <= colours(svg('<circle r="9" fill="white"/>').encode())


def test_other_pictures_go_to_the_captioner_untouched(tmp_path):
    window = Image.new("RGBA", (99, 99), "white")
    window.putpixel((0, 0), (0, 0, 0, 0))
    window.save(path := tmp_path / "window.png")
    assert prepared(path) == path


def test_a_spacer_is_no_picture():
    Image.new("P", (1, 1)).save(file := io.BytesIO(), "GIF")
    assert prepared(file.getvalue()) is None


def test_data_urls():
    assert from_data_url("data:image/png;base64,YW%4A%6AZA") == b"abcd"
    assert from_data_url("data:image/svg+xml,%3Csvg/>") == b"<svg/>"
    with pytest.raises(ImageError, match="damaged"):
        from_data_url("data:image/png;base64,Y")
