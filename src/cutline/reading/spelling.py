"""What a reading's spelling tells of whether it is right."""

import re
import unicodedata
from collections.abc import Sequence

from cutline.reading.page import LEGIBLE, Line
from cutline.text.facts.lexicon import TERMS, lexicon
from cutline.text.stopwords import PREPOSITIONS, STOP_WORDS
from cutline.text.words import words

# The recogniser has no Cyrillic and only part of Greek. It writes these homoglyphs in their place,
# with full confidence, and drops the other letters. Ы comes out as "bI", П as "II" or "n".
_CYRILLIC, _GREEK = set("ABCEHIKMOPTXYabceknopxy"), set("ABEHIKMNOPTXYZ")
_VOUCHING = 0.75  # with so much of a page in a script that is read, the rest is taken to be too
_CERTAIN = 0.95
_OVERCONFIDENCE = 4  # the engine is about so many times too sure of a word that no dictionary has


def is_known(text: str) -> bool:
    """Whether an English dictionary has all its words."""
    known = lexicon()
    return all(w in known.common or w in known.names or w in TERMS for w in words(text))


def word_confidence(word: str, lowest: float) -> float:
    """A misread letter seldom leaves a word of the dictionary, and the longer it is the less."""
    if word in ("-", "–", "—", "·", "•"):  # one is as good as another
        return 1
    if len(word) == 2 and word.lower() in PREPOSITIONS:  # short, but there are few of them
        return 1 - (1 - lowest) / 6
    parts = re.split("[-/]", word.strip("\"'()[].,:;!?").removesuffix("'s"))
    if (letters := len("".join(parts))) < 3 or not all(map(str.isalpha, parts)):
        return lowest
    if is_known(" ".join(parts)):
        return 1 - (1 - lowest) / (letters - 1)
    return lowest**_OVERCONFIDENCE if word.isascii() else lowest


def rejoined(text: str, confidences: Sequence[float]) -> tuple[str, tuple[float, ...]]:
    """Without the spaces that uneven lettering puts inside words: "numbe r" is "number"."""
    found: list[tuple[str, float]] = []
    for word, confidence in zip(text.split(), confidences, strict=True):
        found.append((word, confidence))
        for count in (3, 2):
            pieces, chances = zip(*found[-count:], strict=True)
            if len(pieces) == count and _are_pieces(pieces):
                found[-count:] = [("".join(pieces), min(chances))]
    return " ".join(word for word, _ in found), tuple(confidence for _, confidence in found)


def _are_pieces(pieces: Sequence[str]) -> bool:
    are_words = all(w.lower() in STOP_WORDS or (len(w) > 2 and is_known(w)) for w in pieces)
    is_word = (word := "".join(pieces)).isalpha() and word[1:].islower() and len(word) > 4
    return is_word and not are_words and is_known(word)


def homoglyph_lines(lines: Sequence[Line]) -> set[Line]:
    """Those that may be Cyrillic or Greek read as Latin, such as "PECTOPAH"."""
    lettered = [line for line in lines if not line.text or any(map(str.isalpha, line.text))]
    suspects = {line for line in lettered if _is_suspect(line)}
    sound = (line for line in lettered if line.confidence >= LEGIBLE and line not in suspects)
    if sum(x.length_px for x in sound) >= _VOUCHING * sum(x.length_px for x in lettered):
        return set()
    return suspects


def _is_suspect(line: Line) -> bool:
    letters = set(filter(str.isalpha, line.text))
    if any(unicodedata.name(letter, "").startswith("GREEK") for letter in letters):
        return True
    if not (letters <= _CYRILLIC or letters <= _GREEK):
        return False
    said = " ".join(re.findall(r"[A-Za-z']+", line.text))
    return not (is_known(said) and min(line.word_confidences, default=0) >= _CERTAIN)
