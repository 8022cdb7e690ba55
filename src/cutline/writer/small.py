"""The writer of `--fast` and of a trained library: a small decoder that reads an image's vector."""

import functools
import hashlib
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from cutline.encoders import Picture, unit
from cutline.runtime.devices import Device, compile_network
from cutline.runtime.ops import Network, Ops, Tensor
from cutline.store.parts import unpack
from cutline.tagging.tagger import load_tagger
from cutline.text.vocabulary import END, UNKNOWN, Vocabulary
from cutline.writer import context, decoder
from cutline.writer.context import Context, LanguageModel, Tokens
from cutline.writer.decoder import Layer, Shape
from cutline.writer.words import MOST_TAGS, Spelling, tag_words

WEIGHTS = Path(__file__).with_name("small.safetensors")
SHAPE = Shape(width=256, layers=3, kv_heads=2, mlp_width=768, span=(-16, 16))  # nothing is clipped
PROMPT_TOKENS = 4
INPUT_GAIN = 8.0  # a word's embedding also gives its logit, for which it must be small
_GRAPH_VERSION = 3  # raise it when the network changes, so that cached graphs are rebuilt
_ROOM = 112
_loading = threading.Lock()


@dataclass(frozen=True, eq=False)
class SmallModel:
    """What is stored of a small writer. Beside `{matrix}_{layer}`, `arrays` holds:

    - `projection`, from the vector to the prompt's tokens and to what is added to every token;
    - `styles`, of which one is added to the prompt's last token;
    - `words` and `word_bias`, a row for each common word;
    - `tagged` and `tagged_bias`, from a tag word's features to what it adds to those rows;
    - `queries`, from a state to what is multiplied by the common words, and by the tag words;
    - `checks` and `checks_bias`, a row for each of `context.CHECKS`.
    """

    PART: ClassVar[str] = "Writer"

    vocabulary: Vocabulary
    arrays: dict[str, np.ndarray]
    mean: np.ndarray  # of the training pictures' vectors
    spread: float
    term_basis: np.ndarray  # [meanings, 768], of the tagger's rows; empty for another encoder's
    style: int = 0
    most_tokens: int = 24
    held_out: tuple[str, ...] = ()  # the library's groups of examples that it did not learn

    @property
    def reads_tags(self) -> bool:
        return bool(self.term_basis.size)

    def tags(self, vectors: Sequence[np.ndarray]) -> list[dict[str, float]]:
        if not self.reads_tags:
            return [{} for _ in vectors]
        tagger = load_tagger()
        return [tagger.best(tagger.probabilities(vector), MOST_TAGS) for vector in vectors]

    def meanings(self, terms: Sequence[str]) -> np.ndarray:
        """[terms, meanings]; zeros for a term that the tagger lacks."""
        found = np.zeros((len(terms), len(self.term_basis)), np.float32)
        if self.reads_tags:
            tagger = load_tagger()
            known = [at for at, term in enumerate(terms) if term in tagger.places]
            rows = tagger.weight[[tagger.places[terms[at]] for at in known]]
            found[known] = unit(rows) @ self.term_basis.T
        return found

    @functools.cached_property
    def _writers(self) -> dict[Device, "SmallWriter"]:
        return {}

    def on(self, device: Device) -> "SmallWriter":
        """Compiled once for each device."""
        with _loading:
            if device not in self._writers:
                self._writers[device] = SmallWriter(self, device)
            return self._writers[device]


@functools.cache
def load_small_model(path: Path = WEIGHTS) -> SmallModel:
    return unpack(SmallModel, path.read_bytes())


class Words(Spelling):
    """The `TokenTable` of one picture."""

    stop = END
    barred: Tokens = (UNKNOWN,)

    def __init__(self, model: SmallModel, seen: np.ndarray, tags: Mapping[str, float]) -> None:
        found, arrays = tag_words(tags), model.arrays
        super().__init__(model.vocabulary, found.words)
        self.vocabulary, self.most_tokens = np.arange(self.size), model.most_tokens
        self._words, self._seen = arrays["words"], seen
        features = np.hstack([model.meanings(found.terms), found.evidence])
        common = self.in_common(self.copied)
        self._added = features @ arrays["tagged"].T  # [tag words, width]
        self._keys = self._words[common] + self._added
        self._bias = features @ arrays["tagged_bias"]
        self._places = {token: at for at, token in enumerate(self.copied.tolist())}
        chances = found.evidence[:, 2::3].max(1, initial=0)
        self.summary = INPUT_GAIN / PROMPT_TOKENS * chances @ self._keys

    def embedded(self, tokens: np.ndarray) -> np.ndarray:
        x = self._words[self.in_common(tokens)] + (tokens[:, None] == self.copied) @ self._added
        return INPUT_GAIN * x + self._seen

    def logits(self, texts: Sequence[Tokens], outputs: np.ndarray) -> np.ndarray:
        """A word is written as a common one or copied, and no tag word is copied twice."""
        common = len(self._words)
        copying = outputs[:, common:] @ self._keys.T + self._bias
        for row, text in enumerate(texts):
            copying[row, [self._places[t] for t in text if t in self._places]] = -np.inf
        logits = np.empty((len(texts), self.size), np.float32)
        logits[:, :common] = outputs[:, :common]
        logits[:, common:] = outputs[:, :common].min(1, keepdims=True)
        logits[:, self.copied] = np.logaddexp(logits[:, self.copied], copying)
        return logits


class SmallWriter:
    """Safe to use from several threads."""

    def __init__(self, model: SmallModel, device: Device) -> None:
        # A library's writer is not cached: `forget` could not reach the copy.
        is_shipped = WEIGHTS.exists() and model is load_small_model()
        digest = hashlib.sha256(model.arrays["word_bias"].tobytes()).hexdigest()[:16]
        name = f"small-writer-{_GRAPH_VERSION}-{digest}" if is_shipped else None
        compiled = compile_network(
            lambda: _network(model.arrays), context.inputs(SHAPE), device, cache_name=name
        )
        self.model, self._decoder = model, LanguageModel(compiled, SHAPE, _ROOM)
        self.streams = 1  # most of its work is Python's

    def look(
        self, pictures: Sequence[Picture], tags: Sequence[Mapping[str, float]]
    ) -> list[Context]:
        """`tags` has each picture's terms and their probabilities, likeliest first."""
        model, tables, prompts = self.model, [], []
        for picture, found in zip(pictures, tags, strict=True):
            centred = (picture.vector - model.mean) / model.spread
            seen, *prompt = (model.arrays["projection"] @ centred).reshape(-1, SHAPE.width)
            tables.append(table := Words(model, seen, found))
            prompts.append(np.array([*prompt, table.summary + model.arrays["styles"][model.style]]))
        return context.prompted(self._decoder, tables, prompts)


def layer(arrays: Mapping[str, Any], at: int) -> Layer:
    return Layer(*(arrays[f"{name}_{at}"] for name in decoder.MATRICES))


def _network(arrays: Mapping[str, np.ndarray]) -> Network:
    for_common, for_tags = np.split(arrays["queries"], 2)
    lm_head, checks = arrays["words"] @ for_common, arrays["checks"].T

    def heads(ops: Ops, states: Tensor) -> tuple[Tensor, Tensor]:
        logits = ops.linear(states, lm_head, arrays["word_bias"], SHAPE.span)
        query = ops.linear(states, for_tags, span=SHAPE.span)
        checked = ops.matmul(states, ops.constant(checks)) + ops.constant(arrays["checks_bias"])
        return ops.concat([logits, query], 2), checked

    return context.network(SHAPE, functools.partial(layer, arrays), heads)
