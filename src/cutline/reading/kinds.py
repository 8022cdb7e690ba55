"""Whether a picture seems to hold text, and what kind of picture it is, by the tagger's terms.

The thresholds are the tagger's probabilities. docs/results.md tells what they were chosen on.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutline.probability import expit
from cutline.reading import documents
from cutline.reading.page import Page
from cutline.tagging.tagger import load_tagger
from cutline.text.words import words

_SIGNS = ("sign", "street sign", "road sign", "stop sign", "neon sign", "storefront", "billboard")
_PRINT = (
    *("screenshot", "chart", "graph", "diagram", "map", "infographic"),
    *("document", "page", "receipt", "newspaper", "ticket", "certificate", "business card", "menu"),
    *("text", "lettering", "handwriting", "notice", "plaque", "whiteboard", "chalkboard", "label"),
    *("logo", "poster", "banner", "advertisement", "book cover", "meme", "comic"),
)
_SIGN_FROM, _PRINT_FROM = 0.4, 0.3
_MENTIONED_FROM = 0.2
_KIND_FROM = 0.45
_RECEIPT_FROM = 0.5  # a receipt is a document too, and often more surely
_VARIETY_LEAD = 0.2  # over the next variety, or else the picture goes by its kind's name

# For each kind, the terms that are its varieties: from what probability, and what to call them.
_VARIETIES: dict[str, dict[str, tuple[float, str]]] = {
    "screenshot": {
        "terminal": (0.35, "screenshot of a terminal"),
        "code": (0.6, "screenshot of code"),
        "table": (0.7, "screenshot of a table"),
        "dialog box": (0.5, "screenshot of a dialog box"),
        "form": (0.7, "screenshot of a form"),
        "calendar": (0.6, "screenshot of a calendar"),
        "web page": (0.6, "screenshot of a web page"),
        "settings": (0.7, "screenshot of a settings page"),
    },
    "chart": {
        "bar chart": (0.4, "bar chart"),
        "line chart": (0.5, "line chart"),
        "scatter plot": (0.6, "scatter plot"),
        "pie chart": (0.6, "pie chart"),
        "box plot": (0.6, "box plot"),
        "area chart": (0.6, "area chart"),
        "heatmap": (0.6, "heat map"),
        "map": (0.6, "map"),
    },
    "diagram": {"flowchart": (0.6, "flowchart"), "map": (0.6, "map")},
    "document": {
        "form": (0.4, "printed form"),
        "mathematics": (0.7, "page of mathematics"),
        "handwriting": (0.7, "handwritten page"),
        "newspaper": (0.6, "newspaper page"),
    },
    "receipt": {"transit ticket": (0.7, "ticket")},
}
_ALSO_CALLED = {
    "screenshot": (),
    "chart": ("graph", "plot", "histogram", "map", "diagram"),
    "diagram": ("flowchart", "graph", "chart", "drawing", "illustration", "figure", "map"),
    "document": ("page", "letter", "form", "sheet", "note", "slide", "screenshot"),
    "receipt": ("invoice", "bill"),
}
_CHARTS = ("chart", "bar chart", "line chart", "scatter plot", "pie chart", "box plot")
_INTERFACE = ("software", "user interface", "button")


@dataclass(frozen=True)
class Kind:
    name: str  # "screenshot", "chart", "diagram", "document" or "receipt"
    noun: str  # what a caption calls it: "bar chart"
    probability: float

    def is_named_in(self, text: str) -> bool:
        return not {self.name, *_ALSO_CALLED[self.name]}.isdisjoint(words(text))


def holds_text(vectors: np.ndarray) -> np.ndarray:
    """SigLIP 2's unit vectors [..., 768] -> bool [...]: whether each picture is worth reading."""
    return holds_print(vectors) | (_probabilities(vectors, _SIGNS).max(-1) >= _SIGN_FROM)


def mentions_text(caption: str, vector: np.ndarray) -> bool:
    """Whether a caption speaks of writing that the tagger half sees too."""
    terms = [term for term in (*_SIGNS, *_PRINT) if term in words(caption)]
    return bool(terms) and bool(_probabilities(vector, terms).max() >= _MENTIONED_FROM)


def holds_print(vectors: np.ndarray) -> np.ndarray:
    """The same, of text that may be smaller than a sign's."""
    return _probabilities(vectors, _PRINT).max(-1) >= _PRINT_FROM


def kind_of(vector: np.ndarray, page: Page) -> Kind | None:
    """None for what is more picture than text: a photograph of a sign, a poster, a meme."""
    found = _ranked(vector, [*_VARIETIES, "meme"])
    found["chart"] = float(_probabilities(vector, _CHARTS).max())
    name, probability = max(found.items(), key=lambda pair: pair[1])
    if name == "meme" or probability < _KIND_FROM:
        return None
    if name == "document" and (found["receipt"] >= _RECEIPT_FROM or documents.is_till_roll(page)):
        name = "receipt"
    return Kind(name, _noun(vector, name, page), probability)


def _noun(vector: np.ndarray, name: str, page: Page) -> str:
    if name == "document" and documents.is_academic(page):
        return f"{'two-column ' * documents.has_two_columns(page)}page of academic writing"
    (term, best), *others = _ranked(vector, list(_VARIETIES[name])).items()
    least, noun = _VARIETIES[name][term]
    if best >= least and all(best - other >= _VARIETY_LEAD for _, other in others):
        return noun
    if name == "screenshot" and _probabilities(vector, _INTERFACE).max() >= _KIND_FROM:
        return "screenshot of a software interface"
    return "page of text" if name == "document" and documents.is_prose(page) else name


def _ranked(vector: np.ndarray, terms: Sequence[str]) -> dict[str, float]:
    found = zip(terms, _probabilities(vector, terms).tolist(), strict=True)
    return dict(sorted(found, key=lambda pair: -pair[1]))


def _probabilities(vectors: np.ndarray, terms: Sequence[str]) -> np.ndarray:
    """[..., terms]. These few rows of the tagger cost a thousandth of the whole."""
    tagger = load_tagger()
    rows = [tagger.places[term] for term in terms]
    return expit((vectors - tagger.mean) @ tagger.weight[rows].T + tagger.bias[rows])
