import json
import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import awkward
import pytest
import toy
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from cutline import CutlineError, ImageError, reading
from cutline.encoders import load_encoder, pictures
from cutline.formats import save_caption
from cutline.formats.sidecars import xmp
from cutline.search import PictureIndex, indexing, scanning
from cutline.store import catalogue
from cutline.store.cache import Database, clear_cache


def search(query, *folders, limit=20, **options):
    """As a new process would."""
    with PictureIndex(*folders, **options) as index:
        return index.search(query, limit)


def best(query, *folders, **options):
    return search(query, *folders, **options)[0].image.name


def stored(table):
    with closing(Database()) as db:
        return db.run(f"SELECT count(*) FROM {table}")[0][0]


@pytest.fixture
def decoded(monkeypatch):
    """The pictures that were decoded for the encoder."""
    seen, load = [], pictures.load_image
    monkeypatch.setattr(pictures, "load_image", lambda i, px: seen.append(i) or load(i, px))
    return seen


@pytest.fixture
def ocr(monkeypatch):
    """A reader that finds a receipt in blue boxes, and lists what it was given."""
    seen = []

    def read(image):
        seen.append(image)
        is_receipt = Image.open(image).tobytes() == toy.picture("blue", "box").tobytes()
        return SimpleNamespace(text="KETTLE & CRUMB\nTotal 1,042.50" * is_receipt)

    monkeypatch.setattr(indexing, "_has_ocr", lambda: True)
    monkeypatch.setattr(reading, "require_engine", lambda: None)
    monkeypatch.setattr(reading, "read", read)
    return seen


def test_pictures_are_found_by_what_they_show_and_the_folder_is_untouched(photos):
    before = set(photos.rglob("*"))
    found = search("a red kite", photos, limit=5)
    assert found[0].image == photos / "red-kite-0.png" and len(found) == 5
    assert [m.score for m in found] == sorted((m.score for m in found), reverse=True)
    assert set(photos.rglob("*")) == before


def test_an_example_finds_its_like_and_a_string_is_never_a_file(photos):
    assert best(toy.picture("green", "box", 0).resize((200, 200)), photos) == "green-box-0.png"
    itself = photos / "blue-ball-0.png"
    assert search(itself, photos)[0].score == pytest.approx(1, abs=1e-3)
    assert search(str(itself), photos)[0].score < 0.5
    with pytest.raises(ImageError, match="example"):
        search(b"not a picture", photos)


def takeout(image, text):
    fields = {"title": image.name, "description": text}
    Path(f"{image}.supplemental-metadata.json").write_text(json.dumps(fields))


@pytest.mark.parametrize(
    "describe",
    [
        lambda image, text: image.with_suffix(".txt").write_text(text, "utf-8"),
        lambda image, text: Path(f"{image}.TXT").write_text(f"{text}\r\n", "utf-16"),
        lambda image, text: save_caption(image, text, "xmp"),
        lambda image, text: save_caption(image, "Outdoors.", "xmp", text.split()),
        lambda image, text: image.with_suffix(".xmp").write_bytes(
            xmp.merge(b"", {xmp.TITLE: (text,)})
        ),
        lambda image, text: Image.open(image).save(image, exif=awkward.exif(ImageDescription=text)),
        takeout,
    ],
)
def test_captions_and_keywords_are_searched_as_they_change(photos, describe):
    assert best("regattas", photos) != "green-kite-0.png"
    seen = load_encoder("toy").images_seen
    describe(photos / "green-kite-0.png", "Harbour regatta")
    assert best("regattas", photos) == "green-kite-0.png"
    assert load_encoder("toy").images_seen == seen


def test_a_repeated_search_or_a_new_sidecar_decodes_nothing(photos, decoded):
    first = search("red kite", photos)
    decoded.clear()
    assert search("red kite", photos) == first
    (photos / "blue-box-0.txt").write_text("Regatta")
    assert best("regatta", photos) == "blue-box-0.png"
    (photos / "blue-box-0.txt").unlink()
    assert not any(match.score for match in search("regatta", photos))
    assert not decoded


def test_moved_pictures_are_not_encoded_again(photos, tmp_path):
    search("kite", photos)
    seen = load_encoder("toy").images_seen
    (photos / "red-kite-0.png").rename(tmp_path / "away.png")
    assert best("red kite", photos) != "red-kite-0.png"
    photos.rename(tmp_path / "renamed")
    assert best("red kite", tmp_path) == "away.png"
    assert load_encoder("toy").images_seen == seen and stored("files") == 12


def test_a_file_that_is_too_new_to_trust_is_looked_at_again(tmp_path, monkeypatch):
    now = time.time_ns()
    monkeypatch.setattr(scanning, "SETTLING_NS", 3600 * 10**9)
    monkeypatch.setattr(scanning, "_states", lambda _, names, *__: dict.fromkeys(names, (now,) * 4))
    with PictureIndex(tmp_path) as index:
        for colour in toy.COLOURS:
            (image := toy.picture(colour, "ball")).save(tmp_path / "frame.bmp")
            assert index.search(image)[0].score > 0.999


NAMES = st.sampled_from(["a.bmp", "b.bmp", "sub/a.bmp", "sub/a.b.bmp"])
STEPS = st.tuples(st.sampled_from(["draw", "move", "delete", "caption"]), NAMES, NAMES)


@settings(max_examples=25)
@given(st.lists(STEPS, min_size=3, max_size=8))
def test_after_any_changes_a_search_is_what_it_would_be_with_no_cache(steps):
    with tempfile.TemporaryDirectory() as top, PictureIndex(top) as kept:
        Path(top, "sub").mkdir()
        for number, (action, one, other) in enumerate([("draw", "a.bmp", "a.bmp"), *steps]):
            one, other = Path(top, one), Path(top, other)
            time.sleep(0.011)  # a tick of the clock that stamps files
            if action == "draw":
                toy.picture([*toy.COLOURS][number % 4], "kite", number).save(one)
                os.utime(one, ns=(10**18, 10**18))
            elif action == "caption":
                one.with_suffix(".txt").write_text(("red", "pier")[number % 2])
            elif one.exists():
                one.replace(other) if action == "move" else one.unlink()
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("CUTLINE_PICTURE_CACHE", "off")
                afresh = search("red pier", top)
            assert search("red pier", top) == kept.search("red pier") == afresh


def test_what_was_deleted_leaves_the_cache(photos, monkeypatch):
    (photos / "sub").mkdir()
    shutil.copy(photos / "red-box-0.png", photos / "sub/copy.png")
    toy.picture("red", "box", 9).save(photos / "sub/only.png")
    search("box", photos)
    shutil.rmtree(photos / "sub")
    search("box", photos)
    assert (stored("files"), stored("folders"), stored("results")) == (12, 1, 13)
    monkeypatch.setattr(catalogue, "GRACE_S", -10)
    search("box", photos)
    assert (stored("results"), stored("orphans")) == (12, 0)


def test_faults_are_named_every_time_and_cost_nothing_else(photos, decoded):
    (photos / "broken.png").write_bytes(b"nothing")
    (photos / "red-kite-0.xmp").write_text("<not xmp")
    for _ in range(2):
        decoded.clear()
        with PictureIndex(photos) as index:
            assert index.search("red kite")[0].image.name == "red-kite-0.png" and len(index) == 12
            failed = {Path(name).name for name, _ in index.report.failures}
            assert failed == {"broken.png", "red-kite-0.png"} and len(index.report.failures) == 2
    assert not decoded


def test_a_fault_that_passes_is_not_remembered(photos, monkeypatch):
    def refuse(*_):
        raise ImageError("needs an extra")

    with monkeypatch.context() as patch:
        patch.setattr(pictures, "load_image", refuse)
        assert not search("kite", photos)
    assert len(search("kite", photos)) == 12


def test_a_stopped_run_carries_on(photos, decoded):
    def stop(stage, done, total):
        if done == 5:
            raise KeyboardInterrupt

    with PictureIndex(photos) as index, pytest.raises(KeyboardInterrupt):
        index.search("kite", progress=stop)
    decoded.clear()
    assert len(search("kite", photos)) == 12 and len(decoded) == 7


def test_named_files_overlapping_folders_and_links(photos):
    kites = sorted(photos.glob("*kite*"))
    assert sorted(match.image for match in search("box", *kites)) == kites
    (photos / "loop").symlink_to(photos)
    assert len(search("box", photos, photos, kites[0])) == 12
    assert sorted(match.image for match in search("box", *kites[:2])) == kites[:2]
    assert stored("files") == 12


def test_a_run_is_not_signed_off_if_another_wrote_meanwhile():
    with closing(Database()) as db:
        ours, theirs = catalogue.Catalogue(db), catalogue.Catalogue(db)
        ours.begin("/photos")
        theirs.put("/photos", [catalogue.Entry(b"a.png", b"old", b"old", None, "", None)])
        ours.sign("/photos", b"new")
        assert ours.read("/photos")[0] is None


def test_words_are_read_once_and_follow_the_picture(photos, ocr):
    assert not any(match.score for match in search("kettle", photos, read_text="never"))
    assert best("kettle and crumb", photos, read_text="always") == "blue-box-0.png"
    (photos / "blue-box-0.png").rename(photos / "moved.png")
    assert best("1042.50", photos, read_text="always") == "moved.png" and len(ocr) == 12
    toy.picture("red", "box", 5).save(photos / "moved.png")
    assert not any(match.score for match in search("kettle", photos, read_text="always"))


def test_only_what_looks_like_text_is_read_once_the_extra_is_there(photos, ocr, monkeypatch, run):
    monkeypatch.setattr(indexing, "SIGLIP2", "toy")
    monkeypatch.setattr(reading, "holds_text", lambda vector: vector[2] > 0)  # blue
    with monkeypatch.context() as patch:
        patch.setattr(indexing, "_has_ocr", lambda: False)
        assert "3 pictures may hold text" in run("search", "kettle", photos).err
        assert "ocr" not in run("search", "kettle", photos).err
    assert best("kettle", photos) == "blue-box-0.png" and len(ocr) == 3


def test_a_watching_index_answers_threads_and_follows_the_folder(photos):
    with PictureIndex(photos).watch(0.01) as index, ThreadPoolExecutor(4) as pool:
        found = pool.map(index.search, [f"{colour} box" for colour in toy.COLOURS])
        assert [m[0].image.name for m in found] == [f"{c}-box-0.png" for c in toy.COLOURS]
        clear_cache()
        (photos / "red-box-0.png").rename(photos / "new.png")
        deadline = time.monotonic() + 60
        while (name := index.search("red box")[0].image.name) != "new.png":
            assert name != "red-box-0.png" and time.monotonic() < deadline


@pytest.mark.parametrize("query", ["", " \n", "a" * 1001])
def test_an_empty_or_huge_query_is_refused_before_any_work(photos, query, decoded):
    with pytest.raises(CutlineError, match="expected 1 to 1,000"):
        search(query, photos)
    assert not decoded


def test_the_real_models_find_a_photograph_and_a_notice(
    downloaded, photographs, tmp_path, monkeypatch
):
    pytest.importorskip("rapidocr", reason="needs the ocr extra")
    downloaded(indexing.SIGLIP2, "model.safetensors", "tokenizer.model")
    monkeypatch.setattr(indexing, "_has_ocr", lambda: True)
    for name, image in zip(("a.jpg", "b.jpg"), photographs, strict=True):
        image.save(tmp_path / name)
    notice = Image.new("RGB", (400, 200), "white")
    ImageDraw.Draw(notice).text(
        (20, 20), "INVOICE\nNumber 48213\nTotal 17.40", "black", font_size=40
    )
    notice.save(tmp_path / "c.png")
    with PictureIndex(tmp_path, encoder=load_encoder(indexing.SIGLIP2)) as index:
        assert index.search("an orange flower")[0].image.name == "b.jpg"
        found, other = index.search("48213")[0], index.search("48214")
        assert found.image.name == "c.png" and found.score > other[0].score + 0.05
