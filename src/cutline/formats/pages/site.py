"""Find a site's pages, and the file that an address on one of them stands for."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import yaml

from cutline.errors import FormatError, ImageError
from cutline.formats.files import MAX_SIDECAR_BYTES, cause, read_bytes
from cutline.formats.folders import Listing, is_clutter
from cutline.formats.pages.page import SYNTAXES, Gap, Syntax
from cutline.formats.records import Report


@dataclass(frozen=True)
class Layout:
    """A generator's conventions. Folders are relative to its configuration file."""

    served: tuple[str, ...] = (".", "static", "public")  # what `/` stands for, in order
    built: tuple[str, ...] = ()
    # Where page.md is served as page/, which images a browser looks for from there.
    from_url: tuple[str, ...] = ()  # "tag", "markdown"
    markdown: Syntax = "markdown"
    prefix: str = ""  # of every address, where the site is not at its host's root


_BOTH = ("tag", "markdown")
_MKDOCS = Layout(("docs",), ("site",), ("tag",), "python-markdown")
_DOCUSAURUS = Layout(("static",), ("build",), markdown="mdx")
_HUGO = Layout(("static", "assets", "content"), ("public",), _BOTH)
_LAYOUTS = {
    "mkdocs.y*ml": _MKDOCS,
    "docusaurus.config.*": _DOCUSAURUS,
    "hugo.[tyj]*": _HUGO,
    "*eleventy.*js": Layout(("public", ".", "src", "content"), ("_site",), _BOTH),
    "_config.y*ml": Layout((".", "source"), ("_site", "vendor")),  # Jekyll, Hexo
    "astro.config.*": Layout(("public", "."), ("dist",)),
    "next.config.*": Layout(("public",), ("out",)),
    "gatsby-config.*": Layout(("static",), ("public",)),
    ".vitepress": Layout(("public", ".")),
    "book.toml": Layout(("src",), ("book",)),
}
_PREFIX = re.compile(
    r"""^[\s{]*["']?(?:base_?(?:url|path)?|site[_-]url|pathPrefix)["']?\s*[:=]\s*["']?"""
    r"(?:https?://[^/\s]+)?((?:/[\w.-]+)+)",
    re.IGNORECASE | re.MULTILINE,
)
_ALIASES = {"@site/": ".", "@/": "src", "~/": "src"}  # of bundlers
_INSTALLED = {"node_modules", "site-packages"}


@dataclass(frozen=True)
class Site:
    root: Path
    layout: Layout
    bounds: Path  # no picture outside it is read, since its caption would be published

    def syntax(self, page: Path) -> Syntax:
        syntax = SYNTAXES[page.suffix.lower()]
        is_content = _absolute(page).parent != self.root  # unlike a README beside the configuration
        return self.layout.markdown if syntax == "markdown" and is_content else syntax

    def picture(self, page: Path, gap: Gap, listing: Listing) -> Path:
        """The file behind a local address."""
        path = unquote(re.split("[?#]", gap.address)[0], errors="surrogateescape")
        path, page = path.replace("\\", "/").replace("\0", "%00"), _absolute(page)
        places = [_absolute(place) for place in self._places(page, path, gap.is_tag)]
        inside = [place for place in places if place.is_relative_to(self.bounds)]
        if found := _files(inside, listing):
            return found[0]
        if not inside:
            raise ImageError(f"it lies outside {self.bounds}; name the site's folder with --root")
        if path.startswith("/"):  # perhaps the site's root was not recognised
            folders = (f for f in page.parents[:-1] if f.is_relative_to(self.bounds))
            guesses = (_below(f / served, path) for f in folders for served in Layout().served)
            if len(found := _files(guesses, listing)) == 1:
                return found[0]
            raise ImageError(f"not found at {inside[0]}; say what / stands for with --root")
        raise ImageError(f"not found at {inside[0]}")

    def _places(self, page: Path, path: str, is_tag: bool) -> Iterator[Path]:
        layout = self.layout
        if path.startswith("/"):
            for rest in (path.removeprefix(layout.prefix + "/"), path):
                yield from (_below(self.root / served, rest) for served in layout.served)
            return
        for alias, folder in _ALIASES.items():
            if path.startswith(alias):
                yield _below(self.root / folder, path.removeprefix(alias))
        has_folder = page.stem.lower() not in ("index", "_index", "readme")
        kind = "tag" if is_tag else "markdown"
        if has_folder and self.syntax(page) != "html" and kind in layout.from_url:
            yield page.with_suffix("") / path
        yield page.parent / path


def find_pages(
    paths: Iterable[str | os.PathLike[str]], root: Path | None, report: Report
) -> Iterator[tuple[Path, Site]]:
    """Each page once. Hidden folders, installed packages and a generator's output are left out."""
    configured, seen, root = cache(_configured), set(), root and _absolute(root)

    def site_of(folder: Path, named: Path | None) -> Site:
        parents = [folder, *folder.parents]
        repository = next((f for f in parents if os.path.lexists(f / ".git")), None)
        within = [f for f in parents if not repository or f.is_relative_to(repository)]
        known = next(filter(None, map(configured, within)), None)
        top, layout = known or (root or named or repository or folder, Layout())
        if root:
            layout = replace(layout, served=(str(root), *layout.served))
        # A lone page with nothing around it does not tell where its site ends.
        limits = [f for f in (repository, root, named, known and top) if f] or [parents[-1]]
        return Site(top, layout, Path(os.path.commonpath([folder, *limits])))

    def walk(top: Path) -> Iterator[Path]:
        for folder, subfolders, names in os.walk(top, onerror=report.unreadable):
            here = configured(place := _absolute(Path(folder)))
            built = set(here[1].built if here and here[0] == place else ()) & set(subfolders)
            report.passed_over["folder of a generator's output"] += len(built)
            skipped = _INSTALLED | built
            subfolders[:] = sorted(f for f in subfolders if not (is_clutter(f) or f in skipped))
            pages = (Path(folder, name) for name in sorted(names) if not is_clutter(name))
            yield from (page for page in pages if page.suffix.lower() in SYNTAXES)

    for given in map(Path, paths):
        named = _absolute(given) if given.is_dir() else None
        for page in walk(given) if named else [given]:
            if page.suffix.lower() not in SYNTAXES:
                fault = "not a Markdown, MDX or HTML page" if page.exists() else "not found"
                report.failures.append((str(page), fault))
                continue
            site, real = site_of(_absolute(page).parent, named), Path(os.path.realpath(page))
            if named and not real.is_relative_to(site.bounds.resolve()):
                report.passed_over["link to a page outside the site"] += 1
            elif real not in seen:
                seen.add(real)
                yield page, site


def _configured(folder: Path) -> tuple[Path, Layout] | None:
    """The root and layout of the site whose configuration file is in this folder."""
    for pattern, layout in _LAYOUTS.items():
        if file := min(folder.glob(pattern), default=None):
            return folder, _as_configured(layout, file)
    if (folder / "config.toml").is_file() and (folder / "content").is_dir():  # Zola, older Hugo
        return folder, _as_configured(_HUGO, folder / "config.toml")
    if folder.name == "docs" and any(folder.parent.glob("website/docusaurus.config.*")):
        return _configured(folder.parent / "website")  # its older layout, still common
    return None


def _as_configured(layout: Layout, file: Path) -> Layout:
    if not file.is_file():
        return layout
    try:
        text = read_bytes(file, MAX_SIDECAR_BYTES).decode("utf-8-sig", "replace")
        # BaseLoader builds only strings, lists and mappings, whatever the tags say.
        settings = yaml.load(text, yaml.BaseLoader) if layout is _MKDOCS else None
    except (OSError, FormatError, yaml.YAMLError) as error:
        raise FormatError(f"{file}: {cause(error)}") from None
    if isinstance(settings, dict):
        is_flat = str(settings.get("use_directory_urls")).lower() in ("false", "no", "off")
        layout = replace(
            layout,
            served=(str(settings.get("docs_dir", "docs")),),
            built=(str(Path(str(settings.get("site_dir", "site")))),),
            from_url=() if is_flat else layout.from_url,
        )
    prefix = _PREFIX.search(text)
    return replace(layout, prefix=prefix[1] if prefix else "")


def _files(places: Iterable[Path], listing: Listing) -> list[Path]:
    """Those that exist, with accents stored either way."""
    spellings = ((place, listing.file(place.parent, place.name)) for place in places)
    found = (next(filter(os.path.isfile, filter(None, pair)), None) for pair in spellings)
    return list(dict.fromkeys(filter(None, found)))


def _below(folder: Path, path: str) -> Path:
    """As in a URL, `..` cannot climb above the root."""
    return folder / posixpath.normpath("/" + path.lstrip("/")).lstrip("/")


def _absolute(path: Path) -> Path:
    """`..` is resolved by name, as a browser does, and links are kept."""
    return Path(os.path.abspath(path))  # noqa: PTH100
