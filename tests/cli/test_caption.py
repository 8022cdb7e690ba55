import csv
import io
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest
import toy
import typer
from processes import environment
from typer.testing import CliRunner

from cutline.captioner import Captioner
from cutline.cli.caption import Form
from cutline.cli.sidecars import apply
from cutline.formats import SidecarWriter, WriteOptions, read_captions, read_examples
from cutline.formats.results.forms import FORMS
from cutline.formats.sidecars import xmp

SUBJECTS = {"blue": "kite", "green": "box", "red": "ball"}


@pytest.fixture
def new(tmp_path):
    (folder := tmp_path / "new").mkdir()
    for colour, thing in SUBJECTS.items():
        toy.picture(colour, thing, 99).save(folder / f"{colour}.png")
    return folder


@pytest.fixture
def seen(monkeypatch):
    """The pictures that reach the captioner. The green one, and no other, needs review."""
    names, caption_many = [], Captioner.caption_many

    def watched(self, images):
        for image, result in zip(images, caption_many(self, images), strict=True):
            names.append(image.name)
            flagged = image.stem == "green"
            yield result if isinstance(result, Exception) else replace(result, needs_review=flagged)

    monkeypatch.setattr(Captioner, "caption_many", watched)
    return names


@pytest.fixture
def caption(run, library, new, seen):
    return lambda *more, path=new: run("caption", path, "--library", library.path, *more)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_command_offers_every_form():
    assert get_args(Form) == tuple(FORMS)


def test_a_bad_file_is_named_and_the_rest_keep_their_own_captions(caption, new):
    (new / "c.jpg").write_bytes(b"")
    (new / "clip.mp4").touch()
    status, out, err = caption("--format", "jsonl", "--explain")
    rows = {Path(row["image"]).stem: row for row in map(json.loads, out.splitlines())}
    assert (status, rows.pop("c")) == (
        1,
        {"image": str(new / "c.jpg"), "error": "the file is empty"},
    )
    for colour, thing in SUBJECTS.items():
        assert f"{colour} {thing}" in rows[colour]["caption"]
        assert rows[colour]["evidence"]["neighbours"]
    for message in ("c.jpg: the file is empty", "1: video", "1 needs review", "green.png"):
        assert message in err


def test_existing_captions_are_kept_and_not_encoded(caption, new, seen):
    (new / "red.txt").write_text("Mine")
    assert caption("--write", "txt", "--trigger", "ohwx").status == 0
    assert (new / "blue.txt").read_text().startswith("ohwx, A blue kite")
    assert seen == ["blue.png", "green.png"]
    before = contents(new)
    assert "3: already captioned" in caption("--write", "txt").err
    assert (contents(new), len(seen)) == (before, 2)
    (new / "green.txt").write_text("Edited")
    caption("--write", "txt", "--overwrite", "machine")
    assert seen[2:] == ["blue.png"]
    assert [record.captions for record in read_examples(new)] == [("Edited",), ("Mine",)]


def test_flagged_captions_stay_out_of_xmp_unless_asked_for(caption, new):
    assert "Left 1 caption out of XMP" in caption("--write", "xmp", "--naming", "stem").err
    assert xmp.DESCRIPTION not in xmp.read((new / "green.xmp").read_bytes())
    caption("--write", "xmp", "--include-flagged")
    assert "green box" in xmp.read((new / "green.xmp").read_bytes())[xmp.DESCRIPTION][0]


def test_a_dry_run_changes_nothing(caption, new):
    before = contents(new)
    status, out, err = caption("--write", "txt", "--output", new / "r.csv", "--dry-run")
    assert (status, contents(new)) == (0, before)
    assert f"Would create {new / 'red.txt'}" in err
    assert "red ball" in out


def test_a_clash_is_reported_first_and_neither_picture_gets_the_sidecar(caption, new):
    toy.picture("yellow", "box").save(new / "red.jpg")
    status, _, err = caption("--write", "txt")
    assert status == 1
    assert "red.txt would belong to both" in err.splitlines()[0]
    assert sorted(path.name for path in new.glob("*.txt")) == ["blue.txt", "green.txt"]


def test_refusals_change_nothing(caption, new, library, tmp_path):
    (new / "metadata.csv").write_text("file_name,text\nred.png,Mine\n")
    before = contents(new)
    for arguments in (
        ["--output", new / "red.png"],
        ["--output", new / "red.txt"],
        ["--output", new / "metadata.csv"],
        ["--output", new / "metadata.csv", "--write", "txt", "--overwrite", "all"],
        ["--output", library.path / "r.csv"],
        ["--write", "txt", "--extension", "png"],
        ["--trigger", "ohwx"],
    ):
        status, out, err = caption(*arguments)
        assert (status, out, err[:6]) == (2, "", "Error:")
    assert contents(new) == before
    (tmp_path / "empty").mkdir()
    assert "no pictures" in caption(path=tmp_path / "empty").err


@pytest.mark.parametrize("more", [[], ["--write", "txt"]])
def test_an_interrupted_run_carries_on(caption, new, seen, monkeypatch, more):
    results, caption_many = new.with_name("r.jsonl"), Captioner.caption_many

    def interrupted(self, images):
        yield from caption_many(self, images[:2])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Captioner, "caption_many", interrupted)
        assert caption("--output", results, *more)[:2] == (130, "")
    assert not results.exists()
    assert caption("--output", results, *more).status == 0
    assert seen == ["blue.png", "green.png", "red.png"]
    assert [Path(name).name for name in read_captions(results)] == seen
    assert not list(new.parent.glob(".cutline*"))


def test_a_set_gives_its_own_ids(caption, new):
    source = new.with_suffix(".json")
    source.write_text(json.dumps({"images": [{"id": 17, "file_name": "red.png"}]}))
    [row] = json.loads(caption("--format", "coco", path=source).out)
    assert (row.pop("image_id"), list(row)) == (17, ["caption"])


def test_review_in_a_spreadsheet(caption, run, library, new, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (table := tmp_path / "review" / "drafts.csv").parent.mkdir()
    caption("--write", "xmp", "--output", table, path="new")
    blue, green, red = rows = list(csv.DictReader(io.StringIO(table.read_text("utf-8-sig"))))
    blue["approved"] = "x"
    green |= {"caption": "Grüne Kiste", "keywords": "Kiste, grün"}
    with table.open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows([blue, *map(dict.values, rows)])

    monkeypatch.chdir(library.path)
    app = typer.Typer()
    app.command()(apply)
    assert "Wrote 2 captions" in CliRunner().invoke(app, [str(table), "--write", "xmp"]).output
    reviewed = [(blue["caption"],), ("Grüne Kiste",)]
    assert [record.captions for record in read_examples(new)] == reviewed
    assert xmp.read((new / "green.png.xmp").read_bytes())[xmp.KEYWORDS] == ("Kiste", "grün")
    assert SidecarWriter(WriteOptions("xmp")).existing(new / "red.png").machine == (red["caption"],)
    err = run("learn", table, "--library", library.path).err
    assert "Learnt 2 new" in err
    assert "1: Cutline's own unreviewed draft" in err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_results_reach_a_pipe_while_the_bar_shows_and_a_closed_pipe_is_quiet(library, new):
    command = [sys.executable, toy.__file__, "caption", new, "--library", library.path]
    screen, terminal = os.openpty()
    out = subprocess.check_output(command, stderr=terminal, env=environment(TERM="xterm"))
    assert [line.split(b"\t")[0] for line in out.splitlines()] == sorted(map(bytes, new.iterdir()))
    assert b"Starting" in os.read(screen, 4096)

    reader, writer = os.pipe()
    os.close(reader)
    closed = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=environment())
    assert closed.stderr == b""
    for descriptor in (screen, terminal, writer):
        os.close(descriptor)
