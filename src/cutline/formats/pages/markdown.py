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
_CONTAINER = re.compile(r"\s*<(div|p|center|section|figure|details|table|ul|ol)[\s>]")
_ATTRIBUTE_LIST = re.compile(r"\{:?([^{}]+)\}")


def to_html(text: str, is_python_markdown: bool) -> str:
    return _parser(is_python_markdown).render(text)


def new_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
    # The HTML is never shown, so addresses stay as they were written.
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    parser.block.ruler.before("reference", "indented", _indented, INTERRUPTS)
    return parser


@cache
def _parser(is_python_markdown: bool) -> MarkdownIt:
    parser = new_parser()
    parser.core.ruler.after("block", "markdown_in_html", _markdown_in_html)
    if is_python_markdown:
        parser.core.ruler.after("markdown_in_html", "whole_elements", _whole_elements)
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


def _whole_elements(state: StateCore) -> None:
    """In Python-Markdown, HTML runs past blank lines to its end tag, and holds no indented code."""
    name, depth = "", 0
    for token in state.tokens:
        if depth > 0 and token.type == "code_block":
            token.type = "html_block"
        if token.type != "html_block":
            continue
        if depth <= 0:
            opened = _CONTAINER.match(token.content)
            name, depth = opened[1] if opened else "", 0
        if name:
            slashes = re.findall(rf"<(/?){name}[\s>]", token.content)
            depth += slashes.count("") - slashes.count("/")


def _image(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """Left out if the attributes after it name it, as in `![](a.png){ role="presentation" }`."""
    listed = _ATTRIBUTE_LIST.match(tokens[at + 1].content if at + 1 < len(tokens) else "")
    if listed and any(map(html.is_named, html.Document(f"<img {listed[1]}>").images)):
        return ""
    return renderer.image(tokens, at, options, env)
