"""The `img` elements of an HTML document that assistive technology cannot name."""

import re
from collections.abc import Mapping
from html.parser import HTMLParser

REMOTE = re.compile(r"//|[a-z][a-z\d+.-]*:", re.IGNORECASE)

_CODE = frozenset({"pre", "code", "textarea", "script", "style", "xmp", "title"})
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source"}
_VOID |= {"track", "wbr"}
# `alt`, a framework's binding of it (`:alt`, `[attr.alt]`), or template code that may supply it.
_ALT = re.compile(r"(?:^|[:.\[])alt\]?$|^v-bind$|[{<]")


def is_named(attributes: Mapping[str, str]) -> bool:
    """Whether the author has described the image, or said that it needs no description."""
    return (
        any(map(_ALT.search, attributes))
        or any(attributes.get(name, "").strip() for name in ("aria-label", "aria-labelledby"))
        or _is_hidden(attributes)
        or attributes.get("role") in ("none", "presentation")
    )


def _is_hidden(attributes: Mapping[str, str]) -> bool:
    return attributes.get("aria-hidden") == "true"


class Document(HTMLParser):
    """Not lxml's parser: before libxml2 2.14 that drops attributes such as `[alt]`."""

    def __init__(self, html: str):
        super().__init__()
        self.images: list[dict[str, str]] = []  # outside code and what is hidden from readers
        self._base = ""
        self._open = [("", False)]  # each element, and whether images in it are passed over
        self.feed(html.replace("<![", "<!x"))  # a comment to browsers, but it can raise here

    def address(self, image: Mapping[str, str]) -> str:
        """Lazy loaders keep a placeholder in `src`, and the picture in `data-src`."""
        first_of_set = (word.rstrip(",") for word in image.get("srcset", "").split())
        address = (image.get("data-src") or image.get("src") or next(first_of_set, "")).strip()
        if not address or address.startswith("/") or REMOTE.match(address):
            return address
        return self._base[: self._base.rfind("/") + 1] + address  # urljoin would drop a leading ..

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in reversed(attrs)}  # the first one counts
        is_passed_over = self._open[-1][1] or tag in _CODE or _is_hidden(attributes)
        if tag not in _VOID:
            self._open.append((tag, is_passed_over))
        elif tag == "img" and not is_passed_over:
            self.images.append(attributes)
        elif tag == "base":
            self._base = self._base or attributes.get("href", "")

    def handle_endtag(self, tag: str) -> None:
        for at in range(len(self._open) - 1, 0, -1):
            if self._open[at][0] == tag:
                del self._open[at:]
                break
