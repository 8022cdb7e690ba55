"""The unit that finding facts hands to removing them: a word, a mark, or a whole fact."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from cutline.text.stopwords import word_set

LABEL_ENDS = word_set(": ： — – - | ]")
SEPARATORS = LABEL_ENDS - {"]"} | word_set(", ; / ， 、 ، ·")
STOPS = word_set(". ! ? … 。 ！ ？ ؟")
_CAPITAL_INSIDE = re.compile(r"(?:[dl]['’]|[ae]l-)[A-Z]")


class Kind(Enum):
    NAME = auto()
    DATE = auto()
    AMOUNT = auto()
    AGE = auto()
    SIDE = auto()  # a patient's left or right
    LABEL = auto()  # a catalogue number or figure reference
    ASIDE = auto()  # outside the grammar of its sentence: a credit, a panel letter


@dataclass(slots=True)
class Word:
    text: str
    spaced: bool = True  # whether a space comes before it
    kind: Kind | None = None  # None for anything but a fact
    tag: str = ""  # part of speech
    lower: str = field(init=False)
    stem: str = field(init=False)  # in lower case, without a possessive ending

    def __post_init__(self) -> None:
        self.lower = self.text.lower().replace("’", "'")
        self.stem = self.lower.removesuffix("'s")

    @property
    def has_capital(self) -> bool:
        """True of "Quill", "d'Arcy" and "al-Amin", but not of "iPhone" or "non-Hodgkin"."""
        return self.text[:1].isupper() or bool(_CAPITAL_INSIDE.match(self.text))

    @property
    def is_mark(self) -> bool:
        return not self.kind and not self.text[:1].isalnum()


def spell(words: list[Word]) -> str:
    return "".join(" " * word.spaced + word.text for word in words).strip()


def fuse(words: list[Word], kind: Kind | None) -> Word:
    """Several words as one fact."""
    return Word(spell(words), words[0].spaced, kind)


def at(words: list[Word], index: int) -> Word:
    """The word at `index`, or an empty mark beyond either end."""
    return words[index] if 0 <= index < len(words) else _NOTHING


_NOTHING = Word("")
