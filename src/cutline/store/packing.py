"""Store a fitted part as safetensors: numbers and JSON, so that loading one runs no code."""

import dataclasses
import json
import types
import typing
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy

Part = TypeVar("Part")
_COMPACT_FROM = 100_000  # float matrices of this many numbers are kept as int8


def quantise(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[n, d] -> int8 [n, d], and the [n, 1] steps that multiply it back."""
    steps = np.maximum(np.abs(rows).max(-1, keepdims=True, initial=0), 1e-12) / 127
    return np.rint(rows / steps).astype(np.int8), steps.astype(np.float32)


def pack(part: Any) -> bytes:
    """A dataclass whose fields are arrays, dicts of arrays, dataclasses or JSON values."""
    arrays: dict[str, np.ndarray] = {}

    def describe(value: Any) -> Any:
        if dataclasses.is_dataclass(value):
            return {
                f.name: describe(getattr(value, f.name))
                for f in dataclasses.fields(value)
                if f.init
            }
        if isinstance(value, dict):
            return {name: describe(item) for name, item in value.items()}
        if isinstance(value, tuple) and value and dataclasses.is_dataclass(value[0]):
            return [describe(item) for item in value]
        if not isinstance(value, np.ndarray):
            return value
        name = str(len(arrays))
        if value.dtype.kind == "f" and value.ndim == 2 and value.size >= _COMPACT_FROM:
            value, arrays[f"{name}.steps"] = quantise(value)
        arrays[name] = np.ascontiguousarray(value)
        return {"$array": name}

    fields = json.dumps(describe(part)).encode()
    return safetensors.numpy.save(arrays | {"fields": np.frombuffer(fields, np.uint8)})


def unpack(kind: type[Part], data: bytes) -> Part:
    arrays = safetensors.numpy.load(data)

    def with_arrays(fields: dict[str, Any]) -> Any:
        if fields.keys() != {"$array"}:
            return fields
        array, steps = arrays[fields["$array"]], arrays.get(f"{fields['$array']}.steps")
        return array if steps is None else array * steps

    def build(hint: Any, value: Any) -> Any:
        if isinstance(hint, types.UnionType) and value is not None:  # `X | None`
            hint = typing.get_args(hint)[0]
        if dataclasses.is_dataclass(hint):
            hints = typing.get_type_hints(hint)  # a stored field that has since gone is passed over
            return hint(**{name: build(hints[name], value[name]) for name in hints.keys() & value})  # type: ignore[operator]
        if typing.get_origin(hint) is tuple:
            inner = typing.get_args(hint)[0]
            return tuple(
                [build(inner, v) for v in value] if dataclasses.is_dataclass(inner) else value
            )
        return value

    return build(kind, json.loads(arrays["fields"].tobytes(), object_hook=with_arrays))
