"""Load the writer, show it a picture, and have it draft and check sentences."""

import functools
import hashlib
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from cutline.encoders.hub import SMOLVLM, revision_of
from cutline.encoders.siglip_weights import rotation
from cutline.runtime import Device, Input, Precision, compile_network
from cutline.writer import context, prompt, tower
from cutline.writer.adapter import CHECKS, WEIGHTS, Adapter
from cutline.writer.context import Context, Tokens
from cutline.writer.decoder import WIDTH
from cutline.writer.search import Search
from cutline.writer.smolvlm import SmolVlm

_GRAPH_VERSION = 1  # raise it when a network changes, so that cached graphs are rebuilt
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
            lambda: context.network(self.model, self.adapter, rotation(WIDTH)),
            context.INPUTS,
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
    ) -> "Session":
        asked = prompt.prompt(self.model, tags)
        embedded = self.adapter.embedded(asked, self._embeddings, image_tokens, vector)
        vocabulary = self.adapter.vocabulary
        [full_stop], [end] = self.model.tokens("."), self.model.tokens(prompt.END)
        search = Search(vocabulary, full_stop, np.where(vocabulary == end, -np.inf, 0), 1, 0)
        return Session(self.model, Context(self._decoder, self._embeddings, embedded), search)


@dataclass(frozen=True, eq=False)
class Session:
    """The writer with one picture before it."""

    model: SmolVlm
    context: Context
    search: Search

    def drafts(
        self,
        beams: int,
        samples: int,
        after: str = "",
        require: Sequence[str] = (),
        ban: Sequence[str] = (),
    ) -> list[str]:
        """Sentences, likeliest first. A banned word of several tokens may still be written."""
        forms = (self._tokens(word.lower() + end) for word in ban for end in ("", "s"))
        banned = np.isin(self.search.vocabulary, [form[0] for form in forms if len(form) == 1])
        search = replace(
            self.search,
            beams=beams,
            samples=samples,
            required=[self._tokens(phrase) for phrase in require],
            logit_bias=np.where(banned, -np.inf, self.search.logit_bias),
        )
        start = self._tokens(after)
        found = search.sentences(self.context, start)
        return [self.model.tokenizer.decode(h.tokens[len(start) :]).strip() for h in found]

    def checked(self, texts: Sequence[str], after: str = "") -> list[Checked]:
        """Any texts, whoever wrote them. Of a long one, only the beginning is read."""
        start = self._tokens(after)
        whole = [start + self._tokens(text)[:_MOST_CHECKED_TOKENS] for text in texts]
        self.context.read(whole)

        def along(tokens: Tokens) -> Checked:
            places = range(len(start), len(tokens))
            logprobs = [self.search.logprob(self.context, tokens[:at], tokens[at]) for at in places]
            checks = np.array([self.context[tokens[: at + 1]].checks for at in places])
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
