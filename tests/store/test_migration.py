"""Libraries that release 0.1.0 learnt and trained (`format_1/make.py`), and the manifest."""

import json
import lzma
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import toy
from processes import cutline_command, finished

from cutline import Captioner, Library
from cutline.encoders import hub
from cutline.errors import LibraryError
from cutline.methods.calibration import Calibration
from cutline.runtime import openvino_backend
from cutline.store import Store, manifest
from cutline.store.manifest import PART_VERSIONS
from cutline.store.starter import STARTER
from cutline.tagging.concepts import Concepts
from cutline.writer.small import SmallModel

FIXTURES = Path(__file__).with_name("format_1")
SUBJECTS = [(colour, thing) for colour in toy.COLOURS for thing in toy.THINGS]
PICTURES = [toy.picture(*subject, 50) for subject in SUBJECTS]
FITTED = {"Concepts": 1, "Judge": 1, "Language": 1, "WordVectors": 1}


def unpacked(name, tmp_path):
    folder = tmp_path / name
    folder.mkdir()
    data = lzma.decompress((FIXTURES / f"{name}.sqlite.xz").read_bytes())
    (folder / "library.sqlite").write_bytes(data)
    return folder


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    """As when the captions were recorded."""
    monkeypatch.setattr(openvino_backend, "fastest_precision", lambda: "float32")


@pytest.fixture
def old(tmp_path):
    return unpacked("trained", tmp_path)


def sql(folder, statement):
    with closing(sqlite3.connect(folder / "library.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


def contents(folder):
    """Every row of every table, in the columns of format 1."""
    tables = [name for (name,) in sql(folder, "SELECT name FROM sqlite_master WHERE type='table'")]
    return {table: sql(folder, f"SELECT * FROM {table}") for table in tables} | {
        "parts": sql(folder, "SELECT name, generation, seen, data FROM parts"),
        "meta": sql(folder, "SELECT * FROM meta WHERE name != 'manifest'"),
    }


def raise_version(monkeypatch, kind):
    monkeypatch.setitem(PART_VERSIONS, kind.PART, 2)


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("name", ["learnt", "trained"])
def test_every_example_part_and_caption_survives(tmp_path, name, read_only):
    folder, said = unpacked(name, tmp_path), json.loads((FIXTURES / f"{name}.json").read_text())
    before = contents(folder)
    with Library(Store(folder, read_only=read_only), "cpu") as library:
        assert library.info()["format"] == (1 if read_only else 2)
        assert {example.key: list(example.captions) for example in library} == said["examples"]
        assert library.trained == (["isia"] if name == "trained" else [])
        if name == "trained":  # its writer no longer runs
            assert library.info()["train_again"] == ["auto"] and said["captions"].pop("auto")
        for method, expected in said["captions"].items():
            captions = Captioner.load(library, method).caption_many(PICTURES)
            assert [caption.text for caption in captions] == expected, method
    assert contents(folder) == before


def test_a_migrated_library_is_like_a_new_one(old, library, tmp_path):
    with Library.open(old) as migrated:
        assert migrated.refit_is_due()  # its next `learn` looks for templates
        assert migrated.learn(tmp_path / "photos").added == 24
        assert migrated.forget("photos/red-box-0.png").untrained == ("auto", "isia")
        assert migrated.info()["parts"] == library.info()["parts"] == FITTED
    columns = """SELECT m.name, c.* FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c
        ORDER BY 1, 2"""
    assert sql(old, columns) == sql(library.path, columns)


def test_steps_run_in_order_and_a_failure_undoes_them_all(old, monkeypatch):
    before, reached = (old / "library.sqlite").read_bytes(), []

    def failing(db):
        reached.append((db.format, db.get("manifest")["writer"]))
        raise OSError("No space left on device")

    monkeypatch.setattr(manifest, "FORMAT_VERSION", 3)
    monkeypatch.setitem(manifest.MIGRATIONS, 2, failing)
    with pytest.raises(LibraryError, match="No space left"):
        Library.open(old)
    assert reached == [(2, hub.SMOLVLM)]
    assert (old / "library.sqlite").read_bytes() == before
    assert [path.name for path in old.iterdir()] == ["library.sqlite"]


def test_a_killed_migration_is_rolled_back(old):
    before = contents(old)
    die = """
import os
from cutline.store.manifest import MIGRATIONS
step = MIGRATIONS[1]
MIGRATIONS[1] = lambda db: (db.run("PRAGMA cache_size = 1"), step(db), os._exit(9))
"""
    assert finished(cutline_command("info", "--library", old, before=die)).returncode == 9
    assert (sql(old, "PRAGMA user_version"), contents(old)) == ([(1,)], before)
    with Library.open(old) as library:
        assert library.info()["format"] == 2


def test_a_reader_follows_a_migration_by_another(old):
    with Library(Store(old, read_only=True), "cpu") as reader, Library.open(old) as writer:
        writer.add(b"P5 1 1 255 x", "A grey dot.", "dot")
        assert (reader.info()["writer"], len(reader)) == (hub.SMOLVLM, 48)


def test_the_starter_is_never_migrated(tmp_path):
    copy = shutil.copytree(STARTER, tmp_path / "starter")
    with Library.open(copy) as library:
        assert library.view().is_fitted
        assert library.info()["encoder_revision"] == hub.revision_of(hub.SIGLIP2)
    assert (copy / "library.sqlite").read_bytes() == (STARTER / "library.sqlite").read_bytes()


def test_info_shows_the_format_and_the_revisions(run, old):
    sql(old, f"UPDATE meta SET value = '\"{hub.SIGLIP2}\"' WHERE name = 'encoder'")
    lines = [" ".join(line.split()) for line in run("info", "--library", old).out.splitlines()]
    assert {
        "format 2",
        "encoder revision 75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        f"writer revision {hub.revision_of(hub.SMOLVLM)}",
        "parts Concepts v1, Isia v1, Judge v1, Language v1, WordVectors v1, Writer v1",
    } <= set(lines)


def test_another_revision_of_the_encoder_is_refused(run, old, tmp_path, monkeypatch):
    sql(old, f"UPDATE meta SET value = '\"{hub.SIGLIP2}\"' WHERE name = 'encoder'")
    Library.open(tmp_path / "new", create=True).close()
    monkeypatch.setitem(hub.PINS, hub.SIGLIP2, hub.Pin("f" * 40, {}))
    for folder in (old, tmp_path / "new"):
        refused = run("info", "--library", folder)
        assert refused.status == 2
        assert "revision 75de2d55ec2d, but this Cutline runs revision ffffffffffff" in refused.err
    assert sql(old, "PRAGMA user_version") == [(1,)]


def test_another_revision_of_the_writer_makes_a_refit_due(library, monkeypatch):
    monkeypatch.setitem(hub.PINS, hub.SMOLVLM, hub.Pin("f" * 40, {}))
    assert library.learn().refitted
    assert library.info()["writer_revision"] == "f" * 40
    assert not library.refit_is_due()


@pytest.mark.parametrize("read_only", [False, True])
def test_a_part_of_another_version_is_fitted_again(old, monkeypatch, read_only):
    sql(old, "UPDATE parts SET data = x'00' WHERE name = 'Concepts'")
    raise_version(monkeypatch, Concepts)
    with Library(Store(old, read_only=read_only), "cpu") as library:
        assert "kite" in library.view().part(Concepts).words
        assert library.info()["parts"]["Concepts"] == (1 if read_only else 2)


def test_the_writer_that_the_release_trained_is_kept_until_train_replaces_it(run, old):
    pytest.importorskip("torch", reason="training needs the torch extra")
    weights, advice = "SELECT data FROM parts WHERE name = 'Writer'", "--method auto"
    before = sql(old, weights)
    with Library.open(old) as library:
        library.refit()
        assert library.view().part(SmallModel) is None
    assert f"cutline train --library {old} {advice}" in run("info", "--library", old).out
    assert sql(old, weights) == before

    with Library.open(old) as library:
        library.train()
        captions = Captioner.load(library).caption_many(PICTURES)
        for subject, caption in zip(SUBJECTS, captions, strict=True):
            assert " ".join(subject) in caption.text
    assert advice not in run("info", "--library", old).out


def test_a_part_outlives_the_name_of_its_class(old):
    class Ranker(Calibration):
        pass

    with Library.open(old) as library:
        assert library.view().part(Ranker).coefficients != Calibration().coefficients
