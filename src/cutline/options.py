"""Options given by name, as keywords or with `--set NAME=VALUE`. Their types state their limits."""

import dataclasses
import functools
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, get_type_hints

import msgspec
import numpy as np

from cutline.errors import CutlineError

Count = Annotated[int, msgspec.Meta(ge=0)]
PositiveInt = Annotated[int, msgspec.Meta(gt=0)]
NonNegative = Annotated[float, msgspec.Meta(ge=0, lt=1e9)]  # the upper limit shuts out infinity
Positive = Annotated[float, msgspec.Meta(gt=0, lt=1e9)]


def by_name(assignments: Iterable[str]) -> dict[str, str]:
    """Texts such as "min-count=2" or "radius=.1", as {"min_count": "2", "radius": "0.1"}."""
    pairs = (re.sub(r"=\.(?=\d)", "=0.", text).partition("=") for text in assignments)
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}


@functools.cache
def types_of(kind: type) -> dict[str, Any]:
    """The type of each field of a dataclass."""
    hints = get_type_hints(kind, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


def converted(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values, which may be texts, in the types of those fields of the dataclass `kind`."""
    types, found = types_of(kind), {}
    for name, value in values.items():
        if name not in types:
            raise CutlineError(f"unknown setting {name!r}; choose from {', '.join(types)}")
        plain = value.item() if isinstance(value, np.generic) else value
        try:
            found[name] = msgspec.convert(plain, types[name], strict=False)
        except msgspec.ValidationError as error:
            raise CutlineError(f"{name} is {plain!r}. {error}") from None
    return found
