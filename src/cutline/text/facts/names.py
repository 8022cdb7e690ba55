"""What a library has shown about its words."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import msgspec

from cutline.text.facts.lexicon import MEDICAL_FORM, TERMS, is_clinical, lexicon
from cutline.text.stopwords import STOP_WORDS

_WORD = re.compile(r"[^\W\d_]+")
_INNER_WORD = re.compile(r"(?<=[\w,] )[^\W\d_]+")  # not the first of a sentence
_NOT_LATIN = re.compile(r"[\u0370-\u1dff\u3040-\ud7ff]")
_ENGLISH_SHARE = 0.6  # of a caption's words, that an English dictionary has


@dataclass(frozen=True)
class Names:
    """Words in lower case. Being frequent never makes one safe."""

    common: frozenset[str] = frozenset()  # no names, wherever their case tells nothing
    proper: frozenset[str] = frozenset()
    sentence_case: bool = False  # whether a capital inside a caption means something
    language: str = "en"  # anything else stands for any other language
    clinical: bool = False  # whether "left" and "right" are a patient's
    kept: frozenset[str] = frozenset()  # carried however they are written, even a year
    visible: frozenset[str] = frozenset()  # words of another language that pictures bore out

    @classmethod
    def learn(cls, captions: Iterable[str]) -> Self:
        """From case alone. `learn` then adds what the pictures and the user say."""
        small: Counter[str] = Counter()
        capital: Counter[str] = Counter()
        distinct = dict.fromkeys(captions)
        telling = reports = foreign = 0
        for caption in distinct:
            words = _WORD.findall(caption)
            reports += is_clinical([word.lower() for word in words])
            plain = [word for word in words if word.islower()]
            is_foreign = not is_english(caption)
            foreign += is_foreign
            if caption == caption.lower() or STOP_WORDS.issuperset(plain):
                continue  # all in lower case, capitals or title case
            telling += 1
            small.update(plain)
            if not is_foreign:  # German gives every noun a capital
                capital.update(w.lower() for w in _INNER_WORD.findall(caption) if w.istitle())
        known = lexicon()
        never = STOP_WORDS | TERMS | known.everyday | known.medical
        proper = {word for word, n in capital.items() if n >= small[word] and len(word) > 1} - never
        return cls(
            common=frozenset(small.keys() - proper - known.everyday),
            proper=frozenset(proper),
            sentence_case=2 * telling > len(distinct),
            language="other" if 2 * foreign > len(distinct) else "en",
            clinical=2 * reports > len(distinct),
        )

    def reads_as_english(self, text: str) -> bool:
        """In an English library, one odd word is a name and not another language."""
        if self.language != "en" or _is_not_latin(text):
            return False
        return is_english(text) or len(_telling_words(text)) < 2 or text == text.lower()

    def to_json(self) -> str:
        return json.dumps(vars(self), default=sorted)

    @classmethod
    def from_json(cls, text: str) -> Self:
        return msgspec.convert(json.loads(text), cls)


def is_english(text: str) -> bool:
    """By its words in lower case if it has any, as the rest may be names."""
    words = _telling_words(text) or _WORD.findall(text.lower())
    known = lexicon()
    english = sum(
        word in known.common or word in known.names or bool(MEDICAL_FORM.fullmatch(word))
        for word in words
    )
    return english >= _ENGLISH_SHARE * len(words) and not _is_not_latin(text)


def _telling_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if word.islower() and len(word) > 2]


def _is_not_latin(text: str) -> bool:
    return 2 * len(_NOT_LATIN.findall(text)) > sum(map(str.isalpha, text))
