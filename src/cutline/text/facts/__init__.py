"""Leave out of a caption what is true only of the picture that it was written for."""

from cutline.text.facts.generalise import Generalised, generalise, stems
from cutline.text.facts.names import Names

__all__ = ["Generalised", "Names", "generalise", "stems"]
