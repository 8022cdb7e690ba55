"""Say less: leave one adjective or count out of an English sentence."""

from cutline.text.stopwords import word_set
from cutline.text.tagger import tag

_SEVERAL = word_set("three four five six seven eight")
_BINDS = "CCONJ", "ADV", "PUNCT"  # "red and white", "very old": the rest would dangle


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


def _article(word: str) -> str:
    sounds_vowel = word[0] in "aeiou" and not word.startswith(
        ("uni", "use", "uk", "ut", "eu", "one")
    )
    return "an" if sounds_vowel or word.startswith(("hour", "X-", "SUV", "MRI")) else "a"


def _joined(said: list[str]) -> str:
    text = " ".join(said)
    return f"{text[0].upper()}{text[1:]}."
