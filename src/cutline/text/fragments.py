"""Make a whole sentence of an English caption that is only a noun phrase. Nothing is claimed anew.

The tagger takes many present-tense verbs for nouns, and a second verb would break a sentence. So
a caption stays as it is wherever a word could be its verb.
"""

import re

from cutline.text.clauses import is_clause
from cutline.text.facts.lexicon import lexicon, may_be_verb, participles
from cutline.text.inflection import is_plural
from cutline.text.sentences import sentences
from cutline.text.stopwords import DETERMINERS, PREPOSITIONS, STOP_WORDS, word_set
from cutline.text.tagger import tag

_PICTURES = word_set(
    """photograph photo picture image close-up view portrait painting drawing illustration sketch
    cartoon rendering graphic screenshot diagram chart graph plot map poster collage scan x-ray
    radiograph micrograph engraving meme comic icon pictogram selfie headshot shot"""
)
_PLACES = word_set("on at near beside under behind above inside outside against among between by")
_RELATIVES, _ONE = word_set("that which who"), word_set("a an one")
_COUNTS = "two|three|four|five|six|seven|eight|nine|ten|several|many"
_OPENERS = "DET", "NUM", "ADJ", "NOUN"
_PARTICLES = word_set("on off out up down")  # "a dog with its tongue out lies"
_QUOTATION, _QUOTED = re.compile(r'“[^”]*”|"[^"]*"'), "quotations"


def whole_sentence(text: str) -> str:
    """Only the first sentence changes, and no quotation does."""
    first = sentences(_QUOTATION.sub(_QUOTED, text))[0]
    if is_clause(first):
        return text
    words = [word.lower().strip(".,") or word for word in first.split()]
    [tags], places = tag([words]), range(1, len(words))
    if tags[0] not in _OPENERS or any(_may_be_main_verb(words, tags, at) for at in places):
        return text
    end = next((at for at in places if _ends_subject(words, tags, at)), len(words))
    link, following, *_ = *words[end:], "", ""
    said, is_several = text.split(), _is_several(words[:end])
    if _QUOTED not in words[:end] and (link, following) != ("reading", _QUOTED):
        if link == "of" and words[end - 1] in _PICTURES:
            return " ".join([*said[:end], "show" if is_several else "shows", *said[end + 1 :]])
        if following in DETERMINERS if link in _PLACES else following and link not in STOP_WORDS:
            return " ".join([*said[:end], "are" if is_several else "is", *said[end:]])
    opening = said[0].lower() if said[0].istitle() else said[0]  # not "CT"
    return " ".join(["These are" if is_several else "This is", opening, *said[1:]])


def _ends_subject(words: list[str], tags: list[str], at: int) -> bool:
    """Whether the words before `at` are a noun phrase with nothing after its head."""
    if words[at] in _PICTURES:  # "a line drawing"
        return False
    is_participle = tags[at] == "VERB" and tags[at + 1 : at + 2] != ["NOUN"]
    opens = words[at] in PREPOSITIONS or words[at] in _RELATIVES or is_participle
    return opens and (tags[at - 1] == "NOUN" or words[at - 1] in _PICTURES or words[at] == "of")


def _is_several(subject: list[str]) -> bool:
    """As "two dogs" and "a cat and a dog" are, and "a black and white dog" is not."""
    is_counted = re.search(rf"^({_COUNTS}) |\band (an?|his|her|its|{_COUNTS}) ", " ".join(subject))
    return bool(is_counted) or (subject[0] not in _ONE and any(map(is_plural, subject)))


def _may_be_main_verb(words: list[str], tags: list[str], at: int) -> bool:
    before, word, following, *_ = *words[at - 1 :], ""
    if word in STOP_WORDS or word == _QUOTED or following == "of" or word.endswith(("ing", "ed")):
        return False
    if before in STOP_WORDS - _PARTICLES:
        return False
    if is_plural(before):
        return before != _QUOTED or is_plural(word)
    if not (may_be_verb(word) and (is_plural(word) or _is_several(words[:at]))):
        return False
    joints = (s for s in range(at) if words[s] in STOP_WORDS or words[s].endswith("'s"))
    start = max((s for s in joints if words[s] != "and" or tags[s - 1] != "ADJ"), default=0)
    if following in DETERMINERS or (is_plural(word) and words[start] in _ONE):
        return True  # in "a wooden boat sails", a plural would not agree with "a"
    is_usual = not participles(word).isdisjoint(lexicon().everyday)
    return is_usual and (tags[at - 1] != "ADJ" or following in PREPOSITIONS)
