"""Filling a page adds alt text, which reads back as it was given, and changes nothing else."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cutline.errors import FormatError
from cutline.formats.files import one_line
from cutline.formats.pages.html import Document
from cutline.formats.pages.page import Page

PIECES = [
    *["![](a.png)", "![][r]", "\n\n[r]: b.png\n", "![kept](c.png)", '<img src="d.png" />'] * 2,
    *["<img alt='' src='e.png' />", "\n", "\n\n", "\r\n", "\r", "\t", "    ", "> ", "- ", "# "],
    *["`", "```", "<!--", "-->", "<div>", "</div>", "[", "]", "(", ")", "*", "\\", "!", '"', "|"],
    *["\n|-|-|\n", "é", "word", " ", "{", "}", "<", "&"],
]
pages = st.lists(st.sampled_from(PIECES), min_size=4, max_size=25).map("".join)
syntaxes = st.sampled_from(["markdown", "mdx", "html"])
captions = st.text(st.sampled_from("a \n\"'&<>[]{}()\\`*_~^$|:!#%;é猫😀") | st.characters()).filter(
    one_line
)
encodings = st.sampled_from(
    [("", "utf-8"), ("", "cp1252"), *(("\ufeff", c) for c in ("utf-8", "utf-16-le", "utf-16-be"))]
)


def filled(data, syntax, caption):
    page = Page(Path("page"), syntax, data)
    return page.filled(dict.fromkeys(page.gaps(), caption))


@given(pages, syntaxes, encodings)
def test_taking_the_alt_text_out_again_gives_the_same_bytes(text, syntax, encoding):
    mark, codec = encoding
    data = (mark + text).encode(codec)
    after = filled(data, syntax, "Zebra")
    assert (
        after.replace(' alt="Zebra"'.encode(codec), b"").replace("Zebra".encode(codec), b"") == data
    )


@given(pages, syntaxes, captions)
def test_a_second_run_finds_nothing(text, syntax, caption):
    assert Page(Path("page"), syntax, filled(text.encode(), syntax, caption)).gaps() == []


@given(pages, captions)
def test_commonmark_renders_the_same_page_but_for_alt_text(text, caption):
    def rendered(data):
        return re.sub(r' alt="[^"]*"', "", MarkdownIt().enable("table").render(data.decode()))

    assert rendered(filled(text.encode(), "markdown", caption)) == rendered(text.encode())


@given(captions, st.sampled_from(["![](a.png)", "<img src=a.png>"]))
def test_any_caption_reads_back_whole_even_in_a_table(caption, image):
    after = filled(f"| `a | *b |\n|-|-|\n| [{image}](b) | `c* |".encode(), "markdown", caption)
    [element] = Document(MarkdownIt().enable("table").render(after.decode())).images
    assert element["alt"] == one_line(caption)
    assert not re.search(rb"[{}]|\$\D", after)  # nothing for a template, MDX or TeX to run


@pytest.mark.parametrize(
    ("syntax", "before", "codec", "after"),
    [
        ("markdown", "![ ](a)", "utf-8", '![Café "A"](a)'),
        ("markdown", "déjà ![](a)", "cp1252", 'déjà ![Caf&#233; "A"](a)'),
        ("html", "<img>", "utf-8", '<img alt="Caf&#233; &quot;A&quot;">'),
        ("html", "é<img>", "utf-8", 'é<img alt="Café &quot;A&quot;">'),
        (
            "html",
            "<meta charset=UTF-8><img>",
            "utf-8",
            '<meta charset=UTF-8><img alt="Café &quot;A&quot;">',
        ),
    ],
)
def test_the_caption_suits_the_pages_encoding(syntax, before, codec, after):
    assert filled(before.encode(codec), syntax, 'Café "A"') == after.encode(codec)


def test_a_label_is_escaped_no_more_than_it_must_be():
    caption = 'R&D > "my_file" at 10:30, 2 * $5'
    assert filled(b"![](a)", "markdown", caption) == f"![{caption}](a)".encode()


def test_a_declared_legacy_encoding_gives_the_pictures_name():
    data = "<meta charset=shift_jis><img src=表.png>".encode("shift_jis")
    assert [gap.address for gap in Page(Path("page"), "html", data).gaps()] == ["表.png"]


def test_a_stray_byte_is_kept():
    assert filled(b"\xc3\xa9 \x81 ![](a)", "markdown", "A") == b"\xc3\xa9 \x81 ![A](a)"


def test_what_is_not_text_is_refused():
    with pytest.raises(FormatError, match="save it as UTF-8"):
        filled("![](a)".encode("utf-16-le"), "markdown", "A")


@given(st.binary(max_size=12) | st.none())
def test_an_edit_made_meanwhile_is_never_overwritten(tmp_path_factory, edit):
    path = tmp_path_factory.mktemp("site") / "page.md"
    path.write_bytes(b"![](abc.png)\n")
    page, status = Page.read(path, "markdown"), path.stat()
    if edit is None:
        path.unlink()
    else:  # with the same size and date
        path.write_bytes(edit := edit.ljust(status.st_size))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(FormatError, match="meanwhile"):
        page.replace(b"![A](abc.png)\n")
    assert [file.read_bytes() for file in path.parent.iterdir()] == ([edit] if edit else [])


def test_a_full_disk_leaves_the_page_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "page.md").write_bytes(b"![](a)")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        Page.read(path, "markdown").replace(b"![A](a)")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"![](a)"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(
    "data", [b"a\r\n\r\n![](a)\r\n", b"\xef\xbb\xbf![](a)", b"\xe9\x0c\r![](a)\n"]
)
def test_the_diff_applies(tmp_path, data):
    (tmp_path / "a page.md").write_bytes(data)
    after = filled(data, "markdown", "A")
    diff = Page(Path("a page.md"), "markdown", data).diff(after)
    subprocess.run(["git", "apply", "-p0"], input=diff, cwd=tmp_path, check=True)
    assert (tmp_path / "a page.md").read_bytes() == after != data
