"""How much of a query a picture's captions, keywords and words say."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import snowballstemmer

from cutline.text.ngrams import Memo
from cutline.text.stopwords import STOP_WORDS
from cutline.text.words import words

_ACCENTS = re.compile("[\u0300-\u036f]")
_JOINTS = re.compile(r"['’]s\b|[-'’/_]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_GAIN = 0.1  # for the whole query: about the cosine that sets a fitting picture apart from others
_SHARE_POWER = 2  # the least at which captions cost other pictures nothing, on world/val
_PHRASE_GAIN = 1.25  # for the whole query, word for word


def terms_of(texts: Iterable[str]) -> str:
    """Stems with a space on each side, so that `in` finds a word or a phrase of one text.

    Two spaces part the texts, so results can be joined.
    """
    return "".join(f" {' '.join(stems)} " for text in texts if (stems := _stems(_words(text))))


def text_gains(query: str, terms: Sequence[str]) -> np.ndarray:
    """What to add to each picture's cosine, given its `terms_of`.

    Each word counts by its inverse document frequency, as in BM25.
    """
    said = _words(query)
    wanted = dict.fromkeys(_stems([word for word in said if word not in STOP_WORDS] or said))
    if not wanted:
        return np.zeros(len(terms))
    holds = np.array([_holding(f" {stem} ", terms) for stem in wanted])  # [words, pictures]
    counts = holds.sum(1)
    rarity = np.log1p((len(terms) - counts + 0.5) / (counts + 0.5))
    scores = (np.einsum("w,wp->p", rarity, holds) / rarity.sum()) ** _SHARE_POWER
    if len(said) > 1:
        whole = np.flatnonzero(holds.all(0))
        in_order = _holding(terms_of([query]), [terms[at] for at in whole.tolist()])
        scores[whole[in_order]] *= _PHRASE_GAIN
    return _GAIN * scores


def _holding(part: str, terms: Sequence[str]) -> np.ndarray:
    return np.frombuffer(bytes([part in text for text in terms]), bool)


def _words(text: str) -> list[str]:
    """Without case or accents. "Café's Wi-Fi 1,250" gives cafe, wi, fi, 1250."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return words(_JOINTS.sub(" ", _THOUSANDS.sub("", unicodedata.normalize("NFC", plain))))


def _stems(said: list[str]) -> list[str]:
    return [_stem[word] for word in said]


@Memo
def _stem(word: str) -> str:
    return snowballstemmer.stemmer("english").stemWord(word)  # threads cannot share a stemmer
