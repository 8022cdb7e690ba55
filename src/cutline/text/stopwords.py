"""English function words. Colours, numbers and verbs of action are content."""

from functools import lru_cache

from cutline.text.words import words, words_of


def word_set(listing: str) -> frozenset[str]:
    """The words of a listing that has spaces between them."""
    return frozenset(listing.split())


DETERMINERS = word_set(
    """a an the this that these those some any each every either neither another other such both
    all no my your his her its our their whose"""
)
PREPOSITIONS = word_set(
    """aboard about above across after against along alongside amid among amongst around as at atop
    before behind below beneath beside besides between beyond by despite down during for from in
    inside into near next of off on onto out outside over past per since than through throughout
    till to toward towards under underneath until up upon versus via with within without"""
)
CONJUNCTIONS = word_set(
    "and or but nor so yet because although though if unless whether while whilst whereas"
)
AUXILIARIES = word_set(
    """am is are was were be been being has have had having do does did could may might must shall
    should will would isn't aren't wasn't weren't don't doesn't didn't can't cannot won't"""
)
PRONOUNS = word_set(
    """i me you he him she it we us they them hers ours yours theirs itself himself herself
    themselves who whom which what there here it's he's she's that's there's they're"""
)
_ADVERBS = word_set("also very too just quite rather not then when where why how")

STOP_WORDS = DETERMINERS | PREPOSITIONS | CONJUNCTIONS | AUXILIARIES | PRONOUNS | _ADVERBS


def content_words(text: str) -> list[str]:
    """The lower-case words of `text` that are not function words, in order."""
    return [word for word in words(text) if word not in STOP_WORDS]


@lru_cache(maxsize=8192)
def content_of(text: str) -> tuple[str, ...]:
    """`content_words`, cached."""
    return tuple(word for word in words_of(text) if word not in STOP_WORDS)
