"""`cutline learn`, `train`, `forget`, `info` and `download`."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cutline.cli import options
from cutline.cli.messages import counted, progress_bar, say
from cutline.errors import CutlineError

if TYPE_CHECKING:
    from cutline.encoders.hub import Fetched

_WORDS_SHOWN = 12
_OUTCOMES = {
    "present": "already here",
    "downloaded": "downloaded",
    "repaired": "was damaged; downloaded again",
}


def learn(
    sources: Annotated[list[Path], typer.Argument(help="Captioned folders, or caption files.")],
    library: options.OwnLibrary,
    images: options.Images = None,
    encoder: Annotated[
        str | None, typer.Option(help="For a new library: siglip2, vgg16, a hub id or a folder.")
    ] = None,
    split: options.Split = None,
    image_column: Annotated[str | None, typer.Option(help="A table's column of images.")] = None,
    caption_column: Annotated[str | None, typer.Option(help="Its column of captions.")] = None,
    group_column: Annotated[str | None, typer.Option(help="Its column of groups.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Of text files, such as shift_jis.")] = None,
    extension: Annotated[str | None, typer.Option(help="Of sidecars other than .txt.")] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="WORDS", help="Names, places or years to carry to other pictures."),
    ] = None,
    assignments: options.Assignments = None,
    device: options.Device = "auto",
    cluster: options.Cluster = None,
) -> None:
    """Add captioned examples to a library, making it if need be.

    Example: cutline learn captioned_photos/ --library archive.cutline
    """
    from cutline.cluster import spread_learning
    from cutline.formats import ReadOptions
    from cutline.library import Library
    from cutline.store.database import FILE_NAME

    reading = ReadOptions(
        images, split, image_column, caption_column, group_column, encoder, encoding, extension
    )
    is_new = not (library.expanduser() / FILE_NAME).exists()
    here = device if cluster is None else "cpu"
    with Library.open(library, True, encoder, here) as opened, progress_bar() as progress:
        try:
            spread = None if cluster is None else spread_learning(cluster, opened, device)
            opened.configure(*assignments or ())
            learnt = opened.learn(
                *sources, options=reading, progress=progress, spread=spread, keep=keep or ()
            )
            counts = opened.store.counts()
            facts, unsure = opened.withheld() if opened else (Counter(), Counter())
        finally:
            if is_new:  # an empty library would answer with the starter's words, and fix an encoder
                opened.store.db.discard_if_empty()
    say(
        *map(": ".join, learnt.failures),
        f"Learnt {counted(learnt.added, 'new example')}; {learnt.updated:,} updated, "
        f"{learnt.unchanged:,} unchanged, {len(learnt.failures):,} failed.",
        *learnt.passed_over_lines(),
    )
    if not counts["examples"]:
        raise CutlineError("nothing was learnt" + ", so no library was made" * is_new)
    say(f"{library} holds {counts['images']:,} images and {counts['captions']:,} captions.")
    if facts:
        say(f"Not carried to other pictures: {_listed(facts)}.")
    if unsure:
        say(f"May be names, so a caption that borrows one is flagged: {_listed(unsure)}.")
    if facts or unsure:
        say("To use such words freely, learn again with --keep WORDS.")
    raise typer.Exit(1 if learnt.failures else 0)


def _listed(counts: Counter[str]) -> str:
    shown = ", ".join(f"{text} ({count:,})" for text, count in counts.most_common(_WORDS_SHOWN))
    more = len(counts) - _WORDS_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown


def train(
    library: options.OwnLibrary,
    method: Annotated[Literal["auto", "isia"], typer.Option(help="Whose models.")] = "auto",
    assignments: options.Assignments = None,
    device: options.Device = "auto",
) -> None:
    """Train the writer, or ISIA's models, on a library. If it is stopped, run it again to resume.

    Example: cutline train --library archive.cutline
    """
    from cutline.library import Library

    with Library.open(library, device=device) as opened, progress_bar() as progress:
        outcome = opened.train(method, progress, assignments=assignments or ())
    say(outcome)


def forget(
    keys: Annotated[
        list[str], typer.Argument(help="Images' paths or names, or a whole folder or source.")
    ],
    library: options.OwnLibrary,
) -> None:
    """Erase examples from a library, and from all that was fitted to them.

    Example: cutline forget photos/IMG_0015.JPG --library archive.cutline
    """
    from cutline.library import Library

    with Library.open(library) as opened, progress_bar() as progress:
        forgotten = opened.forget(*keys, progress=progress)
    if forgotten.resumed:
        say(f"Finished an interrupted run, which forgot {counted(forgotten.resumed, 'example')}.")
    if forgotten.keys:
        say(f"Forgot {counted(len(forgotten.keys), 'example')}.")
    for method in forgotten.untrained:
        model = "The writer" if method == "auto" else f"The {method} model"
        say(
            f"{model} was trained on what is forgotten, so it was deleted and is not used until "
            f"you retrain it: cutline train --library {library} --method {method}"
        )


def info(library: options.LibraryOrStarter = None, form: options.TextOrJson = "text") -> None:
    """Say what a library holds."""
    from cutline.library import Library

    facts = (Library.starter() if library is None else Library.open(library)).info()
    if form == "json":
        typer.echo(json.dumps(facts, indent=2))
        return
    facts["trained"] = ", ".join(facts["trained"]) or "nothing"
    facts["kept"] = ", ".join(facts["kept"])
    facts["parts"] = ", ".join(f"{n} v{v}" for n, v in facts["parts"].items()) or "none"
    facts["train_again"] = "; ".join(
        f"cutline train --library {library} --method {method}" for method in facts["train_again"]
    )
    facts["encoder_revision"] = facts["encoder_revision"] or "not pinned"
    facts = {name: value for name, value in facts.items() if value not in (None, "")}
    for method, weights in facts.pop("weights").items():
        facts[f"{method} weights"] = ", ".join(
            f"{n} {w:.2f}" for n, w in weights.items() if w >= 0.005
        )
    for name, value in facts.items():
        typer.echo(
            f"{name.replace('_', ' '):<16} {f'{value:,}' if isinstance(value, int) else value}"
        )


def download(
    library: Annotated[
        Path | None, typer.Option("--library", help="Fetch this library's encoder too.")
    ] = None,
) -> None:
    """Fetch and check every model file that offline use needs, and replace any that is damaged.

    Example: cutline download
    """
    from cutline.store import offline

    files = offline.download(library, _report)
    size_gb = sum(file.path.stat().st_size for file in files) / 1e9
    say(f"{counted(len(files), 'file')}, {size_gb:.1f} GB. Cutline now works with no network.")


def _report(file: "Fetched") -> None:
    checked = "SHA-256 matches" if file.verified else "no checksum to compare"
    say(f"{file.model} {file.filename}: {_OUTCOMES[file.outcome]}, {checked}")
