"""A library's house style, and captions dressed in it."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import median
from typing import Literal, Self, TypeVar

import msgspec

from cutline.text.clauses import is_clause
from cutline.text.facts import Names, generalise
from cutline.text.facts.lexicon import TERMS, lexicon
from cutline.text.sentences import sentences
from cutline.text.stopwords import STOP_WORDS, word_set
from cutline.text.tagger import tag
from cutline.text.words import spans, tokens, words

Casing = Literal["sentence", "lower", "upper", "title"]
_T = TypeVar("_T")

_SAMPLE = 20_000  # captions; more would change no median
_TAGGED = 200
_NEARLY_ALL = 0.8
_FEWEST_FOR_AFFIX = 5
_MINOR = word_set("a an the and or but nor of in on at to by for with from as into near over")
_SENTENCE_MARKERS = word_set("a an the and")
_USUAL_TERMS = {
    term.lower(): term
    for term in word_set("I TV TVs DVD USB LCD SUV CT MRI T1 T2 Wii iPhone iPad Christmas")
}
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_LOOSE_MARK = re.compile(r" (?=[.,;:!?]+(?: |$)|\)|['’]s\b)|(?<=\() ")
_PREFIX = re.compile(r"\[[^\]]{1,40}\] |[^.:|—–]{1,40}?(?:: |：| ?[|—] ?| [-–] )")
_SUFFIX = re.compile(
    r"(?: [|—–-] [^|—–]{1,40}| \([^()]{1,40}\)\.?| \[[^\[\]]{1,40}\]\.?|(?<=\.) [^.]{1,40}\.)$"
)
_UNSPACED_END = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]$")


@dataclass(frozen=True)
class Style:
    casing: Casing = "sentence"
    closing: str = "."  # empty where captions end without a mark
    terms: tuple[str, ...] = ()  # words with capitals of their own: "CT", "iPhone"
    prefix: str = ""  # with its separator and space: "Archive photo: "
    suffix: str = ""
    capital_after_prefix: bool = True
    median_words: int = 10
    median_sentences: int = 1
    tags: bool = False  # whether a caption is a list: "dog, running, beach"
    noun_phrases: bool = False  # whether nearly all lack a verb: "Portrait of a woman."

    @classmethod
    def learn(cls, captions: Iterable[str], names: Names | None = None) -> Self:
        """`names` are the library's, if more is known of them than their case tells."""
        texts = [text for text in captions if text.strip()]
        texts = [" ".join(text.split()) for text in texts[:: len(texts) // _SAMPLE + 1]]
        names = names or Names.learn(texts[:200])
        prefix = _affix([_PREFIX.match(text) for text in texts], names)
        suffix = _affix([_SUFFIX.search(text[-48:]) for text in texts], names)
        bodies = [
            body for text in texts if (body := text.removeprefix(prefix).removesuffix(suffix))
        ]
        if not bodies:
            return cls()
        starts_small = 2 * sum(body[0].islower() for body in bodies) > len(bodies)
        casing = _commonest(_casing(body) for body in bodies)
        if casing == "lower" and prefix != prefix.lower():
            casing = "sentence"
        some = bodies[:: len(bodies) // _TAGGED + 1]
        return cls(
            casing=casing,
            closing=_commonest(body[-1] if body[-1] in ".!。।" else "" for body in bodies),
            terms=_terms(bodies, casing, names.language == "en"),
            prefix=prefix,
            suffix=suffix,
            capital_after_prefix=not (prefix and starts_small),
            median_words=round(median(len(words(body)) for body in bodies)),
            median_sentences=round(median(len(sentences(body)) for body in bodies)),
            tags=names.language == "en"
            and sum(map(is_tag_list, bodies)) >= _NEARLY_ALL * len(bodies),
            noun_phrases=names.language == "en"
            and sum(not is_clause(body) for body in some) >= _NEARLY_ALL * len(some),
        )

    def apply(self, text: str) -> str:
        """`text` in this style. Applying it again changes nothing."""
        body = self.without_affixes(" ".join(text.split()))
        body = _LOOSE_MARK.sub("", body).rstrip(" .,;:。।" + self.closing)
        if not body:
            return ""
        if self.tags and not is_tag_list(body):
            body = _as_tags(body)
        body += self._closing_for(body)
        for _ in range(3):  # new capitals can change what reads as a sentence or as shouting
            body, before = self._recase(body), body
            if body == before:
                break
        return self.prefix + body + self.suffix

    @property
    def is_plain(self) -> bool:
        """Whether it leaves an ordinary sentence as it is."""
        return self.apply("A plain sentence.") == "A plain sentence."

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        return msgspec.convert(json.loads(text), cls)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        usual = {} if self.casing == "lower" else _USUAL_TERMS
        return usual | {term.lower(): term for term in self.terms}

    def without_affixes(self, text: str) -> str:
        """The writer may have written the prefix or suffix itself, in its own spacing and case."""
        if self.prefix:
            text = re.sub(rf"(?i)^{_loosely(self.prefix)} ?", "", text)
        if self.suffix:
            text = re.sub(rf"(?i) ?{_loosely(self.suffix.rstrip('.'))}[ .]{{0,2}}$", "", text)
        return text

    def _closing_for(self, body: str) -> str:
        if body.rstrip("\"'”’")[-1:] in ".!?！？…؟":
            return ""
        if _UNSPACED_END.search(body):
            return "。" if self.closing else ""
        return "." if self.closing in ("。", "।") and body[-1].isascii() else self.closing

    def _recase(self, body: str) -> str:
        if self.casing == "upper":
            return body.upper()
        if self.casing == "lower" or _casing(body) in ("upper", "title"):
            body = _WORD.sub(self._quieten, body)
        parts, position = [], 0
        for start, end in spans(body, sentences(body)):
            spelt = _WORD.sub(self._spell, body[start:end])
            if self.casing != "lower":
                capital = position > 0 or self.capital_after_prefix
                spelt = _WORD.sub(self._first if capital else self._inner, spelt, count=1)
            parts += [body[position:start], spelt]
            position = end
        return "".join(parts)

    def _quieten(self, match: re.Match[str]) -> str:
        """Lower a word of a shouted or title-case caption, unless it may be an acronym or name."""
        word, lower = match[0], match[0].lower()
        common = lower.removesuffix("'s") in lexicon().common or lower in STOP_WORDS
        return lower if common or self.casing == "lower" else word

    def _spell(self, match: re.Match[str]) -> str:
        word, lower = match[0], match[0].lower()
        if lower in self._spellings:
            return self._spellings[lower]
        if word.isupper() and len(word) > 3 and lower in lexicon().everyday and lower not in TERMS:
            word = lower  # stray shouting
        if self.casing == "title":
            return lower if lower in _MINOR else _capitalised(word)
        return word

    def _first(self, word: re.Match[str]) -> str:
        return _capitalised(word[0])

    def _inner(self, word: re.Match[str]) -> str:
        own = word[0].lower() in self._spellings or word[0][1:] != word[0][1:].lower()
        return word[0] if own else word[0].lower()


def is_tag_list(text: str) -> bool:
    """Whether it is short items between commas, with no full stop and no article to open one."""
    items = [item.lower().split() for item in text.split(",")]
    is_short = all(0 < len(item) <= 4 and item[0] not in _SENTENCE_MARKERS for item in items)
    return len(items) > 1 and is_short and text[-1].isalnum()


def _as_tags(text: str) -> str:
    """The runs of content words in English sentences. A verb is a tag only in its -ing form."""
    said, runs = tokens(text), [list[str]()]
    for word, pos in zip(said, tag([[word.lower() for word in said]])[0], strict=True):
        acts = pos == "VERB" and bool(runs[-1] or not word.endswith(("ed", "ing")))
        if acts or word.lower() in STOP_WORDS or not word[0].isalnum():
            runs += [[word], []] if acts and word.endswith("ing") else [[]]
        else:
            runs[-1].append(word)
    return ", ".join(dict.fromkeys(" ".join(run) for run in runs if run)) or text


def _capitalised(word: str) -> str:
    return word[0].title() + word[1:] if word.islower() else word


def _loosely(affix: str) -> str:
    return " ?".join(map(re.escape, affix.replace(" ", "")))


def _commonest(values: Iterable[_T]) -> _T:
    return Counter(values).most_common(1)[0][0]


def _casing(text: str) -> Casing:
    found = [word for word in _WORD.findall(text) if word[0].lower() != word[0].upper()]
    if text.isupper() and any(len(word) > 4 or word.lower() in STOP_WORDS for word in found):
        return "upper"
    if not found or found[0].islower():
        return "lower" if found else "sentence"
    major = [word for word in found[1:] if word.lower() not in STOP_WORDS and not word.isupper()]
    titled = major and not any(word.islower() for word in major)
    # "Tom Quill in Elmsford" is a sentence that happens to be all names.
    return (
        "title"
        if titled and 2 * sum(w.lower() in lexicon().common for w in major) > len(major)
        else "sentence"
    )


def _affix(matches: list[re.Match[str] | None], names: Names) -> str:
    """The text that nearly all captions have at one end, unless it states a fact."""
    if len(matches) < _FEWEST_FOR_AFFIX:
        return ""
    affix, count = Counter(match[0] if match else "" for match in matches).most_common(1)[0]
    general = generalise(affix.strip(" |—–-()[].:：") + ":", names)
    return "" if count < _NEARLY_ALL * len(matches) or general.facts or general.unsure else affix


def _terms(bodies: list[str], casing: Casing, english: bool) -> tuple[str, ...]:
    """Words mostly written with capitals in places where the casing does not ask for them."""
    forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for body in bodies:
        if body.isupper() and len(body) > 8:
            continue
        for sentence in sentences(body):
            for i, word in enumerate(_WORD.findall(sentence)):
                explained = (
                    word[1:] == word[1:].lower()
                    and word[1:].isalpha()
                    and (i == 0 or casing == "title")
                )
                if not explained:
                    forms[word.lower()][word] += 1
    # In English, a common word with a capital is part of a name; in German it is a noun.
    usual = {lower: _commonest(counts.elements()) for lower, counts in forms.items()}
    return tuple(
        sorted(
            form
            for lower, form in usual.items()
            if lower not in STOP_WORDS
            and len(lower) > 1
            and (form != lower or lower in _USUAL_TERMS)
            if lower in TERMS or not (english and form.istitle() and lower in lexicon().common)
        )
    )
