"""`cutline apply`, and the sidecar options that it shares with `cutline caption`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from cutline.cli import options
from cutline.cli.messages import counted, say


def sidecar_option(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Sidecars")


Kind = Literal["txt", "xmp", "embed"]
WRITE_HELP = "Save beside each picture as txt or xmp, or embed XMP in it (needs ExifTool)."
Overwrite = Annotated[
    Literal["machine", "all"] | None,
    sidecar_option(help="Replace Cutline's unedited drafts, or people's captions too."),
]
Append = Annotated[bool, sidecar_option("--append", help="Add after a person's caption.")]
Extension = Annotated[str | None, sidecar_option(help="Of text sidecars, in place of .txt.")]
Template = Annotated[
    str | None, sidecar_option(help='Of text sidecars: "{trigger}, {caption}, {keywords}".')
]
Trigger = Annotated[str, sidecar_option(help="A word that starts each text sidecar.")]
Naming = Annotated[
    Literal["full", "stem"],
    sidecar_option(help="New XMP is photo.jpg.xmp (Immich, digiKam) or photo.xmp (Lightroom)."),
]
Encoding = Annotated[
    str | None, sidecar_option(help="Of existing text that is not Unicode, such as shift_jis.")
]
DryRun = Annotated[bool, sidecar_option("--dry-run", help="Show what would change; write nothing.")]


def apply(
    table: Annotated[Path, typer.Argument(help="Reviewed drafts, or any caption set.")],
    write: Annotated[Kind, sidecar_option(help=WRITE_HELP)] = "txt",
    overwrite: Overwrite = "machine",
    append: Append = False,
    extension: Extension = None,
    template: Template = None,
    trigger: Trigger = "",
    naming: Naming = "full",
    dry_run: DryRun = False,
    images: options.Images = None,
    encoding: Encoding = None,
) -> None:
    """Write the rows that a person edited or approved to sidecars.

    Example: cutline apply drafts.csv --write xmp
    """
    from cutline.formats import ReadOptions, WriteOptions
    from cutline.jobs.run import apply_review

    writing = WriteOptions(write, overwrite, append, extension, template, trigger, naming, encoding)
    tally = apply_review(table, writing, ReadOptions(images, encoding=encoding), dry_run, say)
    verb = "Would write" if dry_run else "Wrote"
    say(f"{verb} {counted(tally.written, 'caption')}; {len(tally.failures):,} failed.")
    say(*tally.passed_over_lines({"already captioned": "--overwrite all replaces them"}))
    raise typer.Exit(1 if tally.failures else 0)
