"""How a library writes."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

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

    def in_style_of(self, other: "Language") -> "Language":
        """An English caption takes no German prefix or spelling."""
        return (
            _restyled(self, other.style_json) if other.has_style and not other.is_foreign else self
        )


@lru_cache(maxsize=4)
def _restyled(language: Language, style_json: str) -> Language:
    return replace(language, style_json=style_json)
