"""Mark a caption's least supported words, and say it without the phrase that holds one."""

from collections.abc import Sequence
from typing import Any

from cutline.text.modifiers import without_word
from cutline.text.stopwords import STOP_WORDS
from cutline.text.words import carried_over, words

DOUBTFUL_ABOVE = 0.15  # the probability that a word is false; an ordinary word has about 0.02


def doubtful_phrases(text: str, doubts: Sequence[float]) -> list[dict[str, Any]]:
    """The caption, then each shorter form of it that still has a word in doubt.

    Each has its `text` and the places of its `marked` words and, where the most doubtful that
    can go is not the subject, the `phrase` to drop and the text `without` it.
    """
    forms: list[dict[str, Any]] = []
    while len(said := text.split()) == len(doubts) and (marked := _marked(said, doubts)):
        forms.append({"text": text, "marked": marked})
        choices = (without_word(text, at) for at in sorted(marked, key=lambda at: -doubts[at]))
        if not (shorter := next(filter(None, choices), "")):
            break
        stays = carried_over([1] * len(shorter.split()), shorter, text)
        gone = " ".join(word for word, is_kept in zip(said, stays, strict=True) if not is_kept)
        forms[-1] |= {"phrase": gone.rstrip(".!?,"), "without": shorter}
        text, doubts = shorter, carried_over(doubts, text, shorter)
    return forms


def _marked(said: list[str], doubts: Sequence[float]) -> list[int]:
    return [
        at
        for at, word in enumerate(said)
        if doubts[at] > DOUBTFUL_ABOVE and not STOP_WORDS.issuperset(words(word))
    ]
