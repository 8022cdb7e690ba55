"""`cutline caption`, and `cutline demo`."""

import importlib.util
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cutline.cli import options, sidecars
from cutline.cli.explain import explain as explanation
from cutline.cli.messages import counted, emitter, progress_bar, say
from cutline.cli.sidecars import sidecar_option
from cutline.errors import CutlineError, ImageError

if TYPE_CHECKING:
    from cutline.formats.results.forms import Draft
    from cutline.jobs.run import FolderRun
    from cutline.methods import Caption

Form = Literal[
    "text", "jsonl", "csv", "coco", "coco-annotations", "hf", "imageclef2017", "imageclef2025"
]
_FLAGGED_NAMES = 5


def caption(
    paths: Annotated[
        list[Path], typer.Argument(help="Pictures, folders of them, or a set that lists them.")
    ],
    library: options.LibraryOrStarter = None,
    method: options.Method = "auto",
    fast: options.Fast = False,
    detailed: options.Detailed = False,
    read_text: Annotated[
        Literal["auto", "always", "never"],
        typer.Option(help="Read the words in pictures: by default, those that seem to hold some."),
    ] = "auto",
    subject: Annotated[str, typer.Option(help="Call the main subject this in every caption.")] = "",
    explain: Annotated[bool, typer.Option("--explain", help="Show why.")] = False,
    weights: options.Weights = None,
    max_words: Annotated[int | None, typer.Option(help="The longest caption wanted.")] = None,
    require: Annotated[list[str] | None, typer.Option(help="A word that must be used.")] = None,
    ban: Annotated[list[str] | None, typer.Option(help="A word that must not be used.")] = None,
    assignments: options.Assignments = None,
    device: options.Device = "auto",
    cluster: options.Cluster = None,
    images: options.Images = None,
    split: options.Split = None,
    form: Annotated[
        Form | None, typer.Option("--format", help="By default text, or what --output suggests.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Save the results in this file.")] = None,
    write: Annotated[sidecars.Kind | None, sidecar_option(help=sidecars.WRITE_HELP)] = None,
    overwrite: sidecars.Overwrite = None,
    append: sidecars.Append = False,
    include_flagged: Annotated[
        bool, sidecar_option("--include-flagged", help="Put captions that need review in XMP too.")
    ] = False,
    extension: sidecars.Extension = None,
    template: sidecars.Template = None,
    trigger: sidecars.Trigger = "",
    naming: sidecars.Naming = "full",
    encoding: sidecars.Encoding = None,
    dry_run: sidecars.DryRun = False,
) -> None:
    """Caption pictures. Captions that exist are kept; a stopped run carries on when run again.

    \b
    Examples:
      cutline caption photo.jpg --explain
      cutline caption ~/Pictures --write xmp
      cutline caption ~/Pictures --fast --output drafts.csv
      cutline caption set/ --write txt --trigger ohwx
      cutline caption new/ --library archive.cutline --output drafts.csv
    """
    from cutline.captioner import Captioner
    from cutline.formats import ReadOptions, WriteOptions
    from cutline.jobs.run import Destination, FolderRun
    from cutline.methods.quoting import UNREAD
    from cutline.reading import is_installed
    from cutline.runtime.devices import for_latency

    writing = None
    if write:
        writing = WriteOptions(
            write, overwrite, append, extension, template, trigger, naming, encoding
        )
    elif append or extension or template or trigger or include_flagged or naming != "full":
        raise CutlineError("sidecar options need --write txt, xmp or embed")
    # With --write, --overwrite speaks of the sidecars alone.
    replace_file = overwrite == "all" and not write
    destination = Destination(
        form, output, replace_file, writing, include_flagged, dry_run, _redirected()
    )
    settings = options.settings_from(
        assignments,
        weights,
        detailed=detailed,
        read_text=read_text,
        subject=subject,
        max_words=max_words,
        require=require or (),
        ban=ban or (),
    )
    captioner = Captioner.load(
        library, method, device if cluster is None else "cpu", settings, fast
    )
    method = captioner.method.name
    caption_all: Any = captioner.caption_many
    if cluster is not None:
        from cutline.cluster import caption_many

        caption_all = partial(caption_many, cluster, captioner, device=device)
    folder = captioner.library.path
    run = FolderRun(
        paths, destination, say, ReadOptions(images, split, encoding=encoding), protected=[folder]
    )

    emit = emitter()
    unread: list[Path] = []
    with progress_bar() as progress, for_latency() if len(run.wanted) == 1 else nullcontext():

        def drafts(wanted: list[Path]) -> Iterator["Draft"]:
            progress("Captioning", 0, len(wanted))
            results = caption_all(wanted) if wanted else ()
            for done, (image, result) in enumerate(zip(wanted, results, strict=True), 1):
                if not isinstance(result, ImageError) and UNREAD in result.evidence.notes:
                    unread.append(image)
                yield _draft(image, result, run.output.form, explain)
                progress("Captioning", done, len(wanted))

        # Captions from a library that has changed since, as by `forget`, are not resumed.
        revision = captioner.library.store.db.get("revision")
        job = folder, revision, method, settings, explain, form, is_installed()
        for text in run.results(drafts, repr(job)):
            emit(text)
    _summarise(run)
    if unread:
        say(
            f"{counted(len(unread), 'picture')} may hold text. To read and quote it, "
            'run in Cutline\'s folder: pip install ".[ocr]"'
        )
    raise typer.Exit(1 if run.tally.failures else 0)


def _redirected() -> Path | None:
    """The file that standard output goes to, where the system tells."""
    path = Path("/proc/self/fd/1").resolve()
    return path if path.is_file() else None


def _draft(image: Path, result: "Caption | ImageError", form: str, explain: bool) -> "Draft":
    from cutline.formats.results.forms import Draft

    if isinstance(result, ImageError):
        return Draft(image, error=str(result))
    evidence: Any = None
    if explain and form == "jsonl":
        evidence = result.evidence.to_dict()
    elif explain and form == "text":
        evidence = explanation(result)
    elif explain:  # the form has no room for it
        say(f"{image}\n{explanation(result)}")
    confidence, flagged = float(result.confidence), bool(result.needs_review)
    words = (
        result.words if form == "jsonl" else ""
    )  # they may be private, and the journal is a file
    return Draft(image, result.text, confidence, flagged, result.keywords, evidence, words=words)


def _summarise(run: "FolderRun") -> None:
    tally, to = run.tally, run.to
    verb = "would write" if to.dry_run else "wrote"
    parts = [f"Captioned {counted(tally.captioned, 'picture')}"]
    parts += [f"{tally.resumed:,} of them in an earlier run"] if tally.resumed else []
    parts += [f"{verb} {tally.written:,} as {to.sidecars.kind}"] if to.sidecars else []
    parts += [f"{verb} only keywords for {tally.keywords_only:,}"] if tally.keywords_only else []
    parts += [f"{verb} {to.file}"] if to.file else []
    parts += [f"{len(tally.failures):,} failed"] if tally.failures else []
    flagged = len(tally.flagged)
    say(f"{'; '.join(parts)}; {flagged:,} {'needs' if flagged == 1 else 'need'} review.")
    say(
        *tally.passed_over_lines(
            {"already captioned": "--overwrite machine redoes unedited drafts"}
        )
    )
    if flagged:
        names = ", ".join(map(str, tally.flagged[:_FLAGGED_NAMES]))
        if flagged > _FLAGGED_NAMES and run.output.form in ("csv", "jsonl"):
            names += " and the others marked needs_review"
        elif flagged > _FLAGGED_NAMES:
            names += " and more; to list all, run with --output drafts.csv and without --write"
        say(f"To review: {names}.")
    if tally.held_back:
        say(
            f"{'Would leave' if to.dry_run else 'Left'} {counted(tally.held_back, 'caption')} "
            "out of XMP. Review them with --output drafts.csv and `cutline apply`, or write them "
            "as they are with --include-flagged."
        )


def demo(device: options.Device = "auto") -> None:
    """Caption and explain the two sample photographs that come with scikit-learn."""
    from cutline.captioner import Captioner

    package = importlib.util.find_spec("sklearn")  # found, not imported: that takes a second
    assert package and package.origin
    captioner = Captioner.load(device=device)
    for path in sorted(Path(package.origin).parent.glob("datasets/images/*.jpg")):
        caption = captioner.caption(path)
        typer.echo(f"{path}\n{caption.text}\n{explanation(caption)}\n")
    say("Now try your own: cutline caption ~/Pictures")
