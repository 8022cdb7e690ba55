"""The note that a `forget` leaves until it is done, so that a second run can say what happened."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from cutline.store.database import Database, storable

_NAME = "unfinished forget"


@dataclass
class UnfinishedForget:
    """What is already erased. It holds hashes of the keys, as a key may itself be the secret."""

    examples: int = 0
    parts: list[str] = field(default_factory=list)
    key_hashes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, db: Database) -> Self:
        return cls(**db.get(_NAME, {}))

    def covers(self, key: str) -> bool:
        return any(hash in self.key_hashes for hash in _hashes(key))

    def add(self, db: Database, keys: Iterable[str], examples: int, parts: Iterable[str]) -> None:
        """Call it in the transaction that erases them."""
        self.examples += examples
        self.parts += parts
        self.key_hashes += [hash for key in keys for hash in _hashes(key)]
        db.set(_NAME, asdict(self))

    def clear(self, db: Database) -> None:
        """Delete the note, unless another `forget` has added to it since."""
        if self.examples:
            with db.transaction("IMMEDIATE"):
                if self == self.read(db):
                    db.run("DELETE FROM meta WHERE name = ?", _NAME)


def _hashes(key: str) -> list[str]:
    """Of the key as it was typed, and as a whole path."""
    spellings = key, str(Path(key).resolve())
    return [hashlib.sha256(storable(text).encode()).hexdigest()[:16] for text in spellings]
