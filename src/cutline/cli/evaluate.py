"""`cutline eval`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from cutline.cli import options
from cutline.cli.messages import progress_bar, say
from cutline.errors import CutlineError


def evaluate(
    source: Annotated[
        Path | None, typer.Argument(help="A captioned set; by default part of the library.")
    ] = None,
    library: options.LibraryOrStarter = None,
    method: Annotated[
        str | None,
        typer.Option(help="Several with commas; by default auto,reuse,consensus,mcdm,nearest."),
    ] = None,
    hold_out: Annotated[
        float | None, typer.Option(help="With no set: the share to test on; by default 0.2.")
    ] = None,
    images: options.Images = None,
    split: options.Split = None,
    weights: options.Weights = None,
    assignments: options.Assignments = None,
    device: options.Device = "auto",
    form: options.TextOrJson = "text",
    report: Annotated[Path | None, typer.Option(help="Write a report to this .html file.")] = None,
    save: Annotated[
        Path | None, typer.Option(help="Write METHOD.json, as COCO results, in this folder.")
    ] = None,
    meteor: options.Meteor = False,
) -> None:
    """Compare methods on captioned images. No test image, nor a copy, answers for itself.

    \b
    Examples:
      cutline eval --library archive.cutline --report report.html
      cutline eval test.json --library coco.cutline --method mcdm,consensus
    """
    from cutline.evaluation import comparison
    from cutline.evaluation import report as shown
    from cutline.formats import ReadOptions
    from cutline.formats.files import write_bytes

    methods = [name.strip() for name in method.split(",")] if method else comparison.DEFAULT_METHODS
    saved = {name: save / f"{name}.json" for name in methods} if save else {}
    if report and (report.suffix.lower() not in (".html", ".htm") or not report.parent.is_dir()):
        raise CutlineError(f"cannot write {report}; name an .html file in a folder that exists")
    if source and source.resolve() in {path.resolve() for path in saved.values()}:
        raise CutlineError(f"--save would overwrite the input {source}; name another folder")
    if save:
        save.mkdir(parents=True, exist_ok=True)
    with progress_bar() as progress:
        evaluation = comparison.evaluate(
            source,
            library,
            methods,
            settings=options.settings_from(assignments, weights),
            options=ReadOptions(images, split),
            hold_out=hold_out,
            device=device,
            meteor=meteor,
            progress=progress,
        )
    say(*map(": ".join, evaluation.failures), *evaluation.notes)
    as_json = form == "json"
    typer.echo(json.dumps(evaluation.to_dict(), indent=2) if as_json else shown.text(evaluation))
    if save:
        for name, result in evaluation.results.items():
            result.save(saved[name])
    if report:
        write_bytes(report, shown.html(evaluation).encode(errors="backslashreplace"))
    raise typer.Exit(1 if evaluation.failures else 0)
