"""How long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]  # the stage, how much is done, and of how much


def quiet(stage: str, done: int, total: int | None) -> None:
    """The `Progress` that shows nothing."""
