import io
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import awkward
import numpy as np
import pytest
from awkward import difference, picture
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cutline.errors import ImageError
from cutline.formats import Report, find_images, load_image


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("kind", awkward.KINDS)
def test_awkward_file_looks_like_the_plain_picture(tmp_path, kind):
    save, grey = awkward.KINDS[kind]
    save(picture(), tmp_path / kind)
    shown = load_image(tmp_path / kind)
    assert shown.mode == "RGB"
    assert not shown.info
    assert difference(shown, picture().convert("L") if grey else picture()) < 6


def test_heic_follows_its_container_when_exif_disagrees(tmp_path):
    path = tmp_path / "a.heic"
    awkward.save_heic(picture(), path, 6)
    tag = struct.pack(">HHIH", 274, 3, 1, 6)
    assert tag in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(tag, tag[:-1] + b"\3"))
    assert difference(load_image(path), picture()) < 6


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_on_white(tmp_path, mode):
    Image.new(mode, (8, 8)).save(tmp_path / "a.png", **({"transparency": 0} if mode == "P" else {}))
    assert load_image(tmp_path / "a.png").getpixel((0, 0)) == (255, 255, 255)


def test_every_kind_of_input_gives_the_same_picture(tmp_path):
    picture().save(path := tmp_path / "a.png")
    array = np.asarray(picture())
    deep = array.astype(np.uint16) * 257
    for source in (path, str(path), path.read_bytes(), picture(), array, array / 255, deep):
        assert difference(load_image(source), picture()) == 0
    with pytest.raises(ImageError, match=r"shape \(3, 64, 96\)"):
        load_image(array.transpose(2, 0, 1))


def test_the_callers_image_is_left_alone():
    image = picture()
    image.info["note"] = "mine"
    assert load_image(image) is not image
    assert image.info == {"note": "mine"}


@given(st.integers(1, 1200), st.integers(1, 1200))
def test_reduced_decoding_never_goes_under_the_wanted_side(width, height):
    Image.new("L", (width, height)).save(buffer := io.BytesIO(), "JPEG")
    side = min(load_image(buffer.getvalue(), 100).size)
    assert min(width, height, 100) <= side <= max(200, -(-min(width, height) // 8))


@pytest.mark.parametrize("name", awkward.broken(picture()))
def test_broken_files_are_refused(tmp_path, name):
    (tmp_path / name).write_bytes(awkward.broken(picture())[name])
    with pytest.raises(ImageError, match=r"truncated|empty|not a picture|cannot be decoded"):
        load_image(tmp_path / name)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    awkward.save_dng(picture(), tmp_path / "a.dng")
    monkeypatch.setitem(sys.modules, "rawpy", None)
    with pytest.raises(ImageError, match=r"pip install .*camera"):
        load_image(tmp_path / "a.dng")


def grey_jpeg(width, height):
    """Of any size, without holding its pixels: each flat 8 x 8 block codes as six bits."""
    Image.new("L", (32, 8), 128).save(buffer := io.BytesIO(), "JPEG")
    head, four_blocks = buffer.getvalue()[:-5], buffer.getvalue()[-5:-2]
    head = head.replace(struct.pack(">BHH", 8, 8, 32), struct.pack(">BHH", 8, height, width))
    return head + four_blocks * min(width * height // 256, 10**6) + b"\xff\xd9"


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_panorama_is_read_and_larger_pictures_refused_under_a_memory_cap(tmp_path):
    (tmp_path / "1.jpg").write_bytes(grey_jpeg(40_000, 5_504))  # 220 megapixels
    (tmp_path / "2.jpg").write_bytes(grey_jpeg(60_000, 60_000))
    picture().save(buffer := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", 50_000, 50_000) + buffer.getvalue()[24:29]
    png = buffer.getvalue()
    (tmp_path / "3.png").write_bytes(
        png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    )
    with (tmp_path / "4.tif").open("wb") as sparse:
        sparse.truncate(3 * 1024**3)
    script = """
import resource, sys
from cutline.errors import ImageError
from cutline.formats import load_image
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 150 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        print(load_image(path).size)
    except ImageError as error:
        print(error)
"""
    command = [sys.executable, "-c", script, *sorted(tmp_path.iterdir())]
    first, *others = subprocess.check_output(command, text=True).splitlines()
    assert first == "(5000, 688)"
    assert ["over the limit" in line for line in others] == [True] * 3


def test_dicom_is_rescaled_and_windowed(tmp_path):
    stored = np.array([[0, 864, 1064, 1264, 3000]], np.uint16)  # air, then -160, 40, 240 HU, bone
    window = {"WindowCenter": [40, 400], "WindowWidth": [400, 1800]}
    awkward.save_dicom(stored, tmp_path / "IM1", RescaleSlope=1, RescaleIntercept=-1024, **window)
    assert np.asarray(load_image(tmp_path / "IM1"))[0, :, 0].tolist() == [0, 0, 128, 255, 255]
    assert list(find_images([tmp_path], Report())) == [tmp_path / "IM1"]


def test_dicom_stack_shows_its_middle_frame_and_colour_stays_colour(tmp_path):
    frames = np.zeros((3, 2, 2), np.int16)
    frames[1] = [[-100, 0], [100, 410]]
    awkward.save_dicom(frames, tmp_path / "a.dcm")
    assert np.asarray(load_image(tmp_path / "a.dcm"))[..., 0].tolist() == [[0, 50], [100, 255]]
    awkward.save_dicom(np.asarray(picture()), tmp_path / "b.dcm", "RGB", 8)
    assert difference(load_image((tmp_path / "b.dcm").read_bytes()), picture()) == 0


def test_enhanced_dicom_takes_its_window_from_the_functional_groups(tmp_path):
    from pydicom import Dataset

    window, group = Dataset(), Dataset()
    window.update({"WindowCenter": 50, "WindowWidth": 100, "VOILUTFunction": "LINEAR_EXACT"})
    group.FrameVOILUTSequence = [window]
    stored = np.array([[0, 20, 1000]], np.uint16)
    awkward.save_dicom(stored, tmp_path / "a.dcm", SharedFunctionalGroupsSequence=[group])
    assert np.asarray(load_image(tmp_path / "a.dcm"))[0, :, 0].tolist() == [0, 51, 255]


def test_walk_passes_over_clutter_pairs_and_loops(tmp_path):
    wanted = ["b.JPG", "lone.nef", "2019/IMG_0015.JPG", "2020/IMG_0015.JPG"]
    others = ["b.CR2", "b.txt", "._b.JPG", ".DS_Store", "Thumbs.db", "@eaDir/b.jpg", "clip.MOV"]
    for name in wanted + others:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "2019/loop").symlink_to(tmp_path)
    (tmp_path / "2020/up").symlink_to(tmp_path.parent)
    report = Report()
    assert list(find_images([tmp_path], report)) == [tmp_path / name for name in wanted]
    assert report.passed_over == {
        "hidden or system file": 4,
        "RAW beside its JPEG": 1,
        "video": 1,
        "folder reached twice": 2,
    }


def test_named_files_are_yielded_once_even_if_missing(tmp_path):
    (image := tmp_path / "a.jpg").touch()
    missing = Path("nowhere.xyz")
    assert list(find_images([image, tmp_path, image, missing], Report())) == [image, missing]
    with pytest.raises(ImageError, match="No such file"):
        load_image(missing)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "a.jpg")
    with pytest.raises(ImageError, match="not a regular file"):
        load_image(tmp_path / "a.jpg")
