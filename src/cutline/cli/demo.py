"""`cutline demo`."""

import importlib.util
from pathlib import Path

import typer

from cutline.cli import options
from cutline.cli.explain import explain
from cutline.cli.messages import say


def demo(device: options.Device = "auto") -> None:
    """Caption and explain the two sample photographs that come with scikit-learn."""
    from cutline.captioner import Captioner

    package = importlib.util.find_spec("sklearn")  # found, not imported: that takes a second
    assert package and package.origin
    captioner = Captioner.load(device=device)
    for path in sorted(Path(package.origin).parent.glob("datasets/images/*.jpg")):
        caption = captioner.caption(path)
        typer.echo(f"{path}\n{caption.text}\n{explain(caption)}\n")
    say("Now try your own: cutline caption ~/Pictures")
