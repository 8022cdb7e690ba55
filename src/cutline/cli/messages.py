"""What commands tell the user and their progress, on standard error; results on standard output."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from cutline.progress import Progress

_LOG_EVERY_S = 30


def say(*lines: str) -> None:
    for line in lines:
        typer.echo(line.encode(errors="backslashreplace").decode(), err=True)


def emitter() -> Callable[[str], None]:
    """A function that prints results. Get it before a progress bar takes over `sys.stdout`."""
    piped = None if sys.stdout.isatty() else sys.stdout.buffer

    def emit(text: str) -> None:
        if piped:  # a file's name keeps its bytes
            piped.write(text.encode(errors="surrogateescape"))
            piped.flush()
        else:
            sys.stdout.write(text.encode(errors="backslashreplace").decode())

    return emit


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal; elsewhere a line now and then."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    quiet = not console.is_terminal
    with progress.Progress(*columns, console=console, transient=True, disable=quiet) as bar:
        task, current, logged = bar.add_task("Starting", total=None), "", time.monotonic()

        def show(stage: str, done: int, total: int | None) -> None:
            nonlocal task, current, logged
            if stage != current:
                bar.remove_task(task)
                task, current = bar.add_task(stage, total=total, completed=done), stage
            bar.update(task, completed=done, total=total)
            if quiet and time.monotonic() > logged + _LOG_EVERY_S:
                say(f"{stage}: {done:,}" + (f" of {total:,}" if total else ""))
                logged = time.monotonic()

        yield show
