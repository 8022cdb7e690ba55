"""`cutline alt-text`."""

import re
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cutline.cli import options
from cutline.cli.messages import counted, progress_bar, say
from cutline.errors import CutlineError

if TYPE_CHECKING:
    from cutline.alt_text import AltText, AltTextReport
    from cutline.captioner import Captioner

_ADDRESS_CHARS = 100  # a data: URL may run to megabytes


def alt_text(
    paths: Annotated[list[Path], typer.Argument(help="Markdown, MDX or HTML pages, or folders.")],
    check: Annotated[
        bool, typer.Option("--check", help="Only list what is missing, and exit 1 if any is.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show a diff; write nothing.")] = False,
    include_flagged: Annotated[
        bool, typer.Option("--include-flagged", help="Write captions that need review too.")
    ] = False,
    root: Annotated[
        Path | None, typer.Option(help="The folder that / stands for, if it is not recognised.")
    ] = None,
    library: options.LibraryOrStarter = None,
    fast: options.Fast = False,
    assignments: options.Assignments = None,
    device: options.Device = "auto",
) -> None:
    """Fill in the alt text that a site's images lack, and change nothing else.

    \b
    Examples:
      cutline alt-text site/ --dry-run
      cutline alt-text site/
      cutline alt-text docs/ README.md --check
    """
    from cutline.alt_text import check_alt_text, fill_alt_text

    def load() -> "Captioner":
        from cutline.captioner import Captioner

        return Captioner.load(library, "auto", device, options.settings_from(assignments), fast)

    if check:
        report = check_alt_text(paths, root=root)
        for image in report.images:
            typer.echo(_line(image, "no alt text").encode())
    else:
        with progress_bar() as progress:
            report = fill_alt_text(
                paths,
                load,
                root=root,
                dry_run=dry_run,
                include_flagged=include_flagged,
                progress=progress,
            )
        sys.stdout.buffer.write(report.diff)
        sys.stdout.buffer.flush()
        labels = {"flagged": "needs review", "skipped": "skipped", "failed": "failed"}
        say(
            *(
                _line(i, f"{labels[i.status]}: {i.text}")
                for i in report.images
                if i.status in labels
            )
        )
    say(*(_shown(f"{page}: {fault}") for page, fault in report.failures))
    say(*report.passed_over_lines())
    if not (report.pages or report.failures):
        raise CutlineError("found no Markdown, MDX or HTML page there")
    say(_summary(report, check, dry_run))
    is_unmet = any(image.status in ("missing", "failed") for image in report.images)
    raise typer.Exit(1 if is_unmet or report.failures else 0)


def _line(image: "AltText", message: str) -> str:
    address = image.address[:_ADDRESS_CHARS] + "..." * (len(image.address) > _ADDRESS_CHARS)
    return _shown(f"{image.page}:{image.line}: {address or '(no address)'}: {message}")


def _shown(line: str) -> str:
    """A page's words must not drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], line)


def _summary(report: "AltTextReport", check: bool, dry_run: bool) -> str:
    counts = Counter(image.status for image in report.images)
    parts = [f"Read {counted(report.pages, 'page')}"]
    parts += [f"found {counted(len(report.images), 'image')} without alt text"]
    if report.images and not check:
        parts += [f"{'would fill' if dry_run else 'filled'} {counts['filled']:,}"]
        parts += [
            f"{counts[status]:,} {status}" for status in ("skipped", "failed") if counts[status]
        ]
    if counts["flagged"]:
        parts += [f"left {counts['flagged']:,} to review (--include-flagged writes them)"]
    return "; ".join(parts) + "."
