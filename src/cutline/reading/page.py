"""The text of one picture, and where each line of it lies."""

from dataclasses import dataclass
from typing import NamedTuple

LEGIBLE = 0.6  # lines read with less confidence are mostly icons and textures


class Box(NamedTuple):
    """In pixels of the page, from its top left corner."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    def overlaps(self, other: "Box") -> bool:
        """Whether they share a column."""
        return max(self.left, other.left) < min(self.right, other.right)

    def holds(self, other: "Box") -> bool:
        """Whether the other's centre is inside."""
        return self.left < other.x < self.right and self.top < other.y < self.bottom


@dataclass(frozen=True)
class Line:
    text: str  # empty if the detector found a line and nothing could be read in it
    confidence: float  # the mean probability of its characters
    word_confidences: tuple[float, ...]  # the probability of each word's least certain character
    box: Box
    length_px: float  # along the line, however it is turned
    thickness_px: float
    vertical: bool = False

    @property
    def is_slanted(self) -> bool:
        """As a chart's crowded labels are."""
        return min(self.box.bottom - self.box.top, self.box.right - self.box.left) > (
            self.thickness_px + self.length_px / 4
        )


@dataclass(frozen=True)
class Page:
    lines: tuple[Line, ...]  # from top to bottom, and each row from left to right
    width: int
    height: int
    outlines: tuple[Box, ...] = ()  # drawn in red, to point something out

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines if line.confidence >= LEGIBLE)
