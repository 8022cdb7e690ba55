"""Mark a caption's least supported words, and say it without the phrase that holds one."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from cutline.methods.polish import is_sound
from cutline.text.modifiers import without_modifiers
from cutline.text.stopwords import PREPOSITIONS, STOP_WORDS
from cutline.text.tagger import tag

DOUBTFUL_ABOVE = 0.15  # the probability that a word is false; an ordinary word has about 0.02
_OPENERS = (PREPOSITIONS - {"of"}) | {"and", "while", "that", "which"}
_ENDS = ".!?"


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
        shorter = (without(said, at) for at in sorted(marked, key=lambda at: -doubts[at]))
        if not (text := next(filter(None, shorter), "")):
            break
        old, new = list(map(_bare, said)), list(map(_bare, text.split()))
        kept = {
            block.b + step: block.a + step
            for block in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
            for step in range(block.size)
        }
        gone = [word for at, word in enumerate(said) if at not in kept.values()]
        forms[-1] |= {"phrase": " ".join(gone).rstrip(f"{_ENDS},"), "without": text}
        said, doubts = (
            text.split(),
            [doubts[kept[at]] if at in kept else 0 for at in range(len(new))],
        )
    return forms


def without(said: Sequence[str], at: int) -> str:
    """The text less that adjective, that word's phrase or its further sentence; or ""."""
    stops = [end for end, word in enumerate(said, 1) if word[-1] in _ENDS]
    start = max((stop for stop in stops if stop <= at), default=0)
    end = min((stop for stop in stops if stop > at), default=len(said))
    sentence = said[start:end]
    plainer = without_modifiers(" ".join(sentence)).get(at - start)
    plainer = plainer or _without_phrase(sentence, at - start)
    if not (plainer or start):
        return ""
    return " ".join(filter(None, [*said[:start], plainer, *said[end:]]))


def _without_phrase(said: Sequence[str], at: int) -> str:
    bare = list(map(_bare, said))
    [tags] = tag([bare])

    def opens(place: int) -> bool:
        is_verb = tags[place] in ("VERB", "AUX") and tags[place - 1] not in ("DET", "ADJ")
        return place > 1 and (bare[place] in _OPENERS or is_verb)

    # "sitting next to" opens one phrase, not three.
    starts = [place for place in range(len(said)) if opens(place) and not opens(place - 1)]
    if not (start := max((place for place in starts if place <= at), default=0)):
        return ""
    end = min((place for place in starts if place > at), default=len(said))
    if end < len(said) and bare[end] == "and":  # "with a cat and a dog" keeps "with a dog"
        start, end = (start + 1, end + 1) if bare[start] in PREPOSITIONS else (start, len(said))
    text = " ".join([*said[:start], *said[end:]])
    if end == len(said):
        text = text.rstrip(",;") + said[-1][len(said[-1].rstrip(_ENDS)) :]
    return text if is_sound(text) else ""


def _bare(word: str) -> str:
    return word.lower().strip(f'{_ENDS},;:"') or word
