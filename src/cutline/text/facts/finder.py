"""Find the names in a sentence: by their capitals where those tell, else by what is known.

It errs towards a name. That costs one borrowed caption, and `learn` reports the word.
"""

import re
from dataclasses import dataclass

from cutline.text.facts import lexicon as lex
from cutline.text.facts.lexicon import GIVEN, HEADS, LOCATIVES, PARTICLES, ROLES, TERMS, TITLES
from cutline.text.facts.names import Names
from cutline.text.facts.word import LABEL_ENDS, STOPS, Kind, Word, at, fuse
from cutline.text.stopwords import AUXILIARIES, DETERMINERS, STOP_WORDS, word_set

_OPENS_CLAUSE = LABEL_ENDS | STOPS | word_set("; • * / ( [") | {""}
_ABBREVIATED = TITLES | word_set("st mt jr sr co inc")
_NAMES_FOLLOW = LOCATIVES | word_set("of by with")
_PARTS = re.compile(r"[-/'_]")


@dataclass
class Finder:
    """One sentence. Methods take the index of a word in it."""

    words: list[Word]
    names: Names
    english: bool
    clinical: bool

    def __post_init__(self) -> None:
        self._known = lex.lexicon()
        written = "".join(word.text for word in self.words if not word.kind)
        self._has_case = written not in (written.lower(), written.upper())
        self._capitals_tell = self._has_case and not self._is_headline()

    def fused(self) -> list[Word]:
        """The sentence with each name made one word."""
        fused: list[Word] = []
        done = i = 0
        while i < len(self.words):
            if not self._is_name(i):
                i += 1
                continue
            start, i = i, i + 1
            while step := self._joins(i, 1):
                i += step
            while start > done and (step := self._joins(start - 1, -1)):
                start = max(done, start - step)
            if not self._is_eponym(start, i):
                fused += [*self.words[done:start], fuse(self.words[start:i], Kind.NAME)]
                done = i
        return fused + self.words[done:]

    def unsure(self, words: list[Word]) -> list[str]:
        """Those of another language that neither their case nor the library clears."""
        return [w.text for w in words if not (self.english or self._is_cleared(w))]

    def _is_cleared(self, word: Word) -> bool:
        if word.kind or not word.text[:1].isalpha() or (self._has_case and word.text.islower()):
            return True
        return word.stem in self.names.common or word.stem in self.names.kept

    def _around(self, i: int) -> tuple[Word, Word, Word]:
        return at(self.words, i - 1), at(self.words, i), at(self.words, i + 1)

    def _is_name(self, i: int) -> bool:
        before, word, after = self._around(i)
        if word.kind or not word.text[:1].isalpha() or word.stem in self.names.kept:
            return False
        if not self.english:
            listed = self.names.language == "en" and word.stem in self._known.names
            return (listed or word.stem in self.names.proper) and not self._is_cleared(word)
        opens = before.text in _OPENS_CLAUSE or before.kind in (Kind.ASIDE, Kind.LABEL)
        if word.lower in STOP_WORDS or len(word.text) == 1:
            acts = not opens or after.lower.endswith(("s", "ed", "and"))
            return word.text in ("Will", "May") and self._capitals_tell and acts
        if word.lower in TITLES and not self.clinical and (word.has_capital or not self._has_case):
            return word.lower not in self._known.everyday
        if self._is_term(i):
            return False
        if self._capitals_tell and not word.has_capital:  # unless its capital was forgotten
            placed = before.lower in ("in", "at", "near") and after.is_mark and not self.clinical
            return (placed or word.stem in self._known.names) and not self._is_known(word.stem)
        if self._capitals_tell and not opens and not word.text.isupper():
            return not self._is_stray_capital(i)
        return self._reads_as_name(i, opens)

    def _is_term(self, i: int) -> bool:
        """A kind of thing that is written with a capital."""
        before, word, after = self._around(i)
        pairs = f"{before.lower}+{word.stem}", f"{word.lower}+{after.stem}"
        if any(pair in lex.TERM_PHRASES or pair[:-1] in lex.TERM_PHRASES for pair in pairs):
            return True
        if any(map(str.isdigit, word.text)):
            return self.clinical or not re.match("[A-Z][a-z]{2}", word.text)
        first, *rest = _PARTS.split(word.stem)
        prefix = first in TERMS or (first[:-1] in TERMS and first.endswith("ans"))
        prefix = prefix or (len(first) == 1 and "'" not in word.stem)  # "T-shirt"
        listed = word.stem in TERMS or word.stem in lex.MODALITIES
        return listed or (prefix and all(map(self._is_known, rest)))

    def _is_known(self, stem: str) -> bool:
        if stem in self._known.common or stem in self.names.common or stem in TERMS:
            return True
        if len(parts := _PARTS.split(stem)) > 1:  # "pre-loved", but not "o'brien" or "al-amin"
            prefixes = (
                (len(p) < 4 and p not in PARTICLES) or self._is_known(p) for p in parts[:-1]
            )
            return stem[1] != "'" and all(prefixes) and self._is_known(parts[-1])
        return self.clinical and (len(stem) < 6 or bool(lex.MEDICAL_FORM.fullmatch(stem)))

    def _is_stray_capital(self, i: int) -> bool:
        """Whether a capital inside a sentence is only emphasis: "a Stop sign", "Axial CT Image"."""
        before, word, after = self._around(i)
        if word.stem in self._known.names or word.stem in GIVEN or after.lower in HEADS:
            return False
        if self.clinical:
            jargon = word.stem in self._known.medical or bool(lex.MEDICAL_FORM.fullmatch(word.stem))
            return jargon or (self._is_known(word.stem) and word.stem not in self._known.surnames)
        is_label = after.text in LABEL_ENDS and word.lower in lex.PICTURE_WORDS  # "Studio Shot:"
        indefinite = before.lower in ("a", "an") and not after.has_capital
        return is_label or (indefinite and word.stem in self._known.everyday)

    def _reads_as_name(self, i: int, opens: bool) -> bool:
        """Judge a word whose case tells nothing."""
        before, word, after = self._around(i)
        stem, known = word.stem, self._known
        if not self._is_known(stem):
            return True
        if before.lower in DETERMINERS or f"{stem}+{after.stem}" in known.phrases:
            return False
        placed = opens or before.lower in _NAMES_FOLLOW
        if stem in known.names or (stem in self.names.proper and placed and not self.clinical):
            return stem not in self.names.common
        if self.clinical:
            return False
        unusual = stem not in known.everyday and stem not in self.names.common
        if before.lower in lex.NAMING or (
            before.lower in ROLES and unusual and stem in known.surnames
        ):
            return True
        if after.lower in HEADS and before.lower in LOCATIVES:  # "on baker street"
            return stem in known.either
        if stem not in GIVEN:  # "Quill speaks"
            return opens and unusual and stem in known.surnames and _acts(word, after)
        has_surname = after.stem in known.either and not after.lower.endswith("s")
        has_surname |= after.stem in known.surnames and after.stem not in known.everyday
        alone = unusual and (after.lower in STOP_WORDS or after.text == ",")
        is_subject = opens and (alone or after.lower == "the" or _acts(word, after))
        return has_surname or is_subject or before.lower in lex.ANIMALS

    def _joins(self, i: int, way: int) -> int:
        """How many words, from this one on in the direction `way`, belong to the name beside it."""
        before, word, after = self._around(i)
        if word.text == ".":  # of an initial or a title
            return int(bool(after.text) and (len(before.text) == 1 or before.lower in _ABBREVIATED))
        if word.lower in PARTICLES or word.lower in ("&", "upon"):
            step = 1 + (at(self.words, i + way).lower in PARTICLES)
            return step + 1 if self._is_name(i + way * step) else 0
        if word.kind or word.is_mark or word.lower in STOP_WORDS or word.text[0].isdigit():
            return 0
        if not self.english:
            return int(not self._is_cleared(word) and word.has_capital)
        first = before if way > 0 else word
        if first.lower != first.stem and not (word if way > 0 else after).has_capital:
            return 0  # a possessive ends a name, except in "St Mary's Church"
        if self._is_name(i) or (way < 0 and word.lower in ROLES | _ABBREVIATED):
            return 1
        if self._capitals_tell:  # but not the "Sisters" of "Sisters Ann and Eve"
            is_apart = self._is_term(i) or self.clinical or (way < 0 and _is_inflected(word))
            return int(word.has_capital and not is_apart)
        if way < 0:
            return int(word.lower in GIVEN and before.lower not in DETERMINERS)
        surname = (
            before.lower in GIVEN or before.lower in self._known.names
        ) and word.stem in self._known.surnames
        titled = before.lower in TITLES or before.text == "."
        return int(titled or word.stem in HEADS or (surname and not _acts(before, word)))

    def _is_headline(self) -> bool:
        """ "Biscuit at Green Park" only looks like one, in a library that writes none."""
        major = [
            w for w in self.words if w.text.isalpha() and w.lower not in STOP_WORDS | PARTICLES
        ]
        if len(major) < 2 or not all(word.has_capital for word in major):
            return False
        describes = self.words[0].lower in ("a", "an") or any(w.lower[-3:] == "ing" for w in major)
        return describes or self.clinical or not self.names.sentence_case

    def _is_eponym(self, start: int, end: int) -> bool:
        """ "Crohn's disease" and "the circle of Willis" name no patient."""
        if not self.clinical or self.words[start].lower in TITLES or end - start > 2:
            return False
        owner, before, _ = self._around(start - 1)
        noun = at(self.words, start + 1)
        return noun.lower in lex.EPONYMOUS or (
            before.lower == "of" and owner.lower in lex.NAMED_FOR
        )


def _is_inflected(word: Word) -> bool:
    return word.lower == word.stem and word.lower.endswith(("s", "ing", "ed"))


def _acts(subject: Word, verb: Word) -> bool:
    """Whether a word with no article owns or does something, as only a name could."""
    if subject.lower != subject.stem:
        return True
    finite = verb.lower.endswith("s") and lex.may_be_verb(verb.lower)
    acts = finite or verb.lower in AUXILIARIES or verb.lower.endswith("ing")
    return acts and not subject.lower.endswith("s")
