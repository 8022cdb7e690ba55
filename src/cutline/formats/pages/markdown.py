"""Markdown as HTML: CommonMark, and the extensions that change what is code and what is not."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from cutline.formats.pages import html

INTERRUPTS: Any = {"alt": ["paragraph", "reference", "blockquote", "list"]}

# An admonition, a content tab, a footnote or a definition.
_OPENER = re.compile(r"""!!!\ ?\w | \?\?\?\+?\ ?\w | ===[!+]*\ +" | \[\^[^\]\s]+\]: | :\ """, re.X)
_HOLDS_MARKDOWN = re.compile(r"""<\w[^<>]*\smarkdown(?:=["']?(?:1|block|span)\b|[\s>])""")
_ATTRIBUTE_LIST = re.compile(r"\{:?([^{}]+)\}")


def to_html(text: str) -> str:
    return _parser().render(text)


def new_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
    # The HTML is never shown, so addresses stay as they were written.
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    parser.block.ruler.before("reference", "indented", _indented, INTERRUPTS)
    return parser


@cache
def _parser() -> MarkdownIt:
    parser = new_parser()
    parser.core.ruler.after("block", "markdown_in_html", _markdown_in_html)
    parser.add_render_rule("image", _image)
    return parser


def _indented(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A line whose body is indented beneath it. To CommonMark alone, that body would be code."""
    start = state.bMarks[line] + state.tShift[line]
    if state.is_code_block(line) or not _OPENER.match(state.src, start, state.eMarks[line]):
        return False
    if not silent:
        state.line = line + 1
        if state.src[start] in "[:":  # the body starts on this line
            paragraph(state, line, end, False)
        outer, state.blkIndent = state.blkIndent, state.sCount[line] + 4
        state.level += 1
        state.md.block.tokenize(state, state.line, end)
        state.level -= 1
        state.blkIndent = outer
    return True


def _markdown_in_html(state: StateCore) -> None:
    """As in `<figure markdown>`, whose content needs no blank line before it."""
    for token in state.tokens:
        if token.type == "html_block" and _HOLDS_MARKDOWN.match(token.content.lstrip()):
            token.type, token.children = "inline", []


def _image(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """Left out if the attributes after it name it, as in `![](a.png){ role="presentation" }`."""
    listed = _ATTRIBUTE_LIST.match(tokens[at + 1].content if at + 1 < len(tokens) else "")
    if listed and any(map(html.is_named, html.Document(f"<img {listed[1]}>").images)):
        return ""
    return renderer.image(tokens, at, options, env)
