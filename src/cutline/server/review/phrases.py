"""Mark a caption's least supported words, and say it without the phrase that holds one."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from cutline.text.modifiers import without_word
from cutline.text.stopwords import STOP_WORDS

DOUBTFUL_ABOVE = 0.15  # the probability that a word is false; an ordinary word has about 0.02


def doubtful_phrases(text: str, doubts: Sequence[float]) -> list[dict[str, Any]]:
    """The caption, then each shorter form of it that still has a word in doubt.

    Each has its `text` and the places of its `marked` words and, where the most doubtful that
    can go is not the subject, the `phrase` to drop and the text `without` it.
    """
    said, forms = text.split(), []
    if len(doubts) != len(said):
        return []
    while marked := [
        at
        for at, word in enumerate(said)
        if doubts[at] > DOUBTFUL_ABOVE and _bare(word) not in STOP_WORDS
    ]:
        forms.append({"text": text, "marked": marked})
        shorter = (without_word(text, at) for at in sorted(marked, key=lambda at: -doubts[at]))
        if not (text := next(filter(None, shorter), "")):
            break
        old, new = list(map(_bare, said)), list(map(_bare, text.split()))
        kept = {
            block.b + step: block.a + step
            for block in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
            for step in range(block.size)
        }
        gone = [word for at, word in enumerate(said) if at not in kept.values()]
        forms[-1] |= {"phrase": " ".join(gone).rstrip(".!?,"), "without": text}
        said, doubts = (
            text.split(),
            [doubts[kept[at]] if at in kept else 0 for at in range(len(new))],
        )
    return forms


def _bare(word: str) -> str:
    return word.lower().strip('.!?,;:"') or word
