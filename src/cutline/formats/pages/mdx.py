"""MDX as HTML: Markdown without indented code, and with JSX, expressions and imports."""

import re
from collections.abc import Iterator
from functools import cache
from html import escape, unescape
from itertools import islice

import tree_sitter_javascript
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from tree_sitter import Language, Node, Parser

from cutline.formats.pages import markdown
from cutline.formats.pages.templates import COMPUTED

_JAVASCRIPT = Language(tree_sitter_javascript.language())
_TRIES = 16  # possible ends of one piece of JavaScript that are parsed
_NAME = r"[^\s<>{}=/\"'!]+"
_TAG_START = re.compile(rf"<(/?)({_NAME}|(?=>))")
_ATTRIBUTE = re.compile(rf"""\s*(?:({_NAME})(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(?=\{{)))?|(?=\{{))""")
_TAG_END = re.compile(r"\s*(/?)\s*>")
_SPACES = re.compile(r"[ \t]*")
_MODULE = re.compile(r"(?:import|export)\s")
_BLANK_LINE = re.compile(r"\n[ \t]*\n|\Z")

Imports = dict[str, str]  # the file that each default import names


def to_html(text: str) -> str:
    return _parser().render(text, {"imports": {}})


@cache
def _parser() -> MarkdownIt:
    parser = markdown.new_parser().disable(["code", "html_block", "lheading"])
    parser.block.ruler.at("paragraph", _paragraph)
    parser.block.ruler.before("table", "module", _module)
    parser.block.ruler.before("table", "flow", _flow, markdown.INTERRUPTS)
    parser.inline.ruler.before("html_inline", "jsx", _inline)
    return parser


def _module(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """`import` and `export` run to the first blank line at which they are whole."""
    start = state.bMarks[line]
    if state.level or not _MODULE.match(state.src, start):
        return False
    for blank in islice(_BLANK_LINE.finditer(state.src, start), 4 * _TRIES):
        source = state.src[start : blank.start()]
        if program := _parse(source):
            state.env["imports"].update(_imports(program))
            state.line = line + source.rstrip("\n").count("\n") + 1
            return True
    return False


def _flow(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Lines of nothing but tags, expressions and comments, which may hold blank lines."""
    source, start = state.src, state.bMarks[line] + state.tShift[line]
    if not source.startswith(("<", "{"), start):
        return False
    if line and source[state.bMarks[line] - 1] != "\n":  # in a quotation, whose > ends no tag
        source, start = state.getLines(line, end, state.blkIndent, False).lstrip(), 0
    at = start
    while found := _construct(source, at, {}):
        at = _SPACES.match(source, found[0]).end()  # type: ignore[union-attr]
    if at == start or source[at : at + 1] not in ("", "\n"):
        return False
    if not silent:
        state.push("inline", "", 0).content = source[start:at]
        state.line = line + source.count("\n", start, at) + 1
    return True


def _paragraph(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Unlike CommonMark's, it is ended by a fence or a tag however far that is indented."""
    enders, after = state.md.block.ruler.getRules("paragraph"), line + 1
    outer, state.parentType = state.parentType, "paragraph"
    while after < end and not state.isEmpty(after):
        if state.sCount[after] >= 0 and any(ends(state, after, end, True) for ends in enders):
            break
        after += 1
    state.push("paragraph_open", "p", 1)
    state.push("inline", "", 0).content = state.getLines(line, after, state.blkIndent, False)
    state.push("paragraph_close", "p", -1)
    state.line, state.parentType = after, outer
    return True


def _inline(state: StateInline, silent: bool) -> bool:
    found = _construct(state.src, state.pos, state.env["imports"])
    if not found or found[0] > state.posMax:
        return False
    if not silent:
        state.push("html_inline", "", 0).content = found[1]
    state.pos = found[0]
    return True


def _construct(source: str, at: int, imports: Imports) -> tuple[int, str] | None:
    """Where the tag, expression or comment that starts here ends, and the HTML it stands for."""
    if source.startswith("{", at):
        end, _ = _expression(source, at)
        return (end, "") if end else None
    if source.startswith("<!--", at):  # no longer MDX, but Docusaurus allows it
        end = source.find("-->", at)
        return (end + 3, "") if end > 0 else None
    return _tag(source, at, imports)


def _tag(source: str, at: int, imports: Imports) -> tuple[int, str] | None:
    if not (start := _TAG_START.match(source, at)):
        return None
    at, attributes = start.end(), []
    while not (end := _TAG_END.match(source, at)):
        if not (attribute := _ATTRIBUTE.match(source, at)):
            return None
        at, name, value = attribute.end(), attribute[1], attribute[2] or attribute[3] or ""
        value = unescape(value)
        if not name or attribute[0].rstrip().endswith("="):
            at, node = _expression(source, at)
            if not at:
                return None
            value = _value(node, imports)
        attributes.append(f' {name or COMPUTED}="{escape(value)}"')  # {...props} has no name
    closing, name = start.groups()
    if name not in ("img", "pre", "code"):
        return end.end(), ""
    return end.end(), f"<{closing}{name}{''.join(attributes)}{end[1]}>"


def _expression(source: str, at: int) -> tuple[int, Node | None]:
    """As in MDX's compiler, it ends at the first brace before which it parses.

    What never parses, such as a heading's `{#anchor}`, ends where its braces balance; else at 0.
    """
    depth = balanced = 0
    for count, brace in enumerate(re.compile("[{}]").finditer(source, at)):
        depth += 1 if brace[0] == "{" else -1
        if brace[0] == "}" and (count < _TRIES or (depth == 0 and not balanced)):
            program = _parse(f"<a>{source[at : brace.end()]}</a>")
            parts = program.children[0].children[0].children if program else []
            if len(parts) == 3:  # the two tags, and one expression between them
                inner = [node for node in parts[1].named_children if node.type != "comment"]
                return brace.end(), inner[0] if inner else None
        balanced = balanced or (brace.end() if depth == 0 else 0)
        if balanced and count >= _TRIES:
            break
    return balanced, None


def _parse(source: str) -> Node | None:
    root = Parser(_JAVASCRIPT).parse(source.encode(errors="replace")).root_node
    return None if root.has_error else root


def _imports(program: Node) -> Iterator[tuple[str, str]]:
    for statement in program.named_children:
        if statement.type == "import_statement" and len(statement.named_children) > 1:
            clause, file = statement.named_children[:2]
            if clause.type == "import_clause" and clause.children[0].type == "identifier":
                yield _text(clause.children[0]), _text(file)[1:-1]


def _value(node: Node | None, imports: Imports) -> str:
    """A string, or the file behind `logo`, `logo.src`, `require("a.png").default` and the like."""
    if node is None:
        return COMPUTED
    match node.type, node.named_children:
        case ("string" | "template_string", parts):
            is_plain = all(part.type == "string_fragment" for part in parts)
            return _text(node)[1:-1] if is_plain else COMPUTED
        case ("true", _):
            return "true"
        case ("identifier", _):
            return imports.get(_text(node), COMPUTED)
        case ("member_expression", [owner, field]) if _text(field) in ("default", "src"):
            return _value(owner, imports)
        case ("call_expression", [function, arguments]) if arguments.named_child_count == 1:
            path = _value(arguments.named_children[0], imports)
            calls = {"require": path, "useBaseUrl": path if ":" in path else "/" + path.lstrip("/")}
            return calls.get(_text(function), COMPUTED)
    return COMPUTED


def _text(node: Node) -> str:
    return (node.text or b"").decode()
