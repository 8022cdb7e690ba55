"""Find the images of a site that have no alt text, and fill it in."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cutline.errors import CutlineError, FormatError, ImageError
from cutline.formats.files import cause, one_line
from cutline.formats.folders import Listing
from cutline.formats.pages import pictures
from cutline.formats.pages.html import REMOTE
from cutline.formats.pages.page import Gap, Page
from cutline.formats.pages.site import Site, find_pages
from cutline.formats.records import Report
from cutline.progress import Progress, quiet

if TYPE_CHECKING:
    from cutline.captioner import Captioner

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Status = Literal["missing", "filled", "flagged", "skipped", "failed"]
Source = Path | bytes
Outcome = tuple[Status, str]


@dataclass(frozen=True)
class AltText:
    """One image that had none."""

    page: Path
    line: int
    address: str
    status: Status = "missing"
    text: str = ""  # the caption; or why the image was skipped, or failed


@dataclass
class AltTextReport(Report):
    """Its `failures` are pages that could not be read or written."""

    pages: int = 0
    images: list[AltText] = field(default_factory=list)
    diff: bytes = field(default=b"", repr=False)  # of a dry run


def check_alt_text(paths: Paths, *, root: str | os.PathLike[str] | None = None) -> AltTextReport:
    """List the images that lack alt text. No model is loaded and no picture is read."""
    report = AltTextReport()
    for page, _, gaps in _pages_with_gaps(paths, root, report):
        report.images += [AltText(page.path, gap.line, gap.address) for gap in gaps]
    return report


def fill_alt_text(
    paths: Paths,
    captioner: "Captioner | Callable[[], Captioner] | None" = None,
    *,
    root: str | os.PathLike[str] | None = None,
    dry_run: bool = False,
    include_flagged: bool = False,
    progress: Progress = quiet,
) -> AltTextReport:
    """Caption each picture once, and save each page as soon as its captions are ready.

    `captioner` may be a function that loads one; it is called only if there is work for it.
    """
    report, listing = AltTextReport(), Listing()
    plans = [
        (page, {gap: _source(page, site, gap, listing) for gap in gaps})
        for page, site, gaps in _pages_with_gaps(paths, root, report)
    ]
    needed = (source for _, plan in plans for source in plan.values())
    sources = list(dict.fromkeys(s for s in needed if not isinstance(s, tuple)))
    captions = _captions(sources, captioner, include_flagged)
    known: dict[Source, Outcome] = {}
    for page, plan in plans:
        images = {}
        for gap, source in plan.items():
            while not isinstance(source, tuple) and source not in known:
                progress("Captioning", len(known), len(sources))
                known.update([next(captions)])
            outcome = source if isinstance(source, tuple) else known[source]
            images[gap] = AltText(page.path, gap.line, gap.address, *outcome)
        _save(page, images, dry_run, report)
    return report


def _pages_with_gaps(
    paths: Paths, root: str | os.PathLike[str] | None, report: AltTextReport
) -> Iterator[tuple[Page, Site, list[Gap]]]:
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    if root is not None and not Path(root).is_dir():
        raise CutlineError(f"the root {root} is not a folder")
    for path, site in find_pages(paths, None if root is None else Path(root), report):
        try:
            page = Page.read(path, site.syntax(path))
            gaps = page.gaps()
        except (OSError, FormatError) as error:
            report.failures.append((str(path), cause(error)))
            continue
        report.pages += 1
        if gaps:
            yield page, site, gaps


def _source(page: Page, site: Site, gap: Gap, listing: Listing) -> Source | Outcome:
    """The picture to caption, or why there is none."""
    try:
        if gap.address.lower().startswith("data:"):
            return pictures.from_data_url(gap.address)
        if REMOTE.match(gap.address):
            return "skipped", "it is on the web, and nothing is fetched"
        if not gap.address or "{" in gap.address:
            return "skipped", "its address is not known until the site is built"
        return site.picture(page.path, gap, listing)
    except ImageError as error:
        return "failed", str(error)


def _captions(
    sources: list[Source],
    captioner: "Captioner | Callable[[], Captioner] | None",
    include_flagged: bool,
) -> Iterator[tuple[Source, Outcome]]:
    """Pictures are prepared only as the captioner asks for them, so few are held at once."""
    from cutline.captioner import Captioner

    captioner = captioner or Captioner.load
    sent: deque[Source] = deque()
    unsent: list[tuple[Source, Outcome]] = []

    def images() -> Iterator[Source]:
        for source in sources:
            try:
                if image := pictures.prepared(source):
                    sent.append(source)
                    yield image
                else:
                    unsent.append((source, ("skipped", 'it is a spacer; give it alt=""')))
            except ImageError as error:
                unsent.append((source, ("failed", str(error))))

    for result in (captioner() if callable(captioner) else captioner).caption_many(images()):
        outcome: Outcome
        if isinstance(result, ImageError):
            outcome = "failed", str(result)
        elif not (text := one_line(result.text)):
            outcome = "failed", "its caption came out empty"
        else:
            outcome = "flagged" if result.needs_review and not include_flagged else "filled", text
        yield sent.popleft(), outcome
        while unsent:
            yield unsent.pop()
    yield from unsent


def _save(page: Page, images: dict[Gap, AltText], dry_run: bool, report: AltTextReport) -> None:
    texts = {gap: image.text for gap, image in images.items() if image.status == "filled"}
    try:
        if texts and dry_run:
            report.diff += page.diff(page.filled(texts))
        elif texts:
            page.replace(page.filled(texts))
    except (OSError, FormatError) as error:
        report.failures.append((str(page.path), cause(error)))
        images |= {gap: replace(images[gap], status="missing") for gap in texts}
    report.images += images.values()
