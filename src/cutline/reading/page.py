"""The text of one picture, and where each line of it lies."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    """Its box is in pixels of the page, from the top left corner."""

    text: str
    confidence: float  # the mean probability of its characters
    left: float
    top: float
    right: float
    bottom: float
    size: float  # across the line, whichever way it runs


@dataclass(frozen=True)
class Page:
    lines: tuple[Line, ...]  # from top to bottom, and each row from left to right
    width: int
    height: int

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)
