"""What a library takes in, and how it opens."""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest
import toy

from cutline import Captioner, CutlineError, ImageError, Library
from cutline.errors import LibraryError
from cutline.formats import Record
from cutline.store import Store, matrices
from cutline.store.export import export, snapshot


@pytest.fixture
def empty(tmp_path):
    with Library.open(tmp_path / "new.cutline", create=True, encoder=toy.Toy()) as opened:
        yield opened


def nearest(library, *subject):
    return Captioner.load(library, "nearest").caption(toy.picture(*subject)).text


def sql(folder, statement):
    with closing(sqlite3.connect(folder / "library.sqlite")) as connection, connection:
        connection.execute(statement)


def test_nothing_is_encoded_twice(library, tmp_path):
    photos, encoder = tmp_path / "photos", library.encoder
    seen = encoder.images_seen, encoder.texts_seen
    revision = library.view().revision
    os.utime(photos / "red-box-0.png", (1, 1))
    again = library.learn(photos)
    assert (again.unchanged, again.updated, again.refitted) == (24, 0, False)
    assert library.view().revision == revision

    moved = library.learn(photos.rename(tmp_path / "moved"), refit=False)
    assert (moved.added, moved.updated, len(library)) == (0, 24, 24)
    assert all(
        "moved" in example.key and library.store.thumbnail(example.id) for example in library
    )
    assert (encoder.images_seen, encoder.texts_seen) == seen

    (tmp_path / "moved/red-box-0.txt").write_text("A red box on a table. It is dented.")
    assert library.learn(tmp_path / "moved", refit=False).updated == 1
    assert (encoder.images_seen, encoder.texts_seen) == (seen[0], seen[1] + 1)


def test_a_picture_changed_in_place_is_encoded_again(library, tmp_path):
    path = tmp_path / "photos/red-box-0.png"
    before = path.stat()
    toy.picture("blue", "kite", 7).save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert library.learn(tmp_path / "photos").encoded == 1
    assert nearest(library, "blue", "kite", 7) == "A red box on a table."


def test_an_addition_counts_at_once_and_many_bring_a_refit(library, tmp_path):
    other = Captioner.load(library.path, "nearest")
    toy.picture("red", "ball", 9).save(tmp_path / "new.png")
    library.add(tmp_path / "new.png", "A cricket ball.")
    assert other.caption(tmp_path / "new.png").text == "A cricket ball."
    assert library.info()["fitted_captions"] == 24
    assert library.learn(toy.write_folder(tmp_path / "more", 1, first_seed=5)).refitted
    assert library.info()["fitted_captions"] == 37


def test_the_same_picture_in_two_sources(library, tmp_path):
    table = tmp_path / "fixes.csv"
    shutil.copy(tmp_path / "photos/red-box-1.png", tmp_path / "copy.png")
    table.write_text("image,caption\nphotos/red-box-0.png,A crate.\ncopy.png,A carton.\n")
    learnt = library.learn(table, refit=False)
    assert (learnt.added, learnt.updated, learnt.encoded, len(library)) == (1, 1, 0, 25)
    assert nearest(library, "red", "box", 0) == "A crate."


@pytest.mark.parametrize("method", ["nearest", "mcdm", "reuse", "auto"])
def test_one_example_is_enough(empty, tmp_path, method):
    toy.picture("red", "ball").save(tmp_path / "only.png")
    empty.add(tmp_path / "only.png", "A red ball.")
    assert (
        Captioner.load(empty, method).caption(toy.picture("red", "ball", 3)).text == "A red ball."
    )


def test_captions_alone_are_enough(empty):
    subjects = [(colour, thing) for colour in toy.COLOURS for thing in toy.THINGS]
    empty.add_records(Record(f"{c} {t}", (f"A {c} {t}.",)) for c, t in subjects)
    assert empty.store.counts() == {"examples": 12, "images": 0, "captions": 12}
    assert Captioner.load(empty, "reuse").caption(toy.picture("blue", "box")).text == "A blue box."


def test_unusable_examples_are_reported_and_the_rest_kept(empty, tmp_path):
    (tmp_path / "broken.png").write_bytes(b"not a picture")
    learnt = empty.add_records(
        [
            Record("none", ()),
            Record("blank", (" ",)),
            Record("dots", ("...", ""), vector=np.ones(toy.DIMENSIONS)),
            Record("nan", ("A.",), vector=np.full(toy.DIMENSIONS, np.nan)),
            Record("broken", ("A.",), tmp_path / "broken.png"),
            Record("absent", ("A.",), tmp_path / "absent.png"),
        ]
    )
    assert learnt.passed_over == {"no caption": 2}
    assert sorted(name for name, _ in learnt.failures) == ["absent", "broken", "nan"]
    assert [example.captions for example in empty] == [("...",)]
    assert nearest(empty, "red", "box") == "..."
    with pytest.raises(CutlineError, match="empty"):
        empty.add(tmp_path / "broken.png", " ")
    with pytest.raises(ImageError):
        empty.add(tmp_path / "broken.png", "A.")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse some of these names")
def test_odd_names(run, tmp_path):
    latin = os.fsdecode(b"caf\xe9"), os.fsdecode(b"caf\xe8")
    names = [*latin, "a#b", "100%", "100x", 'it\'s "x"?', "写真", "back\\slash"]
    photos, folder = tmp_path / f"{latin[0]} #1", tmp_path / f"{latin[0]} 50% #?.cutline"
    photos.mkdir()
    for seed, name in enumerate(names):
        toy.picture("red", "box", seed).save(photos / f"{name}.png")
        (photos / f"{name}.txt").write_text(f"A box of kind {'abcdefgh'[seed]}.")
    learn = "learn", photos, "--library", folder, "--encoder", "toy"
    assert run(*learn).status == 0
    assert "8 unchanged" in run(*learn).err
    assert run("info", "--library", folder).status == 0
    assert nearest(folder, "red", "box", 1) == "A box of kind b."
    assert run("forget", "b.png", "--library", folder).status == 2
    keys = photos / f"{latin[0]}.png", "100%.png", "a#b.png"
    assert run("forget", *keys, "--library", folder).status == 0
    assert [example.captions[0][-2] for example in Library.open(folder)].count("b") == 1
    assert len(Library.open(folder)) == 5


@pytest.mark.parametrize("fault", ["absent", "uncaptioned", "unreadable", "option", "encoder"])
def test_a_failed_learn_leaves_no_library(run, tmp_path, fault):
    photos, folder = tmp_path / "photos", tmp_path / "new.cutline"
    if fault != "absent":
        toy.write_folder(photos, 1, None if fault == "uncaptioned" else toy.plain_caption)
    for path in photos.glob("*.png") if fault == "unreadable" else ():
        path.write_bytes(b"junk")
    more = ["--set", "nonsense=1"] if fault == "option" else []
    encoder = photos if fault == "encoder" else "toy"
    assert run("learn", photos, "--library", folder, "--encoder", encoder, *more).status == 2
    assert not folder.exists()


def test_new_options_are_fitted_by_the_run_after_a_failed_one(run, library, tmp_path):
    options = "--library", library.path, "--set", "concept_hidden=16"
    assert run("learn", tmp_path / "absent", *options).status == 2
    assert len(library) == 24
    assert library.learn(tmp_path / "photos").refitted
    assert not library.refit_is_due()


def test_a_library_is_not_made_among_other_files(tmp_path):
    (tmp_path / "photo.jpg").touch()
    for path in (tmp_path, tmp_path / "photo.jpg"):
        with pytest.raises(LibraryError, match="new or empty folder"):
            Library.open(path, create=True)
    with pytest.raises(LibraryError, match="no library"):
        Library.open(tmp_path / "absent")
    assert [path.name for path in tmp_path.iterdir()] == ["photo.jpg"]


def test_another_encoder_or_format_is_refused(library):
    with pytest.raises(LibraryError, match="vectors of toy, not of blind-toy"):
        Library.open(library.path, create=True, encoder="blind-toy")
    with pytest.raises(LibraryError, match="made by vgg16"):
        library.add_records([Record("v", ("A.",), vector=np.ones(32), encoder="vgg16")])
    with pytest.raises(LibraryError, match="32-number vectors of toy, but these have 5"):
        library.add_records([Record("v", ("A.",), vector=np.ones(5))])
    assert len(library) == 24
    sql(library.path, "PRAGMA user_version = 3")
    with pytest.raises(LibraryError, match="has format 3, but this Cutline reads formats 1 to 2"):
        Library.open(library.path)


@pytest.mark.parametrize("damage", ["junk", "cut", "part", "foreign"])
def test_damage_is_named_without_a_traceback(run, library, damage):
    library.close()
    file = library.path / "library.sqlite"
    if damage == "part":
        sql(library.path, "UPDATE parts SET data = substr(data, 1, 40)")
    elif damage == "foreign":
        sql(library.path, "PRAGMA application_id = 7")
    else:
        file.write_bytes(b"junk" * 999 if damage == "junk" else file.read_bytes()[:50_000])
    status, _, message = run("info", "--library", library.path)
    assert status == 2
    assert ("not a Cutline library" if damage == "foreign" else "is damaged") in message


def test_moved_and_copied_libraries_need_no_source(run, library, tmp_path):
    expected = Captioner.load(library).caption(toy.picture("green", "kite", 5))
    snapshot(library.store, tmp_path / "snapshot")
    export(library.store, tmp_path / "export", lambda _: True, with_parts=True)
    library.close()
    shutil.rmtree(tmp_path / "photos")
    library.path.rename(tmp_path / "moved")
    for name in ("moved", "snapshot", "export"):
        assert Captioner.load(tmp_path / name).caption(toy.picture("green", "kite", 5)) == expected
    facts = json.loads(run("info", "--library", tmp_path / "moved", "--format", "json").out)
    assert (facts["images"], facts["captions"], facts["encoder"]) == (24, 24, "toy")


@pytest.mark.parametrize("fault", ["none", "deleted", "cut", "stale"])
def test_caches_never_change_an_answer(library, tmp_path, monkeypatch, fault):
    def answers():
        view, queries = Store(library.path).view(), np.eye(toy.DIMENSIONS, dtype=np.float32)[:7]
        return view.similar_images(queries, 50), view.similar_captions(queries, 50)

    cache = library.path / "cache"
    monkeypatch.setattr(matrices, "_TOLERATED_LAG", 10)
    monkeypatch.setattr(matrices, "_PAGE", 7)
    matrices.tidy(library.store.db)
    shutil.copytree(cache, tmp_path / "stale")
    library.learn(toy.write_folder(tmp_path / "more", 1, first_seed=5), refit=False)
    library.add(tmp_path / "photos/red-box-0.png", "A red box. A blue kite is near it.")
    assert len(list(cache.glob("*.bin"))) == 4
    if fault in ("deleted", "stale"):
        shutil.rmtree(cache)
    if fault == "stale":
        shutil.copytree(tmp_path / "stale", cache)
    for path in cache.glob("*.rows.bin") if fault == "cut" else ():
        path.write_bytes(path.read_bytes()[:64])
    found = answers()
    assert len(list(cache.glob("*.bin"))) == 4

    monkeypatch.setattr(matrices, "_TOLERATED_LAG", 1000)
    shutil.rmtree(cache)
    assert found == answers()
    assert len(found[0][0]) == len(found[1][0]) == 36
