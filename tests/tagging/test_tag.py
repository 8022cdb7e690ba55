import json
import shutil
import tempfile
from pathlib import Path

import awkward
import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from programs import needs_exiftool

from cutline.encoders import load_encoder
from cutline.formats import Report, SidecarWriter, WriteOptions, save_caption
from cutline.formats.folders import Listing
from cutline.formats.sidecars import embedded, xmp
from cutline.formats.sidecars.keyword_saving import KeywordWriter
from cutline.formats.sidecars.reading import Existing, captions_of, in_text, read_xmp
from cutline.search import PictureIndex
from cutline.tagging import pictures
from cutline.tagging.pictures import tag
from cutline.tagging.tagger import Tagger

XMP_KINDS = ["xmp", pytest.param("embed", marks=needs_exiftool)]


@pytest.fixture(autouse=True)
def toy_tagger(tmp_path_factory, monkeypatch):
    """It names the colour and the thing, and nothing for a picture with neither."""
    terms = *toy.COLOURS, *toy.THINGS, "lettering"
    weight = 40 * np.eye(len(terms), toy.DIMENSIONS) * np.linspace(1, 0.5, len(terms))[:, None]
    tagger = Tagger(terms, weight, np.full(len(terms), -5.0), np.zeros(toy.DIMENSIONS))
    monkeypatch.setenv("CUTLINE_PICTURE_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr(pictures, "SIGLIP2", "toy")
    monkeypatch.setattr(pictures, "load_tagger", lambda: tagger)


@pytest.fixture
def image(tmp_path):
    toy.picture("red", "kite").save(tmp_path / "a.jpg")
    return tmp_path / "a.jpg"


def held(image, kind):
    if kind == "embed":
        return embedded.read(image).blocks()[0]
    return read_xmp(Path(f"{image}.xmp"))


def learnt(folder):
    listing = Listing()
    found = (captions_of(image, listing, [".txt"]) for image in listing.pictures(folder))
    return [existing.person for existing in found]


def test_the_command_prints_keywords_and_writes_nothing(run, image, tmp_path):
    Image.new("RGB", (96, 96), "red").save(tmp_path / "blank.png")
    (tmp_path / "broken.png").touch()
    assert run("tag", image)[:2] == (0, f"{image}\tred, kite\n")
    status, out, err = run("tag", tmp_path, "--format", "jsonl", "--write", "xmp", "--dry-run")
    rows = [row.get("keywords", row.get("error")) for row in map(json.loads, out.splitlines())]
    assert (status, rows) == (1, [["red", "kite"], [], "the file is empty"])
    assert f"Would write {image}.xmp" in err and "would write 1 as xmp; 1 failed" in err
    assert len(list(tmp_path.iterdir())) == 3
    assert run("tag", image, "--overwrite", "machine").status == 2


def test_tag_and_search_share_their_vectors(image):
    tag(image)
    seen = load_encoder("toy").images_seen
    with PictureIndex(image.parent, encoder=load_encoder("toy")) as index:
        assert index.search("kite")[0].image == image
    assert load_encoder("toy").images_seen == seen


@pytest.mark.parametrize("kind", XMP_KINDS)
def test_a_persons_description_and_keywords_stay_and_are_told_from_ours(image, kind):
    SidecarWriter(WriteOptions(kind)).write(image, "At the pier", ["Kite", "1987"], reviewed=True)
    before = held(image, kind)
    assert tag(image, write=kind)[0].written
    after = held(image, kind)
    assert (after[xmp.KEYWORDS], after[xmp.ADDED]) == (("Kite", "1987", "red"), ("red",))
    assert all(after[field] == before[field] for field in (xmp.DESCRIPTION, xmp.ALT_TEXT))
    assert tag(image, write=kind) == [] and learnt(image.parent) == [("At the pier",)]


@pytest.mark.parametrize("kind", ["txt", "xmp"])
def test_our_keywords_are_replaced_on_request_even_by_none(run, image, kind):
    save_caption(image, "Mine.", kind, ["pier"])
    sidecar = tag(image, write=kind)[0].written[0]
    toy.picture("blue", "box").save(image)
    assert "1: already tagged (--overwrite machine" in run("tag", image, "--write", kind).err
    tag(image, write=kind, overwrite="machine")
    assert "blue" in sidecar.read_text() and "kite" not in sidecar.read_text()
    assert not tag(image, write=kind, overwrite="machine")[0].written
    Image.new("RGB", (96, 96)).save(image)
    tag(image, write=kind, overwrite="machine")
    assert "blue" not in sidecar.read_text() and learnt(image.parent) == [("Mine.",)]


def test_a_new_sidecar_does_not_hide_the_description_inside(image):
    toy.picture("red", "kite").save(image, exif=awkward.exif(ImageDescription="At the pier"))
    tag(image, write="xmp")
    assert held(image, "xmp")[xmp.DESCRIPTION] == ("At the pier",)


@pytest.mark.parametrize("kind", ["txt", "xmp"])
def test_keywords_are_no_caption_and_a_draft_stays_a_draft(image, kind):
    [sidecar], writer = tag(image, write=kind)[0].written, SidecarWriter(WriteOptions(kind))
    assert not any(learnt(image.parent)) and writer.plan([image], Report()) == [image]
    writer.write(image, "A draft.")
    assert "kite" in sidecar.read_text()
    toy.picture("blue", "box").save(image)
    tag(image, write=kind, overwrite="machine")
    existing = SidecarWriter(WriteOptions(kind)).existing(image)
    assert (existing.person, existing.machine) == ((), ("A draft.",))
    assert "kite" not in sidecar.read_text()


def test_a_copied_line_is_not_learnt_and_an_edited_one_is_a_persons(image, tmp_path):
    [sidecar] = tag(image, write="txt")[0].written
    assert sidecar.read_text() == "red, kite\n"
    (copy := tmp_path / "copy").mkdir()
    for file in (image, sidecar):
        shutil.copy(file, copy)
    assert not any(learnt(copy))
    sidecar.write_text("red, kite, pier\n")
    tag(image, write="txt", overwrite="machine")
    assert sidecar.read_text() == "red, kite, pier\nred, kite\n"


@given(st.text("ab é\r\n\t\u2028", max_size=12), st.sampled_from(["", "\ufeff"]))
def test_a_text_sidecar_keeps_its_bytes(text, mark):
    with tempfile.TemporaryDirectory() as folder:
        image, sidecar = Path(folder, "a.png"), Path(folder, "a.txt")
        sidecar.write_bytes(before := (mark + text).encode())
        person, writer = in_text([sidecar]).person, KeywordWriter(WriteOptions("txt"))
        for keywords in (["red", "kite"], ["blue"]):
            writer.write_keywords(image, keywords)
            assert sidecar.read_bytes().startswith(before)
        assert in_text([sidecar]) == Existing(person, keywords=("blue",))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_a_sidecar_in_another_encoding_is_left_alone(image, encoding):
    image.with_suffix(".txt").write_bytes(before := "A café by the pier.".encode(encoding))
    assert tag(image, write="txt")[0].error
    assert tag(image, write="txt", extension=".tags")[0].written == (image.with_suffix(".tags"),)
    assert image.with_suffix(".txt").read_bytes() == before
