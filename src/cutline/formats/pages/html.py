"""The `img` elements of an HTML document that assistive technology cannot name."""

import re
from collections.abc import Mapping

from lxml import etree

REMOTE = re.compile(r"//|[a-z][a-z\d+.-]*:", re.IGNORECASE)

_CODE = frozenset({"pre", "code", "textarea", "script", "style", "xmp", "title"})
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


class Document:
    """A target for lxml's parser. No tree is built, so depth is no limit."""

    def __init__(self, html: str):
        self.images: list[dict[str, str]] = []  # outside code and what is hidden from readers
        self._base = ""
        self._skipping = [False]
        parser = etree.HTMLParser(target=self, encoding="utf-8", huge_tree=True)  # type: ignore
        etree.fromstring(html.encode(errors="replace") or b" ", parser)

    def address(self, image: Mapping[str, str]) -> str:
        """Lazy loaders keep a placeholder in `src`, and the picture in `data-src`."""
        first_of_set = (word.rstrip(",") for word in image.get("srcset", "").split())
        address = (image.get("data-src") or image.get("src") or next(first_of_set, "")).strip()
        if not address or address.startswith("/") or REMOTE.match(address):
            return address
        return self._base[: self._base.rfind("/") + 1] + address  # urljoin would drop a leading ..

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._skipping.append(self._skipping[-1] or tag in _CODE or _is_hidden(attributes))
        if tag == "img" and not self._skipping[-1]:
            self.images.append(dict(attributes))
        elif tag == "base":
            self._base = self._base or attributes.get("href", "")

    def end(self, tag: str) -> None:
        self._skipping.pop()

    def close(self) -> None:
        pass
