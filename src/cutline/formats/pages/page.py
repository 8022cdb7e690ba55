"""One page: the places where alt text is missing, and the same bytes with those filled.

Parsers tell what is an image, but not where it stood. So each spot that could take alt text gets a
mark in a copy of the page, the copy is parsed, and the marks that come out on images are the gaps.
"""

import codecs
import difflib
import hashlib
import os
import re
from bisect import bisect
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from cutline.errors import FormatError
from cutline.formats.files import one_line, read_bytes, rewriting, to_text
from cutline.formats.pages import html, markdown, mdx, templates

Syntax = Literal["markdown", "python-markdown", "mdx", "html"]
SYNTAXES: dict[str, Syntax] = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".mdx": "mdx",
    ".html": "html",
    ".htm": "html",
}
MAX_PAGE_BYTES = 16 * 1024**2

_SPOT = re.compile(r"!\[(?P<label>[ \t]*)\]|<(?ai:img)(?P<tag>)(?=[ \t\r\n\f/>])")
_CHARSET = re.compile(rb"""<meta\s[^>]*charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
# Character references mean the same in every dialect and template language; backslashes do not.
_SPECIAL = re.compile(r"""[&<>\[\]{}\\`*_~^$|]|:(?=\S)""")
_NAMED = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Some versions of markdown-it drop whatever is escaped in a label, so there these stay as they are.
_SPECIAL_IN_LABEL = re.compile(
    rf"""(?!&(?!#?\w+;)|(?<=[^\W_])_[^\W_]|(?<= )[<>*] |\$\d|:)(?:{_SPECIAL.pattern})"""
)
_BYTES = "latin-1"  # holds the bytes of any legacy encoding, one to a character


@dataclass(frozen=True)
class Gap:
    line: int
    address: str  # of the picture, as a URL
    is_tag: bool  # `<img>`, as against `![]()`
    start: int  # the text goes in place of these characters of the page
    end: int


@dataclass(frozen=True)
class Page:
    path: Path
    syntax: Syntax
    data: bytes = field(repr=False)

    @classmethod
    def read(cls, path: Path, syntax: Syntax) -> Self:
        if path.exists() and not path.is_file():  # reading a pipe would wait for ever
            raise FormatError("not a regular file")
        return cls(path, syntax, read_bytes(path, MAX_PAGE_BYTES))

    def gaps(self) -> list[Gap]:
        """In the order of the page."""
        text, codec = self._text()
        mark, spots = f"x{hashlib.sha256(self.data).hexdigest()[:12]}x", {}  # not in the page

        def marked(spot: re.Match[str]) -> str:
            spots[name := f"{mark}{spot.start()}"] = spot
            return f"{spot[0]} {name} " if spot.lastgroup == "tag" else f"![{name}]"

        copy = _SPOT.sub(marked, text)
        if not spots:
            return []
        try:
            document = html.Document(self._as_html(copy, codec))
        except RecursionError:
            raise FormatError("is nested too deeply to be read") from None
        line_ends = [end.start() for end in re.finditer(r"\r\n?|\n", text)]
        gaps = []
        for image in document.images:
            name = next((name for name in image if name in spots), "")
            spot = spots.get(name or image.pop("alt", ""))
            if spot and not html.is_named(image):
                line, span = bisect(line_ends, spot.start()) + 1, spot.span(spot.lastgroup or 0)
                gaps.append(Gap(line, document.address(image), bool(name), *span))
        return sorted(gaps, key=lambda gap: gap.start)

    def filled(self, texts: Mapping[Gap, str]) -> bytes:
        text, codec = self._text()
        # A browser may read an HTML page that has been all ASCII as Windows-1252.
        is_unicode = codec != _BYTES and (
            self.syntax != "html" or not text.isascii() or self._charset() in ("utf-8", "utf8")
        )
        pieces, at = [], 0
        for gap in sorted(texts, key=lambda gap: gap.start):
            special = _SPECIAL if gap.is_tag or self.syntax == "mdx" else _SPECIAL_IN_LABEL
            alt = special.sub(lambda m: _NAMED.get(m[0], f"&#{ord(m[0])};"), one_line(texts[gap]))
            if not is_unicode:
                alt = alt.encode("ascii", "xmlcharrefreplace").decode()
            if gap.is_tag:
                alt = ' alt="' + alt.replace('"', "&quot;") + '"'
            pieces += [text[at : gap.start], alt]
            at = gap.end
        return "".join([*pieces, text[at:]]).encode(codec)

    def diff(self, data: bytes) -> bytes:
        """A unified diff, which `patch -p0` applies unless the page is UTF-16."""
        codec = self._text()[1]
        versions = (v.decode(codec).encode() if "16" in codec else v for v in (self.data, data))
        old, new = (re.findall(rb"[^\n]*\n|[^\n]+", version) for version in versions)
        name = os.fsencode(self.path) + b"\t" * (" " in str(self.path))
        lines = difflib.diff_bytes(difflib.unified_diff, old, new, name, name)
        unended = b"\n\\ No newline at end of file\n"
        return b"".join(line if line.endswith(b"\n") else line + unended for line in lines)

    def replace(self, data: bytes) -> None:
        """Unless the file has changed since it was read."""
        with rewriting(self.path) as partial:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())  # now, so that no wait comes between the check and the swap
            if not self.path.is_file() or self.path.read_bytes() != self.data:
                raise FormatError("another program changed it meanwhile; run again")
            if not (os.access(self.path, os.W_OK) and self.path.stat().st_mode & 0o222):
                raise FormatError("is read-only")

    def _text(self) -> tuple[str, str]:
        """The page as a string, and the codec that turns that back into exactly its bytes."""
        wide = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
        codec = wide.get(self.data[:2], "utf-8")
        try:
            text = self.data.decode(codec)
        except UnicodeDecodeError:
            text, codec = self.data.decode(_BYTES), _BYTES
        if "\0" in text:
            raise FormatError(
                "is not text, or is UTF-16 or UTF-32 without a mark; save it as UTF-8"
            )
        return text, codec

    def _charset(self) -> str | None:
        declared = self.syntax == "html" and _CHARSET.search(self.data[:4096])
        return declared[1].decode().lower() if declared else None

    def _as_html(self, text: str, codec: str) -> str:
        if codec == _BYTES:
            try:
                text = to_text(text.encode(codec), self._charset())
            except FormatError:  # markup is ASCII; at worst, a picture will not be found
                text = text.encode(codec).decode(errors="replace")
        text = templates.without_front_matter(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
        if self.syntax == "mdx":
            return mdx.to_html(text)
        text = templates.expand(text)
        if self.syntax == "html":
            return text
        return markdown.to_html(text, self.syntax == "python-markdown")
