"""How a library writes."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import ClassVar

from cutline.templates.classifier import Attributes
from cutline.text.facts import Names, generalise
from cutline.text.fluency import is_sound
from cutline.text.ngrams import Frequencies
from cutline.text.phrasing import Phrasing
from cutline.text.style import Style

_FEWEST_FOR_STYLE = 5  # captions


@dataclass(frozen=True, eq=False)
class Language:
    """What was counted in the captions."""

    PART: ClassVar[str] = "Language"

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


@lru_cache(maxsize=4096)
def generalised(text: str, language: Language) -> tuple[str, tuple[str, ...]]:
    """The text in the library's style and without its picture's facts, or ""; and those facts."""
    facts: tuple[str, ...] = ()
    if not language.names_are_subjects:
        general = generalise(text, language.names)
        text, facts = general.text, general.facts
    elif language.style == Style() and text[0].isupper():
        return text, facts  # the bank is written in this style, and its capitals are meant
    return (language.style.apply(text) if is_sound(text) else ""), facts
