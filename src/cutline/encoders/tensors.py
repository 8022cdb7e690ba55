"""Read a safetensors file's tensors, or a few rows of one, with no memory spent on the rest.

The safetensors package maps the file, so that all it touches stays resident, or else reads a whole
tensor for one row. And numpy has no bfloat16 for it to return.
"""

import json
from dataclasses import dataclass
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


@dataclass(frozen=True)
class StoredTensor:
    """Floats that stay on disk. What is read of them is float32. Threads may share it."""

    path: Path
    offset_bytes: int
    shape: tuple[int, ...]
    dtype: str

    def read(self) -> np.ndarray:
        stored = _STORED_AS[self.dtype]
        whole = np.fromfile(self.path, stored, prod(self.shape), offset=self.offset_bytes)
        return self._widened(whole).reshape(self.shape)

    def __getitem__(self, rows: ArrayLike) -> np.ndarray:
        used, places = np.unique(np.asarray(rows, np.int64), return_inverse=True)
        if used.size and not 0 <= used[0] <= used[-1] < self.shape[0]:
            raise IndexError(f"rows {used[0]} to {used[-1]} of a tensor that has {self.shape[0]}")
        found = np.empty((len(used), *self.shape[1:]), _STORED_AS[self.dtype])
        with self.path.open("rb", buffering=0) as file:
            for at, row in zip(used.tolist(), found, strict=True):
                file.seek(self.offset_bytes + at * row.nbytes)
                row.view(np.uint8)[:] = memoryview(file.read(row.nbytes))
        return self._widened(found)[places.reshape(np.shape(rows))]

    def _widened(self, stored: np.ndarray) -> np.ndarray:
        if self.dtype == "BF16":  # the upper half of a float32
            return np.left_shift(stored, 16, dtype=np.uint32).view(np.float32)
        return stored.astype(np.float32, copy=False)


def stored_tensors(path: Path) -> dict[str, StoredTensor]:
    """The format is 8 bytes of length, a JSON header, then the tensors."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        start = file.tell()
    return {
        name: StoredTensor(path, start + t["data_offsets"][0], tuple(t["shape"]), t["dtype"])
        for name, t in header.items()
        if name != "__metadata__"
    }
