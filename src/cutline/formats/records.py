"""What every reader takes, yields and reports."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Record:
    """One example: captions, with an image, a vector or neither."""

    key: str  # its identity in a library: an image's resolved path, or `source#id`
    captions: tuple[str, ...]
    image: Path | bytes | None = field(default=None, repr=False)
    vector: np.ndarray | None = field(default=None, repr=False, compare=False)  # as stored
    encoder: str | None = None  # who made the vector
    group: str | None = None  # related images stay on one side of any split
    id: int | str | None = None  # the set's own id, as results files use it
    keywords: tuple[str, ...] = ()  # from a table's column of that name


@dataclass(frozen=True)
class Entry:
    """An example as its file states it: nothing looked up, checked or filtered yet."""

    captions: tuple[str, ...]
    id: int | str | None = None
    image: str | Path | bytes | None = None  # a str is a name still to be found
    vector: np.ndarray | None = field(default=None, compare=False)
    encoder: str | None = None
    group: str | None = None
    split: str | None = None
    keywords: tuple[str, ...] = ()
    may_be_missing: bool = False  # research sets list images that their users do not have
    drafts: frozenset[str] = frozenset()  # fingerprints of Cutline's unreviewed captions
    picture: str | None = None  # its image's fingerprint; "" if Cutline's table lacks it


@dataclass(frozen=True)
class ReadOptions:
    """Say only what cannot be recognised."""

    images: Path | None = None  # the folder that image names are relative to
    split: str | None = None  # one name, several with commas, or "all"
    image_column: str | None = None
    caption_column: str | None = None
    group_column: str | None = None
    encoder: str | None = None  # who made the vectors, where their file does not say
    encoding: str | None = None  # for text that is not UTF-8, UTF-16 or Windows-1252
    extension: str | None = None  # of text sidecars, besides .txt and .caption
    strict: bool = False  # never guess which picture a name means


@dataclass
class Report:
    """What a run did not take: counts by reason, and (name, cause) for each fault."""

    passed_over: Counter[str] = field(default_factory=Counter)
    failures: list[tuple[str, str]] = field(default_factory=list)

    def unreadable(self, error: OSError) -> None:
        """For `os.walk`."""
        self.failures.append((str(error.filename), str(error.strerror)))

    def passed_over_lines(self, hints: Mapping[str, str] | None = None) -> list[str]:
        """`hints` tell, for some reasons, how to take those too."""
        asides = {reason: f" ({hint})" for reason, hint in (hints or {}).items()}
        counts = (+self.passed_over).items()
        return [f"Passed over {n:,}: {reason}{asides.get(reason, '')}." for reason, n in counts]
