"""What is measured of a sentence. It depends on the text and the picture, not on who wrote it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cutline.encoders import Picture, TextEncoder, unit
from cutline.store import Hit
from cutline.tagging.keywords import terms_in
from cutline.tagging.tagger import Tagger
from cutline.text.stopwords import content_of
from cutline.writer.context import Checked

Features = dict[str, float]


@dataclass(frozen=True, eq=False)
class Witnesses:
    """All that can speak for or against a sentence about one picture."""

    picture: Picture
    text_tower: TextEncoder | None
    tagger: Tagger
    tags: np.ndarray  # each term's probability
    retrieved: Sequence[Hit]  # the bank's captions that fit the picture best

    def features(
        self, checked: Mapping[str, Checked], drafts: Sequence[str], after: str = ""
    ) -> list[Features]:
        """`drafts` are all that the writer drafted at this place: first, or `after` a sentence."""
        drafted = _shares(drafts)
        retrieved = _shares([text for hit in self.retrieved for _, text in hit.captions])
        return [
            {
                **_by_writer(checked[text]),
                **self._by_tagger(text),
                **_support("drafts", text, drafted),
                **_support("retrieval", text, retrieved),
                **by_text_tower,
                "is_further": float(bool(after)),
            }
            for text, by_text_tower in zip(checked, self._by_text_tower(list(checked)), strict=True)
        ]

    def _by_text_tower(self, texts: Sequence[str]) -> list[Features]:
        if self.text_tower is None:
            return [{"best_retrieved": self.retrieved[0].cosine}] * len(texts)
        cosines = (unit(self.text_tower.encode_text(texts)) @ self.picture.vector).tolist()
        return [{"cosine": c, "cosine_lead": c - self.retrieved[0].cosine} for c in cosines]

    def _by_tagger(self, text: str) -> Features:
        places = self.tagger.places
        found = self.tags[[places[term] for term in terms_in(text, places)]]
        return {
            "tags_said": float(found.sum()),
            "tags_lacking": float(-np.log(found + 0.01).sum()),
            "tags_weakest": float(np.log(found.min(initial=1) + 0.01)),
            "tags_subject": float(found[:2].max(initial=0)),
            "tags_best": float(self.tags.max()),
        }


def _by_writer(checked: Checked) -> Features:
    is_content = np.array([bool(content_of(word)) for word in checked.words])
    surprises = -checked.logprobs[is_content]
    return {
        "check_true": checked.verdicts["true"],
        "check_wrong": checked.verdicts["wrong"],
        "check_particular": checked.verdicts["particular"],
        "false_words": float(np.log(np.logaddexp(0, checked.false).sum())),
        "falsest_word": float(checked.false.max()),
        "surprise": float(np.log1p(surprises.sum())),
        "surprise_most": float(np.log1p(surprises.max(initial=0))),
        "surprise_ending": -checked.ending,
        "surprise_per_token": -checked.per_token,
        "content_words": float(np.log1p(is_content.sum())),
        "words": float(len(checked.words)),
    }


def _shares(texts: Sequence[str]) -> dict[str, float]:
    """For each content word, the share of the texts that use it."""
    counts = Counter(word for text in texts for word in _stems(text))
    return {word: count / len(texts) for word, count in counts.items()}


def _support(name: str, text: str, shares: dict[str, float]) -> Features:
    found = [shares.get(word, 0.0) for word in _stems(text)] or [0.0]
    return {f"{name}_mean": sum(found) / len(found), f"{name}_least": min(found)}


def _stems(text: str) -> list[str]:
    return list(dict.fromkeys(word.removesuffix("s") for word in content_of(text)))
