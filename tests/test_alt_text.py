"""The whole job, from Python and by command."""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import toy
import yaml
from processes import environment

from cutline.alt_text import check_alt_text, fill_alt_text
from cutline.captioner import Captioner


class Naming:
    """Captions a picture with its path. Those called `odd` need review."""

    def __init__(self, meanwhile=lambda image: None):
        self.seen, self.meanwhile = [], meanwhile

    def caption_many(self, images):
        for image in images:
            self.seen.append(image)
            self.meanwhile(image)
            name = image.relative_to(Path.cwd()).as_posix() if isinstance(image, Path) else "Drawn"
            yield SimpleNamespace(text=name, needs_review="odd" in name)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Make files in the working folder: text from a mapping, and pictures by name."""
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)

    def write(texts, *pictures):
        for name in [*texts, *pictures]:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            if name in texts:
                Path(name).write_text(texts[name], "utf-8")
            else:
                toy.picture("red", "ball", 99).save(name)

    return write


@pytest.fixture
def naming(monkeypatch):
    monkeypatch.setattr(Captioner, "load", lambda *arguments: Naming())


@pytest.mark.parametrize(
    ("config", "page", "image", "right", "decoy"),
    [
        ("", "b/p.md", "![](../a%20b.png?v=1#dark)", "a b.png", "b/a b.png"),
        ("", "b/p.html", "<img src=/i/a.png>", "i/a.png", "b/i/a.png"),
        ("", "p.md", "![](/../a.png)", "public/a.png", "../a.png"),
        ("", "www/b/p.html", "<img src=/a.png>", "www/a.png", "other/a.png"),
        ("", "p.md", "![](i\\é.png)", "i/e\u0301.png", "e.png"),
        ("mkdocs.yml=a: !ENV b", "docs/b/p.md", "![](../a.png)", "docs/a.png", "docs/b/a.png"),
        ("mkdocs.yml=", "docs/b/p.md", "<img src=../a.png>", "docs/b/a.png", "docs/a.png"),
        ("mkdocs.yml=", "docs/b/index.md", "<img src=../a.png>", "docs/a.png", "docs/b/a.png"),
        (
            "mkdocs.yml=use_directory_urls: false",
            "docs/b/p.md",
            "<img src=../a.png>",
            "docs/a.png",
            "docs/b/a.png",
        ),
        (
            "mkdocs.yml=docs_dir: m\nsite_url: https://example.org/x/",
            "m/p.md",
            "![](/x/a.png)",
            "m/a.png",
            "x/a.png",
        ),
        ("docusaurus.config.ts=", "docs/p.md", "<A>\n\n    ![](/a.png)", "static/a.png", "a.png"),
        (
            "website/docusaurus.config.js=",
            "docs/p.mdx",
            "![](@site/a.png)",
            "website/a.png",
            "a.png",
        ),
        ("hugo.toml=", "content/b/p.md", "![](../a.png)", "content/b/a.png", "content/a.png"),
        ("_config.yml=baseurl: /x", "_posts/p.md", "![](/x/a.png)", "a.png", "_posts/a.png"),
    ],
)
def test_paths_resolve_as_the_site_would(write, config, page, image, right, decoy):
    name, _, settings = config.partition("=")
    texts = {f"s/{page}": image} | ({f"s/{name}": settings} if name else {})
    write(texts, f"s/{right}", f"s/{decoy}")
    assert [i.text for i in fill_alt_text("s", Naming()).images] == [f"s/{right}"]


def test_a_readme_beside_docusaurus_is_plain_markdown(write):
    write(
        dict.fromkeys(["README.md", "docs/p.md"], "    ![](a.png)") | {"docusaurus.config.js": ""}
    )
    assert [image.page.name for image in check_alt_text(".").images] == ["p.md"]


@pytest.mark.parametrize("address", ["%00/a.png", "%FF.png", "a" * 300 + "/a.png", ".", "/", "#a"])
def test_an_impossible_address_fails_alone(write, address):
    write({"p.md": f"![]({address}) ![](a.png)"}, "a.png")
    assert [image.status for image in fill_alt_text(".", Naming()).images] == ["failed", "filled"]


def test_in_mkdocs_what_is_indented_in_an_element_is_not_code(write):
    inside = "<div>\n    <div></div>\n\n    <img src=a.png>\n</div>\n\n    <img src=code.png>\n"
    page = inside + "\n<div markdown>\n\n    <img src=code.png>\n\n</div>"
    write({"s/mkdocs.yml": "a: b", "s/docs/p.md": page, "commonmark.md": page})
    assert [(i.page.name, i.address) for i in check_alt_text(".").images] == [("p.md", "a.png")]


def test_an_ambiguous_root_is_asked_for(write):
    write({"s/a/b/p.md": "![](/i.png)"}, "s/a/i.png", "s/a/b/i.png")
    [image] = fill_alt_text("s", Naming()).images
    assert image.status == "failed" and "--root" in image.text
    assert [i.text for i in fill_alt_text("s", Naming(), root="s/a").images] == ["s/a/i.png"]


def test_nothing_outside_the_site_is_read_or_written(write):
    write({"s/p.md": "![](../a.png)", "other.md": "![](s/a.png)"}, "a.png", "s/a.png")
    Path("s/link.md").symlink_to("../other.md")
    report = fill_alt_text("s", captioner := Naming())
    assert (captioner.seen, report.pages) == ([], 1) and "outside" in report.images[0].text
    Path(".git").mkdir()  # now the site is known to reach further
    assert fill_alt_text("s/p.md", Naming()).images[0].text == "a.png"


def test_output_and_installed_packages_are_left_out(write):
    pages = ["docs/p.md", "docs/site/p.md", "site/p.html", "node_modules/a/p.md", ".venv/p.md"]
    write(dict.fromkeys(pages, "<img src=a.png>") | {"mkdocs.yml": ""})
    assert [i.page.as_posix() for i in check_alt_text([".", "docs"]).images] == pages[:2]


def test_each_picture_is_captioned_once_and_the_rest_are_accounted_for(write):
    names = ["bad.svg", "a.png", "odd.png", "//example.org/a.png", "{{a}}", "gone.png", "ok.svg"]
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><circle r="4"/></svg>'
    page = "\n".join(f"![]({name})" for name in names)
    texts = {"p.md": page, "q.html": "<img src=./a.png>", "bad.svg": "<svg", "ok.svg": drawing}
    write(texts, "a.png", "odd.png")
    report = fill_alt_text(".", captioner := Naming())
    statuses = "failed filled flagged skipped skipped failed filled filled"
    assert " ".join(image.status for image in report.images) == statuses
    assert len(captioner.seen) == 3
    assert Path("p.md").read_text() == page.replace("[](a.", "[a.png](a.").replace(
        "[](ok", "[Drawn](ok"
    )


def test_a_page_edited_during_the_run_keeps_the_edit(write):
    write({"p.md": "![](a.png)", "q.md": "![](a.png)"}, "a.png")
    report = fill_alt_text(".", Naming(lambda image: Path("p.md").write_text("![Mine](a.png)")))
    assert report.failures == [("p.md", "another program changed it meanwhile; run again")]
    assert [image.status for image in report.images] == ["missing", "filled"]
    assert Path("p.md").read_text() == "![Mine](a.png)"


def test_an_interrupted_run_keeps_the_pages_it_finished(write):
    def interrupt(image):
        if image.name == "b.png":
            raise KeyboardInterrupt

    write({"p.md": "![](a.png)", "q.md": "![](b.png)"}, "a.png", "b.png")
    with pytest.raises(KeyboardInterrupt):
        fill_alt_text(".", Naming(interrupt))
    assert [image.page.name for image in check_alt_text(".").images] == ["q.md"]


def test_links_and_modes_survive_and_a_read_only_page_is_left(write):
    write({"p.md": "![](a.png)", "q.md": "![](a.png)"}, "a.png")
    Path("link.md").symlink_to("p.md")
    Path("p.md").chmod(0o640)
    Path("q.md").chmod(0o444)
    assert fill_alt_text(".", Naming()).failures == [("q.md", "is read-only")]
    assert Path("link.md").is_symlink() and Path("p.md").stat().st_mode & 0o777 == 0o640
    assert [Path(name).read_text() for name in ("p.md", "q.md")] == [
        "![a.png](a.png)",
        "![](a.png)",
    ]


def test_the_command_captions_with_a_library(write, run, library):
    write({"p.md": "![](a.png) ![](broken.png)", "broken.png": "no picture"}, "a.png")
    done = run("alt-text", ".", "--library", library.path, "--fast", "--include-flagged")
    assert done.status == 1 and "p.md:1: broken.png: failed: not a picture" in done.err
    assert Path("p.md").read_text().startswith("![A red ball")


def test_flagged_captions_are_listed_and_written_only_on_request(write, run, naming):
    write({"p.md": "![](odd.png)"}, "odd.png")
    done = run("alt-text", ".")
    assert done.status == 0 and "p.md:1: odd.png: needs review: odd.png" in done.err
    assert run("alt-text", ".", "--check")[:2] == (1, "p.md:1: odd.png: no alt text\n")
    assert run("alt-text", ".", "--include-flagged").status == 0
    assert run("alt-text", ".", "--check")[:2] == (0, "")


def test_a_dry_run_prints_a_diff_and_writes_nothing(write, run, naming):
    write({"p.md": "![](a.png)\n"}, "a.png")
    diff = "--- p.md\n+++ p.md\n@@ -1 +1 @@\n-![](a.png)\n+![a.png](a.png)\n"
    assert run("alt-text", ".", "--dry-run")[:2] == (0, diff)
    assert Path("p.md").read_text() == "![](a.png)\n"


def test_wrong_paths_are_named(write, run):
    assert run("alt-text", ".", "--check").status == 2
    write({"p.md": "![](<\x1b[2J>)", "a.rst": ""})
    done = run("alt-text", "p.md", "a.rst", "gone", "gone.md", "--check")
    assert done.status == 1 and "\x1b" not in done.out
    assert re.findall(r"(?m)^(\S+): ", done.err) == ["a.rst", "gone", "gone.md"]
    assert run("alt-text", ".", "--root", "gone").status == 2


def test_no_captioner_is_loaded_when_there_is_nothing_to_caption(write):
    write({"p.md": "![](https://example.org/a.png)"})
    assert fill_alt_text(".", pytest.fail).images[0].status == "skipped"


def test_the_hook_fails_on_a_gap_and_imports_no_model(write):
    [hook] = yaml.safe_load((Path(__file__).parents[1] / ".pre-commit-hooks.yaml").read_text())
    write({"p.MDX": "![](a.png)"})
    command = [sys.executable, "-X", "importtime", "-m", *shlex.split(hook["entry"]), "p.MDX"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment())
    assert re.search(hook["files"], "p.MDX")
    assert (done.returncode, done.stdout) == (1, "p.MDX:1: a.png: no alt text\n")
    assert not re.search("openvino|torch|cutline.captioner", done.stderr)
