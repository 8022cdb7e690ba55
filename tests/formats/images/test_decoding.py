"""Pictures are known by their content, and refused before they cost much."""

import io
import struct

import awkward
import numpy as np
import pytest
from awkward import difference, picture
from PIL import Image, PngImagePlugin

from cutline.errors import ImageError
from cutline.formats import Report, find_images, load_image
from cutline.formats.images import jpeg_xl, loading


def encoded(image, kind="JPEG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "kind", ["turned6.jpg", "alpha.png", "pages.tif", "phone.heic", "camera.dng", "negative.dcm"]
)
def test_a_name_changes_nothing(tmp_path, kind):
    awkward.KINDS[kind][0](picture(), path := tmp_path / kind)
    expected = load_image(path)
    assert difference(load_image(path.read_bytes()), expected) == 0
    for name in ("a.DNG", "a.dcm", "a.jpg", "a.tif", "a"):
        path = path.rename(tmp_path / name)
        assert difference(load_image(path), expected) == 0


def test_a_tiff_from_a_camera_is_no_raw():
    tags = awkward.exif(Make="NIKON", NewSubfileType=1)
    assert difference(load_image(encoded(picture(), "TIFF", exif=tags)), picture()) == 0


def test_a_raw_with_only_a_tiny_thumbnail_is_developed(tmp_path):
    awkward.save_dng(picture(size=(16, 8)), tmp_path / "a.dng")
    assert load_image(tmp_path / "a.dng").size == (32, 32)


def test_a_raw_that_is_cut_short_is_not_blamed_on_the_disk():
    pytest.importorskip("rawpy")
    with pytest.raises(ImageError, match=r"damaged or cut short \((?!b')"):
        load_image(b"FUJIFILMCCD-RAW " + bytes(200))


def test_mpo_and_jpeg_xl_are_found_and_upright(tmp_path):
    pytest.importorskip("pillow_jxl")
    picture().save(tmp_path / "a.mpo", save_all=True, append_images=[picture(1)], quality=95)
    picture().save(tmp_path / "b.jxl")
    awkward.save_turned(picture(), tmp_path / "source.jpg", 6)
    with Image.open(tmp_path / "source.jpg") as source:
        source.save(tmp_path / "c.jxl", lossless_jpeg=True)
    found = list(find_images([tmp_path], Report()))
    assert [difference(load_image(path), picture()) < 6 for path in found] == [True] * 4


@pytest.mark.parametrize("size", [(96, 64), (40, 24), (601, 17), (9, 8200), (320, 180)])
@pytest.mark.parametrize("boxed", [False, True])
def test_jpeg_xl_states_its_size(size, boxed):
    pytest.importorskip("pillow_jxl")
    data = encoded(Image.new("L", size), "JXL", use_container=boxed, effort=1)
    assert jpeg_xl.stated_size(io.BytesIO(data)) == size


def test_a_huge_jpeg_xl_is_refused_unread():
    square = (3 << 1 | 49_999 << 3 | 1 << 33).to_bytes(8, "little")
    with pytest.raises(ImageError, match="50000 x 50000 pixels is over the limit"):
        load_image(b"\xff\x0a" + square)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("trailer", [b"", b"\0\0Q\x0c\xff\xc0\0\1\xff\xd8 a phone's data SEFT"])
def test_a_jpeg_needs_its_pixels_but_not_its_end_marker(options, trailer):
    whole = encoded(picture(size=(640, 480)), **options)
    assert difference(load_image(whole[:-2] + trailer), load_image(whole)) == 0
    cuts = [len(whole) // 2, len(whole) - 100]
    if "restart_marker_rows" in options:
        cuts.append(whole.rindex(b"\xff\xd3"))
    for cut in cuts:
        with pytest.raises(ImageError, match="truncated"):
            load_image(whole[:cut])


def claiming(side, **options):
    data = encoded(Image.new("RGB", (16, 16)), subsampling=0, **options)
    return data.replace(struct.pack(">BHH", 8, 16, 16), struct.pack(">BHH", 8, side, side))


def test_a_jpeg_that_would_cost_gigabytes_or_minutes_is_refused():
    small = encoded(picture(), progressive=True)
    by_channel = claiming(22_000).replace(
        b"\xff\xda\0\x0c\3\1\0\2\x11\3\x11", b"\xff\xda\0\x08\1\1\0"
    )
    for data, problem in [
        (claiming(22_000, progressive=True), "in several scans is over the limit"),
        (by_channel, "in several scans is over the limit"),
        (claiming(13_000, progressive=True) + bytes(10**6), "too few bytes"),
        (claiming(22_000), "too few bytes"),
        (small[:-2] + small[small.rindex(b"\xff\xda") : -2] * 200 + small[-2:], "210 scans"),
    ]:
        with pytest.raises(ImageError, match=problem):
            load_image(data)


@pytest.mark.parametrize("chunk", ["zTXt", "iTXt", "iCCP", "damaged"])
def test_a_png_is_read_whatever_its_metadata(chunk):
    info, large = PngImagePlugin.PngInfo(), "x" * 3_000_000
    (info.add_itxt if chunk == "iTXt" else info.add_text)("Note", large, zip=chunk != "damaged")
    options = {"icc_profile": large.encode()} if chunk == "iCCP" else {"pnginfo": info}
    stored = picture().rotate(180)
    data = encoded(stored, "PNG", exif=awkward.exif(Orientation=3), **options)
    if chunk == "damaged":
        data = data.replace(b"Note\0x", b"Note\0y")
    assert difference(load_image(data), picture()) == 0


def test_heic_has_a_limit_of_its_own(tmp_path, monkeypatch):
    assert loading.MAX_HEIC_PIXELS > 16_384 * 12_288
    awkward.save_heic(picture(), tmp_path / "a.heic", 6)
    monkeypatch.setattr(loading, "MAX_PIXELS", 1000)
    assert difference(load_image(tmp_path / "a.heic"), picture()) < 6
    monkeypatch.setattr(loading, "MAX_HEIC_PIXELS", 2000)
    with pytest.raises(ImageError, match="over the limit"):
        load_image(tmp_path / "a.heic")


def deflated(stored, path):
    import pydicom

    awkward.save_dicom(stored, path, bits=8)
    data = pydicom.dcmread(path)
    data.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian
    data.save_as(path)
    return path


def test_deflated_dicom_is_read_unless_it_inflates_out_of_proportion(tmp_path):
    stored = np.array([[0, 51, 255, 102]], np.uint8)
    assert (np.asarray(load_image(deflated(stored, tmp_path / "a")))[..., 0] == stored).all()
    with pytest.raises(ImageError, match="unpack to over"):
        load_image(deflated(np.zeros((48, 1024, 1024), np.uint8), tmp_path / "b"))


@pytest.mark.parametrize("implicit", [True, False])
def test_dicom_without_a_preamble_or_file_meta(tmp_path, implicit):
    import pydicom

    stored = np.array([[0, 51, 255, 102]], np.uint8)
    awkward.save_dicom(stored, tmp_path / "a", bits=8)
    bare = pydicom.Dataset()
    bare.update(pydicom.dcmread(tmp_path / "a"))
    bare.save_as(tmp_path / "b", implicit_vr=implicit, little_endian=True)
    assert (np.asarray(load_image(tmp_path / "b"))[..., 0] == stored).all()
