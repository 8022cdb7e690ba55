"""The default method's writer: SmolVLM-500M with our adapter."""

import functools
import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from cutline.encoders import Picture
from cutline.encoders.hub import SMOLVLM, revision_of
from cutline.encoders.siglip_weights import rotation
from cutline.errors import ImageError
from cutline.formats import load_image
from cutline.runtime.devices import Device, compile_network, is_compiled
from cutline.runtime.ops import Input, Network, Ops, Tensor
from cutline.writer import context, smolvlm
from cutline.writer.adapter import END, WEIGHTS, Adapter, prompt
from cutline.writer.context import Context, LanguageModel, Tokens
from cutline.writer.decoder import Layer
from cutline.writer.smolvlm import SHAPE, SmolVlm

_GRAPH_VERSION = 6  # raise it when a network changes, so that cached graphs are rebuilt
_ROOM = 176
_PIXELS = Input((1, smolvlm.SIDE_PX, smolvlm.SIDE_PX, 3), "uint8")
_loading = threading.Lock()


class Subwords:
    """SmolVLM's `TokenTable`, cut to the tokens that the adapter writes."""

    most_tokens = 24

    def __init__(self, model: SmolVlm, vocabulary: np.ndarray) -> None:
        self._model, self.vocabulary, self.embeddings = model, vocabulary, model.embeddings()
        self.stop, self.barred = model.tokens(".")[0], tuple(model.tokens(END))

    def tokens(self, text: str) -> Tokens:
        return tuple(self._model.tokens(f" {text}")) if text else ()

    def by_word(self, sentence: str) -> list[Tokens]:
        return list(map(self.tokens, sentence.split()))

    def text(self, tokens: Tokens) -> str:
        return self._model.tokenizer.decode(tokens).strip()

    def embedded(self, tokens: np.ndarray) -> np.ndarray:
        return self.embeddings[tokens]

    def logits(self, texts: Sequence[Tokens], outputs: np.ndarray) -> np.ndarray:
        return outputs


class LargeWriter:
    """Safe to use from several threads."""

    def __init__(self, device: Device = "cpu", weights: Path = WEIGHTS) -> None:
        self.model, self.adapter = SmolVlm(), Adapter.load(weights)
        adapted = hashlib.sha256(weights.read_bytes()).hexdigest()[:16]
        decoder = compile_network(
            lambda: _network(self.model, self.adapter, device != "cpu"),
            context.inputs(SHAPE),
            device,
            cache_name=_cache_name(f"decoder-{adapted}"),
        )
        self._tower = compile_network(
            self.model.tower, [_PIXELS], device, cache_name=_cache_name("tower"), rough=True
        )
        self._decoder = LanguageModel(decoder, SHAPE, _ROOM)
        self._table = Subwords(self.model, self.adapter.vocabulary)
        self.streams = max(self._tower.streams, decoder.streams)
        # The first pass repacks the weights, and holds them twice: now, before any picture's work.
        context.prompted(self._decoder, [self._table], [self._table.embedded(np.arange(4))])

    def look(
        self, pictures: Sequence[Picture], tags: Sequence[Mapping[str, float]]
    ) -> list[Context]:
        """`tags` has each picture's terms and their probabilities, likeliest first."""
        table, prompts = self._table.embeddings, []
        for picture, found in zip(pictures, tags, strict=True):
            asked, seen = prompt(self.model, found), self.image_tokens(_image(picture))
            prompts.append(self.adapter.embedded(asked, table, seen, picture.vector))
        return context.prompted(self._decoder, [self._table] * len(prompts), prompts)

    def image_tokens(self, image: Image.Image) -> np.ndarray:
        return self._tower(smolvlm.square_pixels([image]))[0][0]


def _cache_name(network: str) -> str:
    return f"smolvlm-{revision_of(SMOLVLM)}-{_GRAPH_VERSION}-{network}"


def _image(picture: Picture) -> Image.Image:
    if picture.source is not None:
        with suppress(ImageError):  # the file has gone since it was encoded
            return load_image(picture.source, smolvlm.SIDE_PX)
    assert picture.thumbnail
    return picture.thumbnail


def _network(model: SmolVlm, adapter: Adapter, eager: bool) -> Network:
    """The adapted decoder, with its residual stream rotated.

    As in `encoders/siglip_weights.py`, the function stays the same, and suits int8. An `eager`
    backend runs this on every call, so the layers are kept; a traced one holds one at a time.
    """
    turn = rotation(SHAPE.width)

    def layer(at: int) -> Layer:
        qkv, out, gate_up, down, attention_gain, mlp_gain = adapter.applied(model.layer(at), at)
        return Layer(
            qkv * attention_gain @ turn, turn.T @ out, gate_up * mlp_gain @ turn, turn.T @ down
        )

    lm_head = model.lm_head(adapter.vocabulary)
    lm_head = (lm_head - lm_head.mean(0)) @ turn  # softmax ignores what all rows share
    checks, checks_bias = (adapter.arrays[n].astype(np.float32) for n in ("checks", "checks_bias"))
    checks = turn.T @ checks.T

    def heads(ops: Ops, states: Tensor) -> tuple[Tensor, Tensor]:
        checked = ops.matmul(states, ops.constant(checks)) + ops.constant(checks_bias)
        return ops.linear(states, lm_head), checked

    layers: Callable[[int], Layer] = functools.cache(layer) if eager else layer
    return context.network(SHAPE, layers, heads, turn)


def load_large_writer(device: Device) -> LargeWriter:
    """One for each device, shared by all who ask."""
    with _loading:
        return _load(device)


def preload_large_writer(device: Device) -> None:
    """For another thread. A download or a compilation is left to the one that hears Ctrl-C."""
    if is_compiled(_cache_name("tower"), [_PIXELS], device):
        load_large_writer(device)


@functools.cache
def _load(device: Device) -> LargeWriter:
    return LargeWriter(device)
