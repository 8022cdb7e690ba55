"""Say less: leave one adjective, count or phrase out of an English sentence."""

from cutline.text.stopwords import PREPOSITIONS, word_set
from cutline.text.tagger import tag

_SEVERAL = word_set("three four five six seven eight")
_BINDS = "CCONJ", "ADV", "PUNCT"  # "red and white", "very old": the rest would dangle
_OPENERS = (PREPOSITIONS - {"of", "to"}) | {"and", "while"}
_FEWEST_LEFT = 5  # words


def without_modifiers(sentence: str) -> dict[int, str]:
    """For each word that can go, by its place among the spaced words, the sentence without it."""
    said = sentence.removesuffix(".").split()
    [tags] = tag([[word.lower().rstrip(",") for word in said]])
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
                before[-1] = _article(after[0])
            plainer[at] = _joined([*before, *after])
    return plainer


def without_phrases(sentence: str) -> list[str]:
    """The sentence without what its subject wears or has, and without its last phrase.

    Neither leaves a bare subject, nor a verb such as "stands" with nowhere to do it.
    """
    said = sentence.removesuffix(".").split()
    [tags] = tag([[word.lower().rstrip(",") for word in said]])
    places = range(2, len(said) - 1)
    verb = next((at for at in places if tags[at] == "VERB" and _is_finite(said, at)), 0)
    plainer = []
    if extra := next((at for at in range(2, verb) if said[at] in ("in", "with")), 0):
        plainer.append([*said[:extra], *said[verb:]])
    openers = [at for at in places if said[at] in _OPENERS and tags[at - 1] != "ADP"]
    if ends := [at for at in openers if tags[at - 1] in ("NOUN", "PROPN")]:
        plainer.append(said[: ends[-1]])
    return [_joined(kept) for kept in plainer if len(kept) >= _FEWEST_LEFT]


def _is_finite(said: list[str], at: int) -> bool:
    return not said[at].endswith(("ing", "ed")) and said[at - 1] not in ("a", "an", "the", "and")


def _article(word: str) -> str:
    sounds_vowel = word[0] in "aeiou" and not word.startswith(
        ("uni", "use", "uk", "ut", "eu", "one")
    )
    return "an" if sounds_vowel or word.startswith(("hour", "X-", "SUV", "MRI")) else "a"


def _joined(said: list[str]) -> str:
    text = " ".join(said).rstrip(",")
    return f"{text[0].upper()}{text[1:]}."
