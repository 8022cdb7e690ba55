"""Fitted parts: rows of the database, so that a generation is swapped in whole.

Each is stored as safetensors, numbers and JSON, so that loading one runs no code.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from cutline.errors import LibraryError
from cutline.store.database import Database
from cutline.store.manifest import PART_VERSIONS, stored_versions
from cutline.store.search import quantise

Part = TypeVar("Part")
_COMPACT_FROM = 100_000  # float matrices of this many numbers are kept as int8


@dataclass(eq=False)
class StoredPart:
    """A part's bytes, unpacked when first asked for."""

    generation: int
    seen: int  # it was fitted to the examples with ids up to this
    data: bytes
    _part: Any = field(default=None, repr=False)

    @classmethod
    def of(cls, part: Any, seen: int = 0) -> "StoredPart":
        """Passing through bytes makes a part behave as it will once it is stored."""
        return cls(0, seen, pack(part))

    def get(self, kind: type[Part]) -> Part:
        if self._part is None:
            try:
                self._part = unpack(kind, self.data)
            except (SafetensorError, ValueError, KeyError, TypeError) as error:
                raise LibraryError(
                    f"the library's fitted {kind.__name__} is damaged ({error}); restore the "
                    "library from a copy, or learn its sources into a new one"
                ) from error
        return self._part


class Parts:
    """The fitted parts of one library, by name."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._loaded: dict[str, StoredPart] = {}

    def load(self) -> dict[str, StoredPart]:
        """The current generation. Parts that have not changed are not read again.

        One of another version stays in the file, but is left out.
        """
        loaded = {}
        with self._db.transaction():
            readable = dict(stored_versions(self._db).items() & PART_VERSIONS.items())
            for name, generation, seen in self._db.run("SELECT name, generation, seen FROM parts"):
                if name not in readable:
                    continue
                part = self._loaded.get(name)
                if part is None or part.generation != generation:
                    data = self._db.one("SELECT data FROM parts WHERE name = ?", name)
                    part = StoredPart(generation, seen, data)
                loaded[name] = part
            self._loaded = loaded
        return loaded

    def outdated(self) -> list[str]:
        """The parts that must be fitted or trained again before this Cutline can use them."""
        stored = stored_versions(self._db).items()
        return [name for name, version in stored if PART_VERSIONS.get(name, version) != version]

    def save(self, parts: Mapping[str, StoredPart], forgettings: int) -> None:
        """Swap these in together, unless an example was forgotten while they were being fitted."""
        with self._db.change():
            if forgettings != self._db.get("forgettings", 0):
                raise LibraryError(
                    "an example was forgotten while the library was being fitted; run this again"
                )
            generation = self._db.get("revision")
            rows = [(n, generation, p.seen, p.data, PART_VERSIONS[n]) for n, p in parts.items()]
            self._db.run_many("INSERT OR REPLACE INTO parts VALUES (?, ?, ?, ?, ?)", rows)

    def drop_those_that_saw(self, example: int) -> list[str]:
        self._db.set("forgettings", self._db.get("forgettings", 0) + 1)
        dropped = self._db.run("DELETE FROM parts WHERE seen >= ? RETURNING name", example)
        return sorted(name for (name,) in dropped)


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
