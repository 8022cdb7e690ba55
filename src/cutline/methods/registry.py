"""Methods and criteria by name. A new one is a function and a registration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from numpy.typing import ArrayLike

from cutline.errors import CutlineError
from cutline.methods.query import Batch, Query
from cutline.methods.results import Candidate, Caption

Proposer = Callable[[Query], list[Candidate]]
Criterion = Callable[[Query, Sequence[Candidate]], ArrayLike]  # a score each; more is better
Score = TypeVar("Score", bound=Criterion)


@dataclass(frozen=True)
class Method:
    """A recipe: where candidates come from, and what judges them. Ties go to the first proposed."""

    name: str
    propose: Proposer
    criteria: tuple[str, ...]
    published: bool = True  # then: the named library alone, raw scores, and no rewriting
    uses_starter: bool = False  # whether it captions pictures that the library does not know
    uses_large_writer: bool = False


@dataclass(frozen=True)
class Pipeline:
    """A method that runs its own steps."""

    name: str
    caption_batch: Callable[[Batch], list[Caption]]
    criteria: tuple[str, ...]
    published: bool = False
    uses_starter: bool = True
    uses_large_writer: bool = False


METHODS: dict[str, Method | Pipeline] = {}
CRITERIA: dict[str, Criterion] = {}


def method(
    name: str, *criteria: str, published: bool = True, uses_starter: bool = False
) -> Callable[[Proposer], Proposer]:
    def register(propose: Proposer) -> Proposer:
        METHODS[name] = Method(name, propose, criteria, published, uses_starter)
        return propose

    return register


def criterion(name: str) -> Callable[[Score], Score]:
    def register(score: Score) -> Score:
        CRITERIA[name] = score
        return score

    return register


def measured(*names: str) -> None:
    """Register criteria that are simply what the proposer measured; 0 where it did not."""
    for name in names:
        CRITERIA[name] = lambda _, found, name=name: [c.measures.get(name, 0.0) for c in found]  # type: ignore[misc]


def find_method(name: str) -> Method | Pipeline:
    if name not in METHODS:
        raise CutlineError(f"unknown method {name!r}; choose from {', '.join(sorted(METHODS))}")
    return METHODS[name]
