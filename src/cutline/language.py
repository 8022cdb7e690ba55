"""How a library writes."""

from dataclasses import dataclass, field
from functools import cached_property

from cutline.templates.classifier import Attributes
from cutline.text.facts import Names
from cutline.text.ngrams import Frequencies
from cutline.text.phrasing import Phrasing
from cutline.text.style import Style

_FEWEST_FOR_STYLE = 5  # captions


@dataclass(frozen=True, eq=False)
class Language:
    """What was counted in the captions."""

    frequencies: Frequencies
    style_json: str
    names_json: str
    captions: int  # how many were counted
    names_are_subjects: bool = False  # the starter's: "the Eiffel Tower" is nobody's private fact
    phrasing: Phrasing = field(default_factory=Phrasing)
    attributes: tuple[Attributes, ...] | None = None  # None if no template was looked for

    @property
    def has_style(self) -> bool:
        """One correction in lower case, or in German, says nothing about other pictures."""
        return self.captions >= _FEWEST_FOR_STYLE

    @property
    def is_foreign(self) -> bool:
        return self.has_style and self.names.language != "en"

    @cached_property
    def style(self) -> Style:
        return Style.from_json(self.style_json)

    @cached_property
    def names(self) -> Names:
        return Names.from_json(self.names_json)
