"""Load the writer, show it a picture, and have it draft and check sentences."""

import functools
import hashlib
import threading
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from cutline.encoders.hub import SMOLVLM, revision_of
from cutline.encoders.siglip_weights import rotation
from cutline.runtime import Device, Input, Precision, compile_network
from cutline.writer import prompt, tower
from cutline.writer.adapter import CHECKS, WEIGHTS, Adapter
from cutline.writer.context import INPUTS, Context, Tokens, network
from cutline.writer.decoder import WIDTH
from cutline.writer.search import BeamSearch, logprob_of, search_together
from cutline.writer.smolvlm import SmolVlm

_GRAPH_VERSION = 5  # raise it when a network changes, so that cached graphs are rebuilt
_MOST_CHECKED_TOKENS = 48
_loading = threading.Lock()


class Checked(NamedTuple):
    """What the writer makes of a sentence. A word is what lies between spaces."""

    words: list[str]
    logprobs: np.ndarray  # [words]
    false: np.ndarray  # [words]: the logit that a reader would mark the word as false
    ending: float  # the log-probability of the last token, as a rule the full stop
    verdicts: dict[str, float]  # the logit of each of `CHECKS` at that token
    per_token: float  # the mean log-probability


class Writer:
    """Safe to use from several threads."""

    def __init__(
        self, device: Device = "cpu", weights: Path = WEIGHTS, precision: Precision | None = None
    ) -> None:
        self.model, self.adapter = SmolVlm(), Adapter.load(weights)
        name = f"smolvlm-{revision_of(SMOLVLM)}-{_GRAPH_VERSION}"
        adapted = hashlib.sha256(weights.read_bytes()).hexdigest()[:16]
        self._decoder = compile_network(
            lambda: network(self.model, self.adapter, rotation(WIDTH), device != "cpu"),
            INPUTS,
            device,
            precision,
            f"{name}-decoder-{adapted}",
        )
        pixels = Input((1, tower.SIDE_PX, tower.SIDE_PX, 3), "uint8")
        self._tower = compile_network(
            self.model.tower, [pixels], device, precision, f"{name}-tower", rough=True
        )
        self._embeddings = self.model.embeddings()
        self.streams = max(self._tower.streams, self._decoder.streams)

    def image_tokens(self, image: Image.Image) -> np.ndarray:
        return self._tower(tower.square_pixels([image]))[0][0]

    def prompted(
        self, image_tokens: np.ndarray, vector: np.ndarray, tags: Mapping[str, float]
    ) -> Context:
        asked = prompt.prompt(self.model, tags)
        embedded = self.adapter.embedded(asked, self._embeddings, image_tokens, vector)
        return Context(self._decoder, self._embeddings, embedded)

    def search(
        self,
        context: Context,
        beams: int,
        after: str = "",
        require: Sequence[str] = (),
        ban: Sequence[str] = (),
        max_words: int | None = None,
    ) -> BeamSearch:
        """For a first sentence, or for the one `after` a text."""
        forms = [form for word in ban for form in (word.lower(), word.capitalize(), f"{word}s")]

        def fits(tokens: Tokens) -> bool:
            return len(self.model.tokenizer.decode(tokens).split()) <= (max_words or 0)

        return BeamSearch(
            context,
            self.adapter.vocabulary,
            self.model.tokens(".")[0],
            beams,
            self._tokens(after),
            [self._tokens(phrase) for phrase in require if phrase],
            [tuple(self.model.tokens(prompt.END)), *map(self._tokens, filter(None, forms))],
            fits if max_words and not after else None,
        )

    def drafts(self, searches: Sequence[BeamSearch]) -> list[list[str]]:
        """The sentences of each search, likeliest first."""
        return [
            [self.model.tokenizer.decode(h.tokens[len(search.start) :]).strip() for h in found]
            for search, found in zip(searches, search_together(searches), strict=True)
        ]

    def checked(self, context: Context, texts: Sequence[str], after: str = "") -> list[Checked]:
        """Any texts, whoever wrote them. Of a long one, only the beginning is read."""
        start = self._tokens(after)
        whole = [start + self._tokens(text)[:_MOST_CHECKED_TOKENS] for text in texts]
        context.read(whole)

        def along(tokens: Tokens) -> Checked:
            places = range(len(start), len(tokens))
            logprobs = [
                logprob_of(context[tokens[:at]], tokens[at], self.adapter.vocabulary)
                for at in places
            ]
            checks = np.array([context[tokens[: at + 1]].checks for at in places])
            pieces = self.model.tokenizer.decode_batch([[tokens[at]] for at in places])
            end = max(len(pieces) - 1, 1)
            starts = [at for at in range(end) if at == 0 or pieces[at].startswith(" ")]
            return Checked(
                ["".join(pieces[a:b]).strip() for a, b in pairwise([*starts, end])],
                np.add.reduceat(logprobs[:end], starts),
                np.maximum.reduceat(checks[:end, CHECKS.index("false")], starts),
                logprobs[-1],
                dict(zip(CHECKS, checks[-1].tolist(), strict=True)),
                float(np.mean(logprobs)),
            )

        return [along(tokens) for tokens in whole]

    def _tokens(self, text: str) -> Tokens:
        return tuple(self.model.tokens(f" {text}")) if text else ()


def load_writer(device: Device) -> Writer:
    """One for each device, shared by all who ask."""
    with _loading:
        return _load(device)


@functools.cache
def _load(device: Device) -> Writer:
    return Writer(device)
