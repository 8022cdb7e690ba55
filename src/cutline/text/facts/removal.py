"""Take facts out of a sentence where the rest stands without them. Nothing is said in their place.

A fact may be a modifier, an apposition, a prepositional phrase or an item between marks. Anywhere
else it takes its clause with it, or the whole sentence.
"""

import re
from typing import NamedTuple

from cutline.text.facts.lexicon import ANIMALS, LOCATIVES, NAMING, PICTURE_WORDS, ROLES, may_be_verb
from cutline.text.facts.word import LABEL_ENDS, SEPARATORS, STOPS, Kind, Word, at, fuse
from cutline.text.inflection import indefinite_article
from cutline.text.stopwords import DETERMINERS, PREPOSITIONS, STOP_WORDS, word_set
from cutline.text.tagger import tag

# Verbs that say nothing once their complement has gone.
_EMPTY_VERBS = NAMING | word_set(
    """measure measures measured measuring weigh weighs weighed weighing cost costs costing priced
    exceeding exceeds reaching spanning says say saying reads read reading labeled labelled marked
    dated dating taken photographed pictured located situated based built founded born made served
    obtained performed acquired erected completed established bound headed sponsored owned operated
    identified known states stating look looks looking"""
)
_FOREIGN_PREPOSITIONS = word_set("in im am um bei aus nach à en em au op в")
_LONG_PREPOSITION = re.compile(
    r"\b(?:(?:in front|on top|in the (?:middle|heart|centre|center)|out|outside|off|ahead) of"
    r"|(?:just )?(?:north|south|east|west) of|(?:away|across) from"
    r"|(?:next|close|prior|up|due|back|compared) (?:to|with)|(?:with|of|at|to) an? (?:\w+ )?"
    r"(?:diameter|size|length|height|depth|weight|density|value|price|speed) of)$"
)
_CLOSERS = {"(": ")", "[": "]", "（": "）", '"': '"', "“": "”", "„": "“", "«": "»"}
_HALVES = word_set("lobe aspect half horn wing ala branch")  # "one lobe", not "the lobe"
_STAND_INS = {Kind.NAME: "man", Kind.DATE: "night", Kind.LABEL: "it", Kind.ASIDE: ","}
_BOUNDS = SEPARATORS | STOPS | {""}
_VERBS = ("VERB", "AUX")
_FEWEST_WORDS = 3  # before a clause that is dropped


class Cut(NamedTuple):
    start: int
    end: int
    put: str = ""  # an article or the like, which the rest needs


def without_facts(words: list[Word], english: bool) -> list[Word]:
    """The sentence without its facts; empty if it cannot stand so."""
    words = _joined(_folded(words))
    if english:
        read = [_STAND_INS.get(word.kind, "large") if word.kind else word.lower for word in words]
        for word, pos in zip(words, tag([read])[0], strict=True):
            word.tag = pos
    while facts := [i for i, word in enumerate(words) if word.kind]:
        cut = _english(words, facts[0]) if english else _foreign(words, facts[0])
        if cut is None:
            return []
        _apply(words, cut)
    return words


def _folded(words: list[Word]) -> list[Word]:
    """A bracket or quotation that holds a fact is one fact."""
    for start, word in enumerate(words):
        if word.text in _CLOSERS and _CLOSERS[word.text] in (later := _texts(words[start + 1 :])):
            end = start + later.index(_CLOSERS[word.text]) + 2
            if any(inner.kind for inner in words[start:end]):
                whole = fuse(words[start:end], Kind.ASIDE if word.text in "([（" else Kind.NAME)
                words[start:end] = [whole]
    return words


def _joined(words: list[Word]) -> list[Word]:
    """Make one fact of "Ann and Tom", "Elmsford, Ohio" or "May to June"."""
    joined: list[Word] = []
    for i, word in enumerate(words):
        first, link = at(joined, len(joined) - 2), at(joined, len(joined) - 1)
        after = at(words, i + 1)
        listed = link.text == "," and (after.is_mark or after.lower in PREPOSITIONS | {"and"})
        linked = listed or link.lower in ("and", "&", "or", "to", "-", "–")
        size = 2 if linked and first.kind is word.kind else link.kind is word.kind
        if word.kind and size:
            joined[-size:] = [fuse([*joined[-size:], word], word.kind)]
        else:
            joined.append(word)
    return joined


def _foreign(words: list[Word], i: int) -> Cut | None:
    """With no grammar to go by, only what marks set off, or a place or date that ends a phrase."""
    before, after = at(words, i - 1), at(words, i + 1)
    if words[i].kind is Kind.ASIDE:
        return Cut(i, i + 1)
    ends = after.text in _BOUNDS or after.lower in _FOREIGN_PREPOSITIONS
    if before.lower in _FOREIGN_PREPOSITIONS and ends:
        return Cut(i - 1, i + 1) if i > _FEWEST_WORDS else None
    labelled = words[i].kind is not Kind.NAME and at(words, i - 2).text in SEPARATORS  # "Nr 38"
    apart = after.text in _BOUNDS and (before.text in _BOUNDS or labelled)
    is_subject = not i and words[i].kind is Kind.NAME and after.text not in LABEL_ENDS
    if not apart or (is_subject and not at(words, i + 2).kind):
        return None
    return Cut(i - (before.text not in _BOUNDS), i + 1)


def _english(words: list[Word], i: int) -> Cut | None:
    fact, before, after = words[i], at(words, i - 1), at(words, i + 1)
    start = _phrase_start(words, i)
    governor = at(words, start - 1)
    if fact.kind is Kind.ASIDE:
        return Cut(i, i + 1) if i or after.tag not in _VERBS else Cut(0, 1, "the image")
    if fact.kind is Kind.SIDE:
        return _side(words, i)
    if fact.kind is Kind.NAME:
        if (role := fact.lower.split()[0]) in ROLES and " and " not in fact.lower:
            role += fact.lower.removeprefix(fact.stem)
            return Cut(i, i + 1, role if start < i else f"the {role}")
        if fact.lower != fact.stem and not after.is_mark and after.lower not in STOP_WORDS:
            return Cut(start, i + 1, "the")
    if before.text in _BOUNDS and after.text in _BOUNDS:
        return _item(words, i)
    if before.lower in _EMPTY_VERBS:
        return _with_verb(words, i - 1, i + 1)
    if after.lower == "of" and start == i and fact.kind is Kind.AMOUNT:
        return Cut(i, i + 2)  # "after 12 months of therapy"
    if before.lower in ("a", "an") and after.text == ",":
        return Cut(i, i + 2)  # "a 5 cm, thin-walled cyst"
    if _is_modifier(words, i):
        return Cut(i, i + 1, "the" if fact.lower.startswith("the ") else "")
    if governor.lower in PREPOSITIONS:
        return _with_preposition(words, start - 1, i)
    if fact.kind is Kind.LABEL and not i and after.tag in _VERBS:
        return Cut(0, 1, "the image")  # "Figure 2 shows"
    is_noun = before.tag == "NOUN" and before.lower not in STOP_WORDS
    if fact.kind is Kind.NAME:  # "her dog Rex", but not "a man hugs Rex", whatever the tagger says
        is_noun = is_noun and not before.lower.endswith(("s", "ing")) and i > 1
        is_noun = is_noun and (fact.text.istitle() or before.lower in ANIMALS)
    if is_noun or (fact.kind is Kind.DATE and start == i and before.tag != "AUX"):
        return Cut(i, i + 1)
    return _clause(words, i, i + 1)


def _phrase_start(words: list[Word], i: int) -> int:
    """Where the determiner and adjectives before a fact begin."""
    while (word := at(words, i - 1)).tag == "ADJ" and word.lower not in STOP_WORDS:
        i -= 1
    return i - (word.lower in DETERMINERS and word.lower != "that")


def _is_modifier(words: list[Word], i: int) -> bool:
    """Whether the fact only describes a noun: "a 5 cm mass", "an Elmsford bus"."""
    fact, word, after = words[i], at(words, i + 1), at(words, i + 2)
    start = _phrase_start(words, i)
    determined = words[start].lower in DETERMINERS
    if word.kind:
        return determined or word.kind is Kind.SIDE
    if word.is_mark or word.lower in STOP_WORDS:
        return False
    if word.lower.endswith(("ed", "ing", "ly")) and word.tag != "NOUN":  # "a 5 cm enhancing mass"
        described = determined or fact.kind is Kind.AMOUNT
        return described and after.tag in ("NOUN", "ADJ", "VERB") and after.lower not in STOP_WORDS
    if word.lower.endswith("s") and may_be_verb(word.lower) and fact.kind is not Kind.AMOUNT:
        return False
    if determined:
        return word.tag != "VERB" or words[start].lower != "the"
    if fact.kind is Kind.NAME:  # "Acme kettle", but not "Ann and Tom walk" or "Tom asleep"
        return word.tag == "NOUN" and not may_be_verb(word.lower)
    is_whole = at(words, i - 1).lower in PREPOSITIONS and fact.kind in (Kind.DATE, Kind.LABEL)
    return word.tag in ("NOUN", "ADJ") and not is_whole  # "In 1998 men built"


def _item(words: list[Word], i: int) -> Cut | None:
    """A fact between marks."""
    before, after, following = (at(words, i + step) for step in (-1, 1, 2))
    if before.text == ":" and at(words, i - 3).text in SEPARATORS | STOPS:
        return Cut(i - 2, i + 1)  # "..., price: $20"
    if before.text == after.text == ",":  # "the mayor, Tom Quill, opens"
        continues = following.tag in _VERBS or following.lower in PREPOSITIONS
        return Cut(i - continues, i + 2) if _texts(words).count(",") == 2 else Cut(i, i + 1)
    # "Tom Quill, the mayor, opens" has lost its subject. A list of tags has no full stop.
    is_subject = words[i].kind is Kind.NAME and after.text == "," and words[-1].text in STOPS
    return None if is_subject and following.kind is not Kind.DATE else Cut(i, i + 1)


def _side(words: list[Word], i: int) -> Cut:
    side, before, after = words[i], at(words, i - 1), at(words, i + 1)
    start, following = _phrase_start(words, i), at(words, i + 2)
    if after.lower in _HALVES and (following.lower == "of" or following.is_mark):
        return Cut(start, i + 1, "one")
    if not after.is_mark and after.lower not in STOP_WORDS:
        bare = before.lower in ("of", "in", "within") and not after.lower.endswith("s")
        return Cut(i, i + 1, "the" * (bare and following.tag not in ("NOUN", "ADJ")))
    if (
        "side" in side.lower
        or before.lower in PREPOSITIONS | {"the"}
        or before.lower != before.stem
    ):
        both = re.search(r"\band\b|sides", side.lower)
        start = _phrase_start(words, i - (before.lower != before.stem))
        return Cut(start, i + 1, "both sides" if both else "one side")
    return Cut(i, i + 1)


def _with_preposition(words: list[Word], start: int, i: int) -> Cut | None:
    preposition, after = words[start].lower, at(words, i + 1)
    if long := _LONG_PREPOSITION.search(" ".join(w.lower for w in words[: start + 1][-6:])):
        start -= len(long[0].split()) - 1
    owner = at(words, start - 1)
    if words[i].kind is Kind.NAME and preposition not in LOCATIVES:
        pictured = preposition == "of" and owner.lower in PICTURE_WORDS | {"portrait", "close-up"}
        if pictured or after.lower.endswith(("ing", "ed")) or after.lower in ("and", "who"):
            return _clause(words, start, i + 1)  # "a photo of Tom", "with Tom holding it"
    if words[i].kind is Kind.NAME and after.tag in ("NOUN", "ADJ") and not after.kind and start:
        return _clause(words, start, i + 1)
    if preposition == "with" and after.tag == "VERB":
        return _clause(words, start, i + 1)  # "with a 216 painted on it"
    if after.lower not in PREPOSITIONS and after.tag != "VERB":
        if owner.lower in _EMPTY_VERBS:
            return _with_verb(words, start - 1, i + 1)
        if owner.tag == "AUX":
            return _clause(words, start, i + 1)
    start -= owner.lower in PREPOSITIONS - {"up", "down", "out", "off", "by"}
    return _between_commas(words, start, i + 1)


def _with_verb(words: list[Word], verb: int, end: int) -> Cut | None:
    """A fact and the verb that only introduces it."""
    before, word = at(words, verb - 1), words[verb]
    if (after := at(words, end)).tag in ("NOUN", "DET") and not after.kind:
        return _clause(words, verb, end)  # "costs 25 cents a pound"
    if before.lower in ("that", "which", "who", "and"):
        return _between_commas(words, verb - 1, end)
    if after.lower == "and" and at(words, end + 1).tag in _VERBS:
        return Cut(verb, end + 1)  # "measures 4 cm and displaces"
    participle = word.lower.endswith(("ing", "ed", "en", "known", "built", "born", "made", "aka"))
    if participle and word.lower != "measured" and before.tag != "AUX":
        return _between_commas(words, verb, end)
    return _clause(words, verb, end)


def _between_commas(words: list[Word], start: int, end: int) -> Cut:
    following = at(words, end + 1)
    enclosed = at(words, start - 1).text == at(words, end).text == ","
    both = enclosed and (following.tag in _VERBS or following.lower in PREPOSITIONS)
    return Cut(start - both, end + both)


def _clause(words: list[Word], start: int, end: int) -> Cut | None:
    """The whole clause around these words, if a clause that can stand alone comes before it."""
    while start and words[start].lower not in (",", ";", "which", "while", "with"):
        start -= 1
    while at(words, end).text not in STOPS | {"", ";"}:
        end += 1
    has_verb = any(word.tag in _VERBS for word in words[:start])
    stands = start >= _FEWEST_WORDS and (has_verb or words[start].lower in (";", "with"))
    return Cut(start, end) if stands else None


def _apply(words: list[Word], cut: Cut) -> None:
    """Make the cut, and mend what now meets there."""
    i, spaced = cut.start, words[cut.start].spaced
    words[i : cut.end] = [Word(text, tag="DET") for text in cut.put.split()]
    while i and words[i - 1].lower in SEPARATORS | {"and", "or"} and at(words, i).text in _BOUNDS:
        keeps_first = at(words, i).text == "," and words[i - 1].text in SEPARATORS
        del words[i if keeps_first else (i := i - 1)]
    if at(words, i).text in _BOUNDS - {""} and (not i or words[i - 1].text in STOPS):
        del words[i]
    before, after = at(words, i - 1), at(words, i)
    if not after.is_mark:
        after.spaced = spaced or (after.spaced and before.text not in _CLOSERS)
        if before.lower in ("a", "an") and not after.kind:
            words[i - 1] = Word(_article(before.text[0], after), before.spaced, tag="DET")


def _article(letter: str, word: Word) -> str:
    """ "a" or "an", starting with `letter`."""
    shouting = word.text.isupper() and len(word.text) > 3
    return letter + ("N" if shouting else "n") * (indefinite_article(word.text) == "an")


def _texts(words: list[Word]) -> list[str]:
    return [word.text for word in words]
