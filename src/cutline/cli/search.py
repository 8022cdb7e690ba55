"""`cutline search`, and `cutline cache` for what it keeps."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from cutline.cli import options
from cutline.cli.messages import counted, emitter, progress_bar, say
from cutline.errors import CutlineError


def search(
    query: Annotated[str, typer.Argument(help="Words, or the file of an example picture.")],
    folders: Annotated[list[Path], typer.Argument(help="Folders of pictures, or pictures.")],
    limit: Annotated[int, typer.Option(min=1, help="How many pictures to list.")] = 20,
    form: Annotated[
        Literal["text", "jsonl", "html"] | None,
        typer.Option("--format", help="By default text, or what --output suggests."),
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Save the results in this file.")] = None,
    read_text: Annotated[
        Literal["auto", "always", "never"],
        typer.Option(
            help="Search the words in pictures: by default, those that seem to hold some."
        ),
    ] = "auto",
    device: options.Device = "auto",
) -> None:
    """Find pictures by what they show, their captions and keywords, and the words in them.

    \b
    Examples:
      cutline search "red kite on a beach" ~/Pictures
      cutline search example.jpg ~/Pictures --output similar.html
    """
    from cutline.search import PictureIndex, results
    from cutline.search.indexing import UNREAD

    asked = _example(query) or query
    if output:
        results.check_output(output)
    with PictureIndex(*folders, read_text=read_text, device=device) as index, progress_bar() as bar:
        if index.cache_trouble:
            say(f"Nothing is kept for the next search: {index.cache_trouble}")
        matches = index.search(asked, limit, bar)
    failures = index.report.failures
    say(*(f"{name}: {cause}" for name, cause in failures))
    if not matches and not failures:
        raise CutlineError(f"no pictures in {', '.join(map(str, folders))}")
    text = "".join(results.render(matches, form or results.form_for(output), query))
    if output:
        results.save(text, output)
    else:
        emitter()(text)
    parts = [f"Searched {counted(len(index), 'picture')}"]
    parts += [f"wrote {output}"] if output else []
    parts += [f"{len(failures):,} failed"] if failures else []
    say(f"{'; '.join(parts)}.")
    if unread := index.report.passed_over[UNREAD]:
        say(
            f"{counted(unread, 'picture')} may hold text. To search it too, "
            'in Cutline\'s folder, run: pip install ".[ocr]"'
        )
    raise typer.Exit(1 if failures else 0)


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Erase it. The models stay.")] = False,
) -> None:
    """Show where pictures' vectors, captions and words are cached, or erase them.

    Example: cutline cache --clear
    """
    from cutline.store.cache import cache_file, clear_cache

    if (file := cache_file()) is None:
        say("The cache is off: CUTLINE_PICTURE_CACHE=off.")
        return
    size_mb = sum(part.stat().st_size for part in file.parent.glob("*")) / 1e6
    if clear:
        clear_cache()
    emitter()(f"{'Erased ' * clear}{size_mb:,.1f} MB in {file.parent}\n")


def _example(query: str) -> Path | None:
    """The picture that the query names. A word that is also a file's name stays a word."""
    from cutline.formats import Report
    from cutline.formats.folders import pictures_among

    path = Path(query)
    if not any(pictures_among(str(path.parent), [path.name], Report())):
        return None
    if not os.path.exists(path):  # noqa: PTH110  (Path.exists raises for a long query)
        raise CutlineError(f"there is no picture {query}; to search for words, drop the extension")
    return path
