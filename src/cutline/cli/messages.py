"""What commands tell the user, on standard error."""

import typer


def say(*lines: str) -> None:
    for line in lines:
        typer.echo(line.encode(errors="backslashreplace").decode(), err=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
