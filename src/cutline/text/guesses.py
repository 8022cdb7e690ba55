"""Find what a writer that reads no text and knows no faces can only have guessed."""

import re

from cutline.text.sentences import sentences
from cutline.text.stopwords import word_set

# Written with a capital or a digit, but kinds of thing.
_KINDS = word_set(
    """CT MRI SUV SUVs TV USB SLR CD DVD LED ATV RV BMX 3D Christmas Halloween Easter Santa Claus
    Buddha Labrador Dalmatian Pomeranian Siamese Chihuahua Rottweiler Doberman Gothic Ferris Earth
    Moon Sun Saturn Jupiter Mars Venn Feynman Joshua Windsor Gila Komodo"""
)
_PAIRS = re.compile(
    r"\b(?:German shepherd|French (?:fries|horn|bulldog|toast)|American flag|Union Jack|Milky Way"
    r"|Yorkshire terrier|Canada g(?:oose|eese)|Brussels sprouts|[A-Z]-[a-z]+)"
)
_QUOTING = re.compile(
    r"""["“”]|(?<!\w)'|\b(?:that|which) (?:says|reads)\b|\b(?:saying|titled|named)\b"""
    r"|\bthe (?:words?|name|phrase) \w"
)


def guesses(text: str) -> list[str]:
    """The names, numbers and quotations in an English text that is written in sentence case."""
    found = _QUOTING.findall(text)
    for sentence in sentences(text):
        rest = _PAIRS.sub(
            "", sentence[0].lower() + sentence[1:] if sentence[1:2] != "-" else sentence
        )
        found += [w for w in re.findall(r"\w*[A-Z\d]\w*", rest) if w not in _KINDS]
    return found
