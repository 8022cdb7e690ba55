"""`cutline score`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from cutline.cli import options
from cutline.cli.messages import say
from cutline.errors import CutlineError


def score(
    results: Annotated[Path, typer.Argument(help="One caption for each image, in any form.")],
    references: Annotated[Path, typer.Argument(help="The true captions, in any form.")],
    form: options.TextOrJson = "text",
    split: Annotated[str | None, typer.Option(help="Use this split of the references.")] = None,
    per_image: Annotated[
        Path | None, typer.Option(help="Write each image's scores to this JSON file.")
    ] = None,
    against: Annotated[
        Path | None, typer.Option(help="Another system's results, for a paired test.")
    ] = None,
    meteor: options.Meteor = False,
) -> None:
    """Score captions with BLEU, ROUGE, CIDEr-D and ImageCLEF's mean BLEU, all times 100."""
    from cutline.evaluation.scoring import score_systems
    from cutline.formats.files import write_bytes
    from cutline.metrics import compare

    systems = [results, against] if against else [results]
    if per_image and per_image.resolve() in {path.resolve() for path in (*systems, references)}:
        raise CutlineError(f"--per-image would overwrite the input {per_image}; name a new file")
    ours, *others = score_systems(systems, references, split=split, meteor=meteor)
    notes = [
        *ours.notes,
        *(f"{against}: {n}" for o in others for n in o.notes if n not in ours.notes),
    ]
    if not (intervals := ours.intervals()):
        notes.append("Intervals and paired tests need two or more images, in different groups")
    report: dict[str, Any] = {**ours.values, "images": len(ours.ids), "intervals": intervals}
    report |= {"signature": ours.signature, "notes": notes}
    for other in others:
        differences = {name: asdict(gap) for name, gap in compare(ours, other).items()}
        report["against"] = {**other.values, "differences": differences}
    if per_image:
        try:
            write_bytes(per_image, json.dumps(ours.per_image, indent=1).encode())
        except OSError as error:
            raise CutlineError(f"cannot write {per_image}: {error.strerror}") from error
    say(*notes)
    typer.echo(json.dumps(report, indent=2) if form == "json" else _table([*ours.values], report))


def _table(metrics: list[str], report: dict[str, Any]) -> str:
    other = report.get("against", {})
    heading = f"{'metric':<10}{'score':>7}{'95% interval':>18}"
    if other:
        heading += f"{'other':>9}{'ahead by':>10}{'95% interval':>18}{'p':>7}"
    lines = [heading]
    for name in metrics:
        line = f"{name:<10}{report[name]:7.2f}{_span(report['intervals'].get(name))}"
        if name in other:
            line += f"{other[name]:9.2f}"
            if gap := other["differences"].get(name):
                line += f"{gap['value']:+10.2f}{_span(gap['interval'])}{gap['p_value']:7.3f}"
        lines.append(line)
    return "\n".join([*lines, "", report["signature"]])


def _span(interval: tuple[float, float] | None) -> str:
    return (f"{interval[0]:.2f} to {interval[1]:.2f}" if interval else "-").rjust(18)
