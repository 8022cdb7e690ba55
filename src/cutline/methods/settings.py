"""Everything about a method that can be set. The pages on each method explain the fields."""

from collections.abc import Mapping
from dataclasses import dataclass

from cutline.errors import CutlineError
from cutline.options import check_numbers


@dataclass(frozen=True)
class Settings:
    # Any method
    weights: str | Mapping[str, float] | None = None  # entropy, equal, or by criterion
    alternatives: int = 3
    review_below: float = 0.6
    subject: str = ""  # what to call the main subject
    read_text: str = "auto"  # or always, or never
    # The adaptive neighbourhood (eq. 1)
    radius: float = 0.25
    min_neighbours: int = 1
    max_neighbours: int = 100
    # mcdm
    concept_threshold: float = 0.35
    shortlist: int = 50
    shortlist_by_concepts: bool = True  # or else by the q vector, whatever was detected
    match_threshold: float = 0.85  # H
    missing_penalty: float = 1 / 2  # P when the caption has fewer terms than the image (eq. 6)
    surplus_penalty: float = 1 / 3  # P when it has more
    # sumbasic and kl
    density_neighbours: int = 25
    density_smoothing: float = 1.0  # the whole library's weight, against 1 for the captions' own
    # consensus
    consensus_neighbours: int = 60  # k
    consensus_peers: int = 125  # m
    # isia
    isia_supplement: bool = True  # append the nearest image's caption when that image is near
    isia_scaled: bool = True  # measure the distance with each feature scaled to [0, 1]
    isia_threshold: float = 0.0  # 0 for the one that training found
    isia_remove_unk: bool = True
    isia_repeats: bool = True  # as published, an LSTM may say the same phrase again and again
    isia_beam: int = 2
    # auto
    detailed: bool = False  # two to four sentences
    # auto, fast, library and reuse
    max_words: int | None = None
    require: tuple[str, ...] = ()
    ban: tuple[str, ...] = ()
    # reuse and library
    searched: int = 100
    search_temperature: float = 0.015
    neighbour_temperature: float = 0.03
    finalists: int = 12
    beam: int = 8

    def __post_init__(self) -> None:
        zero_suits = """alternatives review_below radius missing_penalty surplus_penalty
            isia_threshold"""
        check_numbers(self, zero_suits.split())
        if self.read_text not in ("auto", "always", "never"):
            raise CutlineError(f"read_text is {self.read_text!r}; choose auto, always or never")
        for name in ("require", "ban"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        if both := {w.lower() for w in self.require} & {w.lower() for w in self.ban}:
            raise CutlineError(f"{min(both)!r} is both required and banned; drop one")

    @property
    def constrained(self) -> bool:
        return bool(self.max_words or self.require or self.ban)
