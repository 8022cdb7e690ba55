"""Say less: leave one adjective, count or phrase out of an English sentence."""

from collections.abc import Iterator, Sequence

from cutline.text.fluency import is_fluent
from cutline.text.inflection import indefinite_article
from cutline.text.sentences import sentences
from cutline.text.stopwords import PREPOSITIONS, word_set
from cutline.text.tagger import tag
from cutline.text.words import join, tokens

_SEVERAL = word_set("three four five six seven eight")
_BINDS = "CCONJ", "ADV", "PUNCT"  # "red and white", "very old": the rest would dangle
_OPENS_PHRASE = (PREPOSITIONS - {"of", "to"}) | {"and", "while"}
_OPENS_CLAUSE = word_set(", ; that which")
_FEWEST_LEFT = 5  # words
_ENDS = ".!?"


def without_modifiers(sentence: str) -> dict[int, str]:
    """For each word that can go, by its place among the spaced words, the sentence without it."""
    said, tags = _tagged(sentence)
    plainer = {}
    for at, word in enumerate(said[:-1]):
        before, after = said[:at], said[at + 1 :]
        if word.lower() in _SEVERAL and tags[at + 1] != "ADP":
            plainer[at] = _joined([*before, "several", *after])
        elif (
            tags[at] == "ADJ"
            and tags[at + 1] in ("NOUN", "ADJ")
            and not (at and tags[at - 1] in _BINDS and tags[at - 2] != "NOUN")
            and "," not in "".join(said[max(at - 1, 0) : at + 1])
        ):
            if before and before[-1].lower() in ("a", "an"):
                before[-1] = indefinite_article(after[0])
            plainer[at] = _joined([*before, *after])
    return plainer


def without_phrases(sentence: str) -> list[str]:
    """The sentence without what its subject wears or has, and without its last phrase.

    Neither leaves a bare subject, nor a verb such as "stands" with nowhere to do it.
    """
    said, tags = _tagged(sentence)
    verbs = (at for at in range(2, len(said) - 1) if tags[at] == "VERB")
    verb = next((at for at in verbs if _is_finite(said, at)), 0)
    plainer = []
    if extra := next((at for at in range(2, verb) if said[at] in ("in", "with")), 0):
        plainer.append([*said[:extra], *said[verb:]])
    starts = (at for at in _phrase_starts(said[:-1]) if said[at] in _OPENS_PHRASE)
    if ends := [at for at in starts if tags[at - 1] in ("NOUN", "PROPN")]:
        plainer.append(said[: ends[-1]])
    return [_joined(kept) for kept in plainer if len(kept) >= _FEWEST_LEFT]


def beginnings(text: str) -> Iterator[str]:
    """Ever shorter beginnings that end with a sentence or, in the first, before a phrase."""
    said = sentences(text)
    for count in range(len(said) - 1, 0, -1):
        yield " ".join(said[:count])
    first = tokens(said[0])
    for start in reversed(_phrase_starts(first)):
        yield join(first[:start])


def without_word(text: str, at: int) -> str:
    """The text less the spaced word at this place: alone, with its phrase or with its sentence.

    Gives "" for the subject of the first sentence.
    """
    said = text.split()
    stops = [end for end, word in enumerate(said, 1) if word[-1] in _ENDS]
    start = max((stop for stop in stops if stop <= at), default=0)
    end = min((stop for stop in stops if stop > at), default=len(said))
    whole = " ".join(said[start:end])
    sentence = whole.rstrip(_ENDS)
    plainer = without_modifiers(sentence).get(at - start) or _without_phrase(sentence, at - start)
    if plainer:  # a house style keeps its own first letter and full stop
        first = plainer[0].lower() if whole[0].islower() else plainer[0]
        plainer = first + plainer[1:-1] + whole.removeprefix(sentence)
    elif not start:
        return ""
    return " ".join(filter(None, [*said[:start], plainer, *said[end:]]))


def _without_phrase(sentence: str, at: int) -> str:
    said, tags = _tagged(sentence)
    places = range(2, said.index("while") if "while" in said else len(said))
    verbs = (v for v in places if tags[v] in ("VERB", "AUX") and tags[v - 1] not in ("DET", "ADJ"))
    opens = {*_phrase_starts(said), *verbs, *(place for place in places if said[place] == "to")}
    opens = {place for place in opens if "".join(said[:place]).count('"') % 2 == 0}  # unquoted
    starts = [place for place in opens if place - 1 not in opens]  # "sitting on" opens one phrase
    if not (start := max((place for place in starts if place <= at), default=0)):
        return ""
    end = min((place for place in starts if place > at), default=len(said))
    if said[start] in PREPOSITIONS and said[end : end + 1] == ["and"]:
        start, end = start + 1, end + 1  # "with a cat and a dog" keeps "with a dog"
    elif said[end : end + 1] == ["and"] or PREPOSITIONS.isdisjoint(said[start:end]):
        end = len(said)  # what follows a verb and its object depends on them
    plainer = _joined([*said[:start], *said[end:]])
    return plainer if is_fluent(plainer) else ""


def _phrase_starts(said: Sequence[str]) -> list[int]:
    """The places, after a subject of two words, where a phrase or a clause begins."""
    openers = _OPENS_PHRASE | _OPENS_CLAUSE
    return [at for at in range(2, len(said)) if said[at].lower() in openers]


def _tagged(sentence: str) -> tuple[list[str], list[str]]:
    """Its spaced words, and their parts of speech."""
    said = sentence.removesuffix(".").split()
    [tags] = tag([[word.lower().rstrip(",") for word in said]])
    return said, tags


def _is_finite(said: list[str], at: int) -> bool:
    return not said[at].endswith(("ing", "ed")) and said[at - 1] not in ("a", "an", "the", "and")


def _joined(said: list[str]) -> str:
    text = " ".join(said).rstrip(",")
    return f"{text[0].upper()}{text[1:]}."
