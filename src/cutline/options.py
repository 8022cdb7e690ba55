"""Options given by name, as with `--set NAME=VALUE`."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any, TypeVar

from cutline.errors import CutlineError

Options = TypeVar("Options")


def check_numbers(options: Any, may_be_zero: Iterable[str] = ()) -> None:
    """Every number in a dataclass of options is finite and above 0, or for some at least 0."""
    for field in dataclasses.fields(options):
        value = getattr(options, field.name)
        if isinstance(value, int | float) and not isinstance(value, bool):
            zero_suits = field.name in may_be_zero
            if not (math.isfinite(value) and (value > 0 or (zero_suits and value == 0))):
                expected = "0 or more" if zero_suits else "above 0"
                raise CutlineError(f"{field.name} is {value}; it must be {expected}")


def assigned(options: Options, assignments: Iterable[str]) -> Options:
    """A dataclass of options with `name=value` texts applied to its plain fields."""
    plain = {n: v for n, v in vars(options).items() if isinstance(v, int | float | str)}
    changes: dict[str, Any] = {}
    for assignment in assignments:
        name, _, text = assignment.partition("=")
        name = name.strip().replace("-", "_")
        if name not in plain:
            raise CutlineError(f"unknown setting {name!r}; choose from {', '.join(plain)}")
        kind = type(plain[name])
        try:
            changes[name] = (
                {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
            )
        except (KeyError, ValueError):
            example = str(plain[name]).lower()
            raise CutlineError(
                f"cannot read {assignment!r}; write it as {name}={example}"
            ) from None
    return dataclasses.replace(options, **changes)  # type: ignore[type-var]
