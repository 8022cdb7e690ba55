"""What any method can be asked. A method's own settings stand beside it, in a dataclass."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, cast

from cutline.errors import CutlineError
from cutline.options import Count, NonNegative, Positive, PositiveInt, converted, types_of
from cutline.text.words import says, says_any, words_of

T = TypeVar("T")
LIMITS = "max_words", "require", "ban"


@dataclass(frozen=True, init=False)
class Settings:
    """Keywords other than these fields are for single methods, as in `Settings(radius=0.1)`."""

    weights: str | Mapping[str, float] | None = None  # entropy, equal, or by criterion
    alternatives: Count = 3
    review_below: NonNegative = 0.6  # a confidence
    concept_threshold: Positive = 0.35  # the least probability of a detected concept
    subject: str = ""  # what to call the main subject
    read_text: Literal["auto", "always", "never"] = "auto"
    # Only for a method that `accepts` them
    detailed: bool = False  # two to four sentences
    max_words: PositiveInt | None = None
    require: tuple[str, ...] = ()
    ban: tuple[str, ...] = ()

    per_method: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __init__(self, /, **values: Any) -> None:
        values |= {n: (values[n],) for n in ("require", "ban") if isinstance(values.get(n), str)}
        others = {name: values.pop(name) for name in list(values) if name not in types_of(Settings)}
        fields = converted(Settings, values)
        vars(self).update(fields, per_method={**fields.get("per_method", {}), **others})
        if both := {w.lower() for w in self.require} & {w.lower() for w in self.ban}:
            raise CutlineError(f"{min(both)!r} is both required and banned; drop one")

    def allows(self, text: str) -> bool:
        """Whether a caption keeps to the `LIMITS`."""
        return (
            len(words_of(text)) <= (self.max_words or len(text))
            and all(says(text, phrase) for phrase in self.require)
            and not says_any(text, self.ban)
        )

    def of(self, kind: type[T]) -> T:
        """A method's own settings: the dataclass `kind`, with what was given for its fields."""
        names = types_of(cast(type, kind))
        given = {name: value for name, value in self.per_method.items() if name in names}
        return kind(**converted(kind, given))
