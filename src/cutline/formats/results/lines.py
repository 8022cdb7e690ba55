"""Names and values that stay on their line of output."""

import json
import re
from typing import Any

# Valid in JSON, but some readers end a line at the first three, and the last are not UTF-8.
_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029, *range(0xDC80, 0xDD00))}


def to_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else text.translate(_ESCAPES)


def printable_name(name: str) -> str:
    """A file's name may hold tabs, line breaks and terminal codes."""
    return re.sub(r"[\x00-\x1f\x7f]", "?", name)
