"""Methods by name. Another package adds one through the entry-point group `cutline.methods`."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from typing import TypeVar

import numpy as np

from cutline.errors import CutlineError
from cutline.methods.criteria import criterion, decision_matrix
from cutline.methods.postprocess import each_picture, verbatim_caption
from cutline.methods.query import Batch, Query
from cutline.methods.ranking import Candidate, rank, weight_vector
from cutline.methods.results import Caption
from cutline.methods.settings import LIMITS, Settings
from cutline.options import types_of
from cutline.reading import require_engine
from cutline.runtime.devices import Device
from cutline.store.view import View

__all__ = ["METHODS", "Method", "criterion", "find_method", "method", "register"]

Proposer = TypeVar("Proposer", bound=Callable[[Query], str | Sequence[str | Candidate]])
_RETIRED_SETTING = "forecast_pull"  # release 0.1.0 documents it


@dataclass(frozen=True)
class Method:
    name: str
    run: Callable[[Batch], list[Caption]]
    criteria: tuple[str, ...] = ()  # that a user may weigh
    settings: type | None = None  # the dataclass of its own settings
    accepts: tuple[str, ...] = ()  # which of `LIMITS` and "detailed" it can honour
    requires: str | None = None  # the trained part without which it cannot run
    uses_starter: bool = False  # for pictures that the user's library does not know
    stand_in: str | None = None  # a quicker method, for a bare vector or while a person waits
    preload: Callable[[View, Device], None] | None = None  # models that a bare vector misses

    def caption(self, batch: Batch) -> list[Caption]:
        """One for each picture."""
        return [replace(c, evidence=replace(c.evidence, method=self.name)) for c in self.run(batch)]

    def check(self, settings: Settings) -> None:
        """Refuse what it cannot honour, before any picture is read.

        Other methods' settings are passed over, so that one `Settings` can serve a comparison.
        """
        for name in (*LIMITS, "detailed"):
            if getattr(settings, name) and name not in self.accepts:
                able = sorted(other.name for other in METHODS.values() if name in other.accepts)
                raise CutlineError(f"{self.name} does not take {name}; use {' or '.join(able)}")
        _check_names(settings)
        if self.settings:
            settings.of(self.settings)
        if settings.read_text == "always":
            require_engine()
        if settings.weights is not None and self.criteria:
            weight_vector(np.zeros((1, len(self.criteria))), self.criteria, settings.weights)


METHODS: dict[str, Method] = {}


def register(*methods: Method) -> None:
    METHODS.update({each.name: each for each in methods})


def method(
    name: str, *criteria: str, settings: type | None = None
) -> Callable[[Proposer], Proposer]:
    """Register a function that proposes a picture's captions: texts, or `Candidate`s.

    TOPSIS ranks them on the criteria, under entropy weights; with no criteria, the first wins.
    `settings` is a dataclass with defaults, which the function gets from `query.settings.of`.
    """
    if settings and (taken := types_of(settings).keys() & types_of(Settings)):
        raise CutlineError(f"every method has the setting {min(taken)!r}; rename that of {name}")

    def decorate(propose: Proposer) -> Proposer:
        def caption(query: Query) -> Caption:
            proposed = propose(query)
            listed = [proposed] if isinstance(proposed, str) else proposed
            candidates = [Candidate(c, name) if isinstance(c, str) else c for c in listed]
            if not (candidates and all(candidate.text.strip() for candidate in candidates)):
                raise CutlineError(f"the method {name} proposed no caption, or an empty one")
            matrix = decision_matrix(query, candidates, criteria)
            ranking = rank(candidates, matrix, criteria, query.settings.weights)
            sources = {candidate.source for candidate in candidates}
            used = [hit for hit in query.neighbours if hit.key in sources]
            return verbatim_caption(query, ranking, used)

        register(Method(name, each_picture(caption), criteria, settings))
        return propose

    return decorate


def find_method(name: str) -> Method:
    """An entry point of this name is loaded first, if need be: its module registers the method."""
    if name in METHODS:
        return METHODS[name]
    installed = entry_points(group="cutline.methods")
    if name not in installed.names:
        known = sorted({*METHODS, *installed.names})
        raise CutlineError(f"unknown method {name!r}; choose from {', '.join(known)}")
    installed[name].load()
    if name not in METHODS:
        raise CutlineError(f"{installed[name].module} registers no method named {name!r}")
    return METHODS[name]


def _check_names(settings: Settings) -> None:
    kinds = [Settings, *(each.settings for each in METHODS.values() if each.settings)]
    known = {name for kind in kinds for name in types_of(kind)} - {"per_method"}
    for name in settings.per_method:
        if name == _RETIRED_SETTING:
            warnings.warn(f"{name} no longer has any effect", FutureWarning, stacklevel=2)
        elif name not in known:
            raise CutlineError(f"unknown setting {name!r}; choose from {', '.join(sorted(known))}")
