import json
import os
import sys

import pytest
from lxml import html


def test_text_and_json_lines_list_the_best_first(run, photos):
    text = run("search", "red kite", photos, "--limit", 3)
    rows = run("search", "red kite", photos, "--limit", 3, "--format", "jsonl").out.splitlines()
    rows = list(map(json.loads, rows))
    assert (text.status, text.err) == (0, "Searched 12 pictures.\n")
    assert [line.split("\t")[1] for line in text.out.splitlines()] == [r["image"] for r in rows]
    assert rows[0] == {"image": str(photos / "red-kite-0.png"), "score": rows[0]["score"]}
    assert rows[0]["score"] > rows[1]["score"] >= rows[2]["score"]


def test_only_a_pictures_name_is_an_example(run, photos, monkeypatch):
    monkeypatch.chdir(photos)
    assert run("search", "blue-box-0.png", ".").out.startswith("1.000\tblue-box-0.png\n")
    (photos / "kite").write_text("a file of that name")
    assert "kite" in run("search", "kite", ".", "--limit", 1).out
    assert run("search", "a kite " * 100, ".").status == 0
    missing = run("search", "gone.jpg", ".")
    assert missing.status == 2 and "no picture gone.jpg" in missing.err


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_and_queries_stay_text(run, photos, tmp_path):
    odd = photos / os.fsdecode(b'<b>"a"\n#1 \xff.png')
    (photos / "red-kite-0.png").rename(odd)
    query, sheet = "red kite </title><i>", tmp_path / "sheet.html"
    assert run("search", query, photos, "--output", sheet, "--limit", 2).status == 0
    page = html.parse(sheet).getroot()
    assert page.findtext(".//h1") == query and not page.xpath("//b | //i")
    assert page.xpath("//a/@href")[0] == odd.as_uri()
    assert [src[:23] for src in page.xpath("//@src")] == ["data:image/jpeg;base64,"] * 2
    [line] = run("search", query, photos, "--format", "jsonl", "--limit", 1).out.splitlines()
    assert json.loads(line)["image"] == str(odd)


@pytest.mark.parametrize("name", ["found.txt", "found.jsonl", "found.html"])
def test_output_replaces_only_earlier_results(run, photos, tmp_path, name):
    for _ in range(2):
        assert run("search", "kite", photos, "--output", tmp_path / name).status == 0
    (tmp_path / name).write_text("My notes\n")
    assert run("search", "kite", photos, "--output", tmp_path / name).status == 2
    assert (tmp_path / name).read_text() == "My notes\n"


@pytest.mark.parametrize("name", ["red-box-0.png", "red-box-0.txt", "no/such.html", "."])
def test_output_is_never_a_picture_or_its_sidecar(run, photos, name):
    assert run("search", "kite", photos, "--output", photos / name).status == 2


def test_exit_status(run, photos, tmp_path):
    (photos / "broken.jpg").touch()
    partly = run("search", "kite", photos)
    assert partly.status == 1 and "broken.jpg: the file is empty" in partly.err
    assert len(partly.out.splitlines()) == 12
    (tmp_path / "empty").mkdir()
    for name, message in (("empty", "no pictures in"), ("absent", "there is no folder")):
        refused = run("search", "kite", tmp_path / name)
        assert refused.status == 2 and message in refused.err


def test_it_works_and_says_so_where_nothing_can_be_cached(run, photos, monkeypatch):
    monkeypatch.setenv("CUTLINE_PICTURE_CACHE", str(photos / "red-box-0.png"))
    found = run("search", "red kite", photos, "--limit", 1)
    assert found.status == 0 and "red-kite" in found.out and "Nothing is kept" in found.err
