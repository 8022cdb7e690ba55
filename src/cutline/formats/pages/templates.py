"""Front matter and template code (Liquid, Jinja, Nunjucks, Go, PHP, ERB), which run first."""

import re

COMPUTED = "{}"  # stands for whatever a template or script will put in its place

_FRONT_MATTER = re.compile(
    r"\A(?:---[ \t]*\n(?:.*\n)*?(?:---|\.\.\.)|\+\+\+[ \t]*\n(?:.*\n)*?\+\+\+)[ \t]*$", re.MULTILINE
)


def _between(opener: str, closer: str, barrier: str = "(?!)") -> str:
    """It gives up at the next opener, so that many unclosed ones take linear time."""
    return f"{opener}(?:(?!{opener}|{barrier}).)*?{closer}"


_UNSEEN = "|".join(
    _between(opener, closer)
    for opener, closer in (
        (r"\{%-?\s*comment\b", r"\bendcomment\s*-?%\}"),
        (r"\{%-?\s*highlight\b", r"\bendhighlight\s*-?%\}"),
        (r"\{\{[<%]\s*highlight\b", r"/\s*highlight\s*[>%]\}\}"),
        (r"\{\{-?\s*/\*", r"\*/\s*-?\}\}"),
        (r"\{\{!--", r"--\}\}"),
        (r"\{#[-\s!<]", r"#\}"),  # not a heading's {#anchor}
        (r"\{/\*", r"\*/\}"),
    )
)
_TAGS = "|".join(
    _between(opener, closer, r"\n[ \t]*\n|`|~~~")
    for opener, closer in ((r"\{\{", r"\}\}"), (r"\{%", r"%\}"), ("<%", "%>"))
)
_PHP = _between(r"<\?(?:php|=)", r"\?>")
_TEMPLATE = re.compile(f"(?P<unseen>{_UNSEEN})|{_TAGS}|{_PHP}", re.DOTALL)
_SITE_ADDRESS = re.compile(r"\{\{-?\s*(?:\.?site\.(?:base)?url|base_?url)\s*-?\}\}", re.IGNORECASE)
_FILTERED_PATH = re.compile(
    r"""\{\{-?\s*["']/?([^"'\n]*)["']\s*\|\s*(?:(?:rel|abs)\w*url|url)\s*-?\}\}""", re.IGNORECASE
)


def without_front_matter(text: str) -> str:
    return _FRONT_MATTER.sub("", text, count=1)


def expand(text: str) -> str:
    """Paths from the site's root become plain ones, comments go, and other code is `COMPUTED`."""
    return _TEMPLATE.sub(_value, text)


def _value(match: re.Match[str]) -> str:
    if path := _FILTERED_PATH.fullmatch(match[0]):
        return "/" + path[1].replace(" ", "%20")
    return "" if match["unseen"] or _SITE_ADDRESS.fullmatch(match[0]) else COMPUTED
