"""What is measured of a sentence. It depends on the text and the picture, not on who wrote it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutline.encoders import Picture, TextEncoder, unit
from cutline.methods.query import content_of
from cutline.store import Hit
from cutline.tagging.keywords import terms_in
from cutline.tagging.tagger import Tagger
from cutline.writer.context import Context
from cutline.writer.writer import Checked, Writer

Features = dict[str, float]


@dataclass(frozen=True, eq=False)
class Witnesses:
    """All that can speak for or against a sentence about one picture."""

    picture: Picture
    encoder: TextEncoder
    tagger: Tagger
    tags: np.ndarray  # each term's probability
    writer: Writer
    context: Context  # the writer's, with this picture read
    retrieved: Sequence[Hit]  # the bank's captions that fit the picture best

    @cached_property
    def retrieved_words(self) -> dict[str, float]:
        return _shares([text for hit in self.retrieved for _, text in hit.captions])

    def features(
        self, texts: Sequence[str], drafts: Sequence[str], after: str = ""
    ) -> list[Features]:
        """`drafts` are all that the writer drafted at this place: first, or `after` a sentence."""
        cosines = unit(self.encoder.encode_text(texts)) @ self.picture.vector
        drafted, best_retrieved = _shares(drafts), self.retrieved[0].cosine
        return [
            {
                **_by_writer(checked),
                **self._by_tagger(text),
                **_support("drafts", text, drafted),
                **_support("retrieval", text, self.retrieved_words),
                "cosine": cosine,
                "cosine_lead": cosine - best_retrieved,
                "is_further": float(bool(after)),
            }
            for text, checked, cosine in zip(
                texts,
                self.writer.checked(self.context, texts, after),
                cosines.tolist(),
                strict=True,
            )
        ]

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
