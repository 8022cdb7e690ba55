"""`forget` leaves nothing of an example in any file."""

import random
import re
import shutil

import numpy as np
import pytest
import toy
from processes import cutline_command, finished

from cutline import Captioner, CutlineError, Library
from cutline.errors import LibraryError
from cutline.store import Example, Store, matrices
from cutline.store.export import snapshot
from cutline.store.parts import StoredPart


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def traces(library, tmp_path, monkeypatch):
    """Bytes of the example `secret.png`, which was cached, fitted to, and then corrected."""
    monkeypatch.setattr(matrices, "_TOLERATED_LAG", 10)
    toy.picture("red", "kite", 77).save(tmp_path / "secret.png")
    library.add(tmp_path / "secret.png", ["A red blue quokka kite box."] * 6)
    (first,) = library.store.browse("secret")
    newest = "SELECT vector FROM text_vectors JOIN sentences USING (hash) ORDER BY caption DESC"
    replaced_text_vector = library.store.db.one(newest)
    thumbnail = library.store.thumbnail(first.id)
    library.refit()
    library.add(tmp_path / "secret.png", "A green and yellow kite flown by Zebulon.")
    text_vector = library.store.db.one(newest)
    shutil.rmtree(library.path / "cache")
    matrices.tidy(library.store.db)
    library.store.checkpoints.mkdir()
    (library.store.checkpoints / "words.json").write_text("quokka")
    snapshot(library.store, library.store.snapshots / "of a killed run")
    found = [b"quokka", b"zebulon", b"secret", first.vector, text_vector, thumbnail[-90:]]
    assert b"quokka" in library.store.parts.load()["Language"].data
    assert first.vector in everything_in(library.path / "cache")
    assert text_vector in everything_in(library.path / "cache")
    return [*found, replaced_text_vector]


def left(library, traces):
    disk = everything_in(library.path)
    return [trace for trace in traces if trace in disk or trace in disk.lower()]


def test_no_trace_is_left(library, traces, tmp_path):
    reader = Captioner.load(library.path, "nearest")
    assert left(library, traces) == traces
    assert library.forget("secret.png").keys == (str(tmp_path / "secret.png"),)
    assert left(library, traces) == []
    assert "Zebulon" not in repr(reader.caption(tmp_path / "secret.png").evidence)
    assert library.info()["fitted_captions"] == 24


def test_a_damaged_cache_keeps_no_trace_either(library, traces, monkeypatch):
    monkeypatch.setattr(matrices, "_TOLERATED_LAG", 1000)
    for labels in library.path.glob("cache/*.labels.bin"):
        labels.write_bytes(b"")
    library.forget("secret.png")
    assert left(library, traces) == []


def test_an_interrupted_forget_is_finished_by_the_next(library, traces, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            library.forget("secret.png")
    assert left(library, traces)
    with pytest.raises(LibraryError, match="no example"):
        Library.open(library.path).forget("mistyped.png")
    assert left(library, traces) == []


@pytest.mark.parametrize("during", ["shutil.rmtree", "cutline.library.Library.refit"])
def test_a_killed_forget_run_again_says_what_is_true(run, library, traces, during):
    library.store.parts.save({"Isia": StoredPart(0, library.view().last_example, b"weights")}, 0)
    command = "forget", "secret.png", "--library", library.path
    die = f"import os, shutil, cutline.library; {during} = lambda *_: os._exit(9)"
    assert finished(cutline_command(*command, before=die)).returncode == 9
    again = run(*command)
    assert again.status == 0
    assert "Finished an interrupted run, which forgot 1 example." in again.err
    assert "--method isia" in again.err
    assert left(library, traces) == []
    assert library.info()["fitted_captions"] == 24
    assert run(*command).status == 2


def test_no_key_survives_in_the_slack_of_a_page(tmp_path):
    store, draw = Store(tmp_path / "large", "toy"), random.Random(0)
    keys = [f"/photos/zq{number:05}qz.jpg" for number in draw.sample(range(6000), 6000)]
    store.put([Example(key, ("x" * draw.randrange(1, 200),)) for key in keys])
    gone = draw.sample(range(1, 6001), 3000)
    for start in range(0, 3000, 300):
        store.forget(gone[start : start + 300])
    assert len(set(re.findall(rb"zq\d+qz", everything_in(store.folder)))) == 3000


def test_keys(library, tmp_path):
    library.learn(toy.write_folder(tmp_path / "photos2", 1, first_seed=1), refit=False)
    for keys in (["red-box-1.png"], ["red-box-0.png", "absent.png"], [""], ["%"]):
        with pytest.raises(LibraryError):
            library.forget(*keys)
    assert len(library) == 36
    assert len(library.forget(tmp_path / "photos").keys) == 24
    assert len(library.forget("red-box-1.png", tmp_path / "photos2/red-box-1.png").keys) == 1
    library.forget(tmp_path / "photos2")
    with pytest.raises(CutlineError, match="empty"):
        Captioner.load(library, "nearest")
    assert library.learn(tmp_path / "photos").added == 24


def test_only_the_models_that_saw_an_example_are_deleted(run, library, tmp_path):
    store = library.store
    store.parts.save({"Isia": StoredPart(0, store.view().last_example, b"weights")}, 0)
    toy.picture("red", "kite", 77).save(tmp_path / "later.png")
    library.add(tmp_path / "later.png", "A kite.")
    assert library.forget("later.png").untrained == ()
    assert "Isia" in store.parts.load()
    assert "--method isia" in run("forget", "red-box-0.png", "--library", library.path).err
    assert "Isia" not in store.parts.load()


def test_a_fit_that_a_forget_overtook_is_not_saved(library):
    view = library.view()
    Library.open(library.path).forget("red-box-0.png")
    with pytest.raises(LibraryError, match="forgotten while"):
        library.store.parts.save(view.parts, view.forgettings)
    (hits,) = view.similar_images(np.ones((1, toy.DIMENSIONS), np.float32), 99)
    assert len(hits) == 23
