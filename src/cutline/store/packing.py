"""Store a fitted part as safetensors: numbers and JSON, so that loading one runs no code."""

import json
from typing import Any, TypeVar

import msgspec
import numpy as np
import safetensors.numpy

Part = TypeVar("Part")
_COMPACT_FROM = 100_000  # float matrices of this many numbers are kept as int8


def quantise(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[n, d] -> int8 [n, d], and the [n, 1] steps that multiply it back."""
    steps = np.maximum(np.abs(rows).max(-1, keepdims=True, initial=0), 1e-12) / 127
    return np.rint(rows / steps).astype(np.int8), steps.astype(np.float32)


def pack(part: object) -> bytes:
    """A dataclass as JSON, in which each array gives way to the name of a tensor."""
    arrays: dict[str, np.ndarray] = {}

    def reference(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = str(len(arrays))
        if value.dtype.kind == "f" and value.ndim == 2 and value.size >= _COMPACT_FROM:
            value, arrays[f"{name}.steps"] = quantise(value)
        arrays[name] = np.ascontiguousarray(value)
        return {"$array": name}

    fields = json.dumps(msgspec.to_builtins(part, enc_hook=reference)).encode()
    return safetensors.numpy.save(arrays | {"fields": np.frombuffer(fields, np.uint8)})


def unpack(kind: type[Part], data: bytes) -> Part:
    """A stored field that `kind` lacks is passed over."""
    arrays = safetensors.numpy.load(data)

    def with_arrays(fields: dict[str, Any]) -> Any:
        if fields.keys() != {"$array"}:
            return fields
        array, steps = arrays[fields["$array"]], arrays.get(f"{fields['$array']}.steps")
        return array if steps is None else array * steps

    return msgspec.convert(json.loads(arrays["fields"].tobytes(), object_hook=with_arrays), kind)
