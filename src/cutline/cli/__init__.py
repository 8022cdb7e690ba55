"""The `cutline` command. Commands parse, call and print; they import the rest when they run."""

import atexit
import gc
import sys
import warnings

import typer

from cutline.cli import alt_text, caption, evaluate, library, score, search, serve, sidecars, tag
from cutline.cli.messages import say
from cutline.errors import CutlineError

app = typer.Typer(
    help="Caption images on an ordinary CPU, in the words of your own collection.",
    epilog="Try: cutline caption photo.jpg",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (
    caption.demo,
    caption.caption,
    tag.tag,
    search.search,
    sidecars.apply,
    library.learn,
    library.train,
    library.forget,
    library.info,
    alt_text.alt_text,
    library.download,
    search.cache,
    score.score,
    serve.serve,
):
    app.command()(command)
app.command("eval")(evaluate.evaluate)


def main() -> None:
    """Exit status: 0 all done; 1 some input failed and the rest was done; 2 could not run."""
    warnings.filterwarnings("ignore", module="PIL|pydicom")  # oddities that cost no picture
    atexit.register(gc.freeze)  # a last search for garbage would take a seventh of a second
    try:
        app()
    except (CutlineError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2)
