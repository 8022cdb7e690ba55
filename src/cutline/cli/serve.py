"""`cutline serve`."""

import gc
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cutline.cli import options
from cutline.cli.messages import counted, say
from cutline.errors import CutlineError, require

if TYPE_CHECKING:
    from cutline.library import Library


def serve(
    folder: Annotated[Path | None, typer.Argument(help="A folder of pictures to review.")] = None,
    library: options.LibraryOrStarter = None,
    create: Annotated[bool, typer.Option("--create", help="Start --library if it is new.")] = False,
    write: Annotated[Literal["txt", "xmp"], typer.Option(help="The kind of sidecar.")] = "txt",
    search: Annotated[
        list[Path] | None, typer.Option(help="A folder for /api/search, in place of FOLDER.")
    ] = None,
    method: options.Method = "auto",
    fast: options.Fast = False,
    detailed: options.Detailed = False,
    weights: options.Weights = None,
    assignments: options.Assignments = None,
    device: options.Device = "auto",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    host: Annotated[str, typer.Option(help="Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(envvar="CUTLINE_TOKEN", help="A secret that clients must send.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Another name that clients know the server by.")
    ] = None,
) -> None:
    """Review captions in a browser, and answer OpenAI, Ollama and Hugging Face clients.

    \b
    Examples:
      cutline serve
      cutline serve new/ --library archive.cutline --write xmp
      cutline serve --search ~/Pictures
    """
    for module in ("fastapi", "python_multipart", "uvicorn"):
        require(module, "serve", "The server")
    from cutline.captioner import Captioner
    from cutline.server.app import create_app, listen, server_for
    from cutline.server.guard import Access
    from cutline.server.review.collection import Collection

    access, collection = Access(host, token, tuple(allow_host or ())), Collection(folder, write)
    settings = options.settings_from(assignments, weights, detailed=detailed)
    with listen(host, port) as listener, _open(library, create, method, device) as opened:
        captioner = Captioner.load(opened, method, settings=settings, fast=fast)
        app = create_app(captioner, collection, access, searched=search or ())
        if opened.store.db.writable:
            say(f"Corrections are kept in {opened.path} ({counted(len(opened), 'example')}).")
        else:
            say(f"{opened.path} is read-only, so corrections cannot be saved.")
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        say(f"Review at {address}  (API: {address}/docs). Ctrl+C stops.")
        # After each of its many system calls, a save may wait this long for another thread.
        sys.setswitchinterval(0.0002)
        gc.freeze()  # or each full collection walks all that was imported, and stalls a reply
        with suppress(KeyboardInterrupt):
            server_for(app).run([listener])


def _open(path: Path | None, create: bool, method: str, device: str) -> "Library":
    """In place of the starter, a library of corrections: `auto` falls back from it."""
    from platformdirs import user_data_path

    from cutline.library import Library
    from cutline.methods import find_method

    if path and not (named := Library.open(path, create, device=device)).store.db.get("starter"):
        return named
    if not find_method(method).uses_starter:
        raise CutlineError(f"{method} cannot fall back on the starter; name your own --library")
    corrections = user_data_path("cutline", appauthor=False) / "corrections.cutline"
    return Library.open(corrections, True, Library.starter(device).store.encoder, device)
