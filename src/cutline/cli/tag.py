"""`cutline tag`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cutline.cli import options, sidecars
from cutline.cli.messages import counted, emitter, progress_bar, say
from cutline.cli.sidecars import sidecar_option


def tag(
    paths: Annotated[list[Path], typer.Argument(help="Pictures, or folders of them.")],
    form: Annotated[
        Literal["text", "jsonl"], typer.Option("--format", help="How to print.")
    ] = "text",
    device: options.Device = "auto",
    write: Annotated[sidecars.Kind | None, sidecar_option(help=sidecars.WRITE_HELP)] = None,
    overwrite: Annotated[
        Literal["machine"] | None,
        sidecar_option(help="Replace Cutline's earlier keywords. A person's always stay."),
    ] = None,
    extension: sidecars.Extension = None,
    naming: sidecars.Naming = "full",
    encoding: sidecars.Encoding = None,
    dry_run: sidecars.DryRun = False,
) -> None:
    """Give pictures keywords alone, quickly. Descriptions are left as they are.

    \b
    Examples:
      cutline tag photo.jpg
      cutline tag ~/Pictures --write xmp
    """
    from cutline.formats.results.forms import printable_name, to_json
    from cutline.tagging.pictures import Tagging

    run = Tagging(
        *paths,
        write=write,
        overwrite=overwrite,
        extension=extension,
        naming=naming,
        encoding=encoding,
        dry_run=dry_run,
        device=device,
    )
    emit, written, failed = emitter(), 0, 0
    with progress_bar() as progress:
        for done, result in enumerate(run, 1):
            name, keywords = str(result.image), result.keywords
            if result.error:
                say(f"{name}: {result.error}")
            if form == "jsonl":
                fields = {"error": result.error} if result.error else {"keywords": keywords}
                emit(to_json({"image": name, **fields}) + "\n")
            elif not result.error:
                emit(f"{printable_name(name)}\t{', '.join(keywords)}\n")
            if dry_run:
                say(*(f"Would write {target}" for target in result.written))
            written, failed = written + bool(result.written), failed + bool(result.error)
            progress("Tagging", done, len(run))
    parts = [f"Tagged {counted(len(run) - failed, 'picture')}"]
    parts += [f"{'would write' if dry_run else 'wrote'} {written:,} as {write}"] if write else []
    parts += [f"{failed:,} failed"] if failed else []
    say(f"{'; '.join(parts)}.")
    say(*run.report.passed_over_lines({"already tagged": "--overwrite machine tags them again"}))
    raise typer.Exit(1 if failed else 0)
