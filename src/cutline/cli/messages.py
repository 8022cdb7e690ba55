"""What commands tell the user, on standard error, and how their results reach standard output."""

import sys
from collections.abc import Callable

import typer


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
