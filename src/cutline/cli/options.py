"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cutline.errors import CutlineError

if TYPE_CHECKING:
    from cutline.methods import Settings

LibraryOrStarter = Annotated[
    Path | None, typer.Option("--library", help="The library's folder; by default the starter.")
]
Method = Annotated[str, typer.Option(help="auto, fast, library, reuse, mcdm, isia or a baseline.")]
Fast = Annotated[bool, typer.Option("--fast", help="Far quicker, and less often true.")]
Detailed = Annotated[bool, typer.Option("--detailed", help="Write two to four sentences.")]
OwnLibrary = Annotated[Path, typer.Option("--library", help="The library's folder.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where models run.")]
TextOrJson = Annotated[Literal["text", "json"], typer.Option("--format", help="How to print.")]
Images = Annotated[Path | None, typer.Option(help="The folder that a set's image names are in.")]
Split = Annotated[str | None, typer.Option(help="Take only this split; several with commas.")]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Spread the work over this Dask scheduler's workers."),
]
Meteor = Annotated[
    bool, typer.Option("--meteor", help="Add METEOR (needs Java and the meteor extra).")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a setting; may be repeated."),
]
Weights = Annotated[
    str | None,
    typer.Option(help="entropy, equal, or your own: truth=2,brevity=1.", show_default=False),
]


def settings_from(
    assignments: Sequence[str] | None, weights: str | None = None, **fields: Any
) -> "Settings":
    from cutline.methods.settings import Settings
    from cutline.options import by_name

    chosen: str | dict[str, float] | None = weights
    if weights and "=" in weights:
        pairs = (pair.partition("=") for pair in weights.split(","))
        try:
            chosen = {name.strip(): float(value) for name, _, value in pairs}
        except ValueError:
            raise CutlineError(f"cannot read the weights {weights!r}; write a=2,b=0.5") from None
    return Settings(**{"weights": chosen, **fields, **by_name(assignments or ())})
