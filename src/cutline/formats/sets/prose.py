"""Tell captions from the other text that is kept in the same places."""

import re
from collections.abc import Sequence
from pathlib import Path

from cutline.errors import FormatError
from cutline.formats.sets.tables import is_image_name, unnumbered

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.I)
_CELL_ERROR = re.compile(r"#[¡¿]?[A-ZА-Я/0_]+[!?]|#(N/[ADB]|NV|Н/Д)|Err:\d{3}")  # Excel translates
_MARKUP = re.compile(
    r"""\#{1,6}\ .* | ```.* | [-=~*_|:\ ]{3,} | !\[.*\]\(.*\)  # Markdown, reStructuredText
    | <[!?/].*> | <.*(</\w+|/)> | \{\s*("\w.*)? | \\[a-z]+[\[{].*  # HTML, XML, JSON, TeX, RTF""",
    re.VERBOSE,
)


def is_cell_error(text: str) -> bool:
    return bool(_CELL_ERROR.fullmatch(text))


def not_a_caption(text: str) -> str | None:
    """What `text` is instead, if it is plainly something else."""
    if is_cell_error(text):
        return "a spreadsheet's error value"
    tokens = re.findall(r"[^\s,;]+", text[:200])
    if len(tokens) == 1 and is_image_name(unnumbered(text)):
        return "a picture's name for a caption"
    words = sum(not _NUMBER.fullmatch(token) for token in tokens)
    if words <= 1 and len(tokens) - words >= 4:  # a box or an outline, and perhaps its class
        return "box labels or other numbers"
    return None


def check_plain(path: Path, first_lines: Sequence[str]) -> None:
    """Any file can be read as one caption a line, so refuse those that are something else."""
    from pygments.lexers import find_lexer_class_for_filename

    lexer = None if path.suffix.lower() == ".txt" else find_lexer_class_for_filename(path.name)
    marked = sum(bool(_MARKUP.fullmatch(line.strip())) for line in first_lines)
    if lexer or 10 * marked > len(first_lines):
        raise FormatError(
            f"is {lexer.name if lexer else 'markup'}, not captions; "
            "give a table, or a plain .txt file with one caption a line"
        )
