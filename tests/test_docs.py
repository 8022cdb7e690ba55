"""The manual against the code: its examples run, its links lead somewhere, its defaults are right.

In the README and the guide, every `sh` and `python` block of a page runs, in order, in one folder.
"""

import csv
import dataclasses
import json
import re
import shlex
import shutil
from fractions import Fraction
from pathlib import Path
from unittest import mock

import pytest
import toy
from markdown_it import MarkdownIt

from cutline import Settings
from cutline.methods import METHODS
from cutline.methods.criteria import CRITERIA
from cutline.store.corpus import FitOptions

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
RUNNABLE = [ROOT / "README.md", *sorted(DOCS.glob("guide/*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def inline(page, kind):
    return [child for t in tokens(page) for child in t.children or () if child.type == kind]


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """The working directory, with the files that the examples name. Few, as the models are real."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    for folder in (".", "photos", "new", "raw", "jpeg", "set", "site", "scans"):
        Path(folder).mkdir(exist_ok=True)
        shutil.copy(DOCS / "examples" / "cat.jpg", Path(folder, "photo.jpg"))
    Path("site/index.md").write_text("![](photo.jpg)\n")
    Path("export.csv").write_text("file,Legende\nphoto.jpg,A tabby cat on a chair.\n")

    toy.write_folder(Path("captioned"))
    shutil.copy(DOCS / "examples" / "coffee.jpg", "captioned/IMG_0015.jpg")
    Path("captioned/IMG_0015.txt").write_text("An espresso in Elmsford, 1998.")

    Path("val").mkdir()
    references = {"images": [], "annotations": []}
    for id, subject in enumerate([("red", "ball"), ("blue", "kite"), ("green", "box")], 1):
        toy.picture(*subject, seed=9).save(f"val/{id}.png")
        references["images"].append({"id": id, "file_name": f"{id}.png"})
        caption = toy.plain_caption(*subject, id)
        references["annotations"].append({"id": id, "image_id": id, "caption": caption})
    Path("references.json").write_text(json.dumps(references))


def approve(table):
    """What the reader does in a spreadsheet, before `cutline apply`."""
    with Path(table).open(newline="", encoding="utf-8-sig") as file:
        rows = [row | {"approved": "x"} for row in csv.DictReader(file)]
    with Path(table).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def run_line(line, run):
    program, *arguments = shlex.split(line, comments=True)
    if line == "pip install ." or ("embed" in arguments and not shutil.which("exiftool")):
        return  # .ci/base runs the first
    assert program == "cutline", line
    if arguments[0] == "apply":
        approve(arguments[1])
    if arguments[0] == "serve":  # all but the loop that never ends, which tests/server runs
        with (
            mock.patch("cutline.server.app.server_for") as server_for,
            mock.patch("gc.freeze"),
            mock.patch("sys.setswitchinterval"),
        ):
            result = run(*arguments, "--port", 0)
        assert server_for.called, result.err
    else:
        result = run(*arguments)
    assert result.status == 0, f"{line}\n{result.err}"


@pytest.mark.parametrize("page", RUNNABLE, ids=name_of)
def test_the_examples_run(page, real_models, readers_files, run):
    blocks = [token for token in tokens(page) if token.type in ("fence", "code_block")]
    assert {block.info for block in blocks} <= {"sh", "python", "text", "diff", "toml", "yaml"}
    assert any(block.info == "sh" for block in blocks)
    with mock.patch.dict(METHODS), mock.patch.dict(CRITERIA):  # the examples register their own
        for block in blocks:
            if block.info == "python":
                code = "\n" * (block.map[0] + 1) + block.content
                exec(compile(code, page, "exec"), {"__name__": __name__})
            elif block.info == "sh":
                for line in block.content.splitlines():
                    run_line(line, run)


def anchors(page):
    found = tokens(page)
    headings = (found[at + 1].content for at, t in enumerate(found) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = [t.attrs["href"] for t in inline(page, "link_open")]
    links += [t.attrs["src"] for t in inline(page, "image")]
    for link in (link for link in links if "://" not in link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    linked = {t.attrs["href"].partition("#")[0] for t in inline(PAGES[0], "link_open")}
    assert set(map(name_of, PAGES[1:])) <= linked


def test_the_source_files_that_the_manual_names_exist():
    spans = " ".join(t.content for page in PAGES for t in inline(page, "code_inline"))
    named = set(re.findall(r"[\w/]+\.py\b|\w+/[\w/]+\.safetensors", spans))
    homes = ROOT, ROOT / "src" / "cutline", ROOT / "benchmarks"
    assert named and not {n for n in named if not any((home / n).exists() for home in homes)}


def test_the_pages_that_the_source_names_exist():
    files = [f for folder in ("src", "training") for f in (ROOT / folder).rglob("*.py")]
    named = {n for f in files for n in re.findall(r"docs/[\w/-]+\.md", f.read_text("utf-8"))}
    assert named and named <= set(map(name_of, PAGES))


def test_the_reference_gives_every_method_and_setting_with_its_default():
    from cutline.methods.isia.train import Options as IsiaOptions
    from cutline.methods.library.train import Options as WriterOptions

    text = (DOCS / "reference" / "settings.md").read_text("utf-8")
    assert all(f"`{name}`" in text for name in METHODS)
    documented = []
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        heading, _, *rows = ([c.strip() for c in r.split("|")[1:]] for r in table.splitlines())
        for row in rows if "Default" in heading else ():
            names, said = re.findall(r"`(\w+)`", row[0]), row[heading.index("Default")]
            values = said.split(", ") if said else [""] * len(names)
            documented += zip(names, map(value_of, values), strict=True)

    kinds = {Settings, FitOptions, IsiaOptions, WriterOptions}
    kinds |= {method.settings for method in METHODS.values() if method.settings}
    fields = [f for kind in kinds for f in dataclasses.fields(kind) if f.name != "per_method"]
    assert set(documented) == {(field.name, field.default or None) for field in fields}


def value_of(text):
    """None for any kind of nothing: 0, false or an empty cell."""
    if text[:1].isdigit():
        return float(Fraction(text.replace(",", ""))) or None
    return {"true": True, "false": None, "": None}.get(text, text)
