"""The small writer's network for training, and the weights that training starts from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from cutline.encoders import unit
from cutline.encoders.base import spread_of
from cutline.runtime.devices import Device
from cutline.runtime.ops import ANY, WIDE, Span, Tensor
from cutline.runtime.torch_backend import EagerOps, has_bfloat16
from cutline.runtime.train import Trained
from cutline.tagging.tagger import load_tagger
from cutline.text.inflection import singulars
from cutline.text.vocabulary import UNKNOWN, Vocabulary
from cutline.writer import decoder
from cutline.writer.context import CHECKS_BIAS
from cutline.writer.small import INPUT_GAIN, PROMPT_TOKENS, SHAPE, SmallModel, layer
from cutline.writer.train import Layout, Text, WriterNetwork, lay_out
from cutline.writer.words import EVIDENCE, MOST_TAG_WORDS, Spelling, tag_words

_MEANINGS = 64  # so few numbers tell what kind of thing a tag is, and not which pictures had it
_WORD_SPREAD = 0.06
_NO_WORD, _NEVER = -1, -1e4


@dataclass(frozen=True, eq=False)
class Example:
    vector: np.ndarray
    copied: np.ndarray  # the tokens of its tags' words
    terms: Sequence[str]  # and for each word, as in `TagWords`
    evidence: np.ndarray
    texts: Sequence[Text]
    style: int = 0

    @classmethod
    def of(
        cls,
        vocabulary: Vocabulary,
        vector: np.ndarray,
        tags: Mapping[str, float],
        texts: Callable[[Spelling], Sequence[Text]],
        style: int = 0,
    ) -> "Example":
        found = tag_words(tags)
        spelling = Spelling(vocabulary, found.words)
        return cls(vector, spelling.copied, found.terms, found.evidence, texts(spelling), style)


def reference(spelling: Spelling, caption: str, weight: float = 1.0) -> Text:
    return Text(sum(spelling.by_word(caption), ()), weight=weight)


class _TrainedOps(EagerOps):
    """Its weights are parameters. What is written to the residual stream has dropout."""

    dropout = 0.0

    def constant(self, array: np.ndarray) -> Tensor:
        return self.to_float(array) if torch.is_tensor(array) else super().constant(array)

    def linear(
        self, x: Tensor, weight: np.ndarray, bias: np.ndarray | None = None, span: Span = ANY
    ) -> Tensor:
        return functional.dropout(super().linear(x, weight, bias), self.dropout, span == WIDE)

    def attention(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor = None) -> Tensor:
        """On so few tokens, the fused kernel's gradient takes several times as long."""
        logits = query.float() @ key.float().mT * key.shape[-1] ** -0.5 + bias
        return logits.softmax(-1) @ value.float()


class SmallNetwork(WriterNetwork[Example]):
    """`small.Words` and the decoder, for a batch and with gradients.

    `noise` is added to each vector, as a share of the vectors' spread.
    """

    def __init__(self, start: SmallModel, device: Device, noise: float, dropout: float) -> None:
        super().__init__(device)
        self._start, self._noise, self._dropout = start, noise, dropout
        self._ops = _TrainedOps(self.device.type, halved=has_bfloat16(device))
        self.arrays = nn.ParameterDict(
            {name: torch.tensor(a, dtype=torch.float32) for name, a in start.arrays.items()}
        )
        terms = load_tagger().terms if start.reads_tags else ()
        self._places = {term: at for at, term in enumerate(terms)}
        self._meanings = start.meanings([*terms, ""])

    def model(self, trained: Trained) -> SmallModel:
        arrays = {name.removeprefix("arrays."): array for name, array in trained.weights.items()}
        return replace(self._start, arrays=arrays)

    def rate_of(self, parameter: str) -> float:
        """The vector's numbers vary together, so a step in its weights moves the output far."""
        return 0.3 if parameter in ("arrays.projection", "arrays.tagged") else 1.0

    def read(self, batch: Sequence[Example]) -> tuple[Layout, torch.Tensor, torch.Tensor]:
        ops, arrays, common = self._ops, dict(self.arrays), len(self._start.vocabulary)
        ops.dropout = self._dropout * self.training
        laid = lay_out([[_NO_WORD] * PROMPT_TOKENS] * len(batch), batch)
        copied, features = self._tag_words(batch)
        is_copy = (laid.tokens[..., None] == copied[:, None]) & (copied[:, None] != _NO_WORD)

        def rows_of(tokens: np.ndarray) -> torch.Tensor:
            known = np.where((tokens >= 0) & (tokens < common), tokens, UNKNOWN)
            return functional.embedding(self.tensor(known), arrays["words"])

        added = features @ arrays["tagged"].T  # [examples, tag words, width]
        keys = rows_of(copied) + added
        vectors = (np.stack([e.vector for e in batch]) - self._start.mean) / self._start.spread
        centred = self.tensor(vectors)
        centred = centred + self._noise * self.training * torch.randn_like(centred)
        projected = ops.linear(centred, arrays["projection"]).unflatten(1, (-1, SHAPE.width))
        chances = features[..., -EVIDENCE:][..., 2::3].amax(2)[:, None]
        styles = arrays["styles"][self.tensor(np.array([[e.style] for e in batch]))]
        last = INPUT_GAIN / PROMPT_TOKENS * chances @ keys + styles
        words = INPUT_GAIN * (rows_of(laid.tokens) + self.tensor(is_copy).float() @ added)
        x = torch.cat([projected[:, 1:], last, words[:, PROMPT_TOKENS:] + projected[:, :1]], 1)

        cos, sin = map(ops.moved, decoder.rope(laid.positions))
        bias = ops.moved(decoder.attention_bias(SHAPE, laid.visible))
        states, _ = decoder.decode(ops, SHAPE, partial(layer, arrays), x, (cos, sin), bias)
        for_common, for_tags = ops.linear(states, arrays["queries"]).chunk(2, -1)
        copying = for_tags.float() @ keys.mT + (features @ arrays["tagged_bias"])[:, None]
        is_open = (laid.visible.astype(np.float32) @ is_copy == 0) & (copied[:, None] != _NO_WORD)
        parents, nodes = self.tensor(laid.parents), self.tensor(laid.nodes)
        logprobs = _logprobs(
            ops.linear(for_common.flatten(0, 1)[parents], arrays["words"], arrays["word_bias"]),
            copying.masked_fill(self.tensor(~is_open), _NEVER).flatten(0, 1)[parents],
            self.tensor(laid.tokens).flatten()[nodes],
            self.tensor(is_copy).flatten(0, 1)[nodes],
        )
        checks = states.flatten(0, 1)[nodes] @ arrays["checks"].T + arrays["checks_bias"]
        return laid, logprobs, checks

    def _tag_words(self, batch: Sequence[Example]) -> tuple[np.ndarray, torch.Tensor]:
        """Their tokens [examples, words], and their features [examples, words, features]."""
        copied, places = np.full((2, len(batch), MOST_TAG_WORDS), _NO_WORD)
        evidence = np.zeros((*copied.shape, EVIDENCE), np.float32)
        for row, example in enumerate(batch):
            count = len(example.copied)
            copied[row, :count], evidence[row, :count] = example.copied, example.evidence
            places[row, :count] = [self._places.get(term, _NO_WORD) for term in example.terms]
        return copied, self.tensor(np.concatenate([self._meanings[places], evidence], 2))


def _logprobs(
    common: torch.Tensor, copying: torch.Tensor, tokens: torch.Tensor, is_copy: torch.Tensor
) -> torch.Tensor:
    """Of each token by either way. One that is neither common nor to be copied is UNKNOWN."""
    copied = copying.masked_fill(~is_copy, _NEVER).amax(1)
    is_common = tokens < common.shape[1]
    targets = tokens.where(is_common, UNKNOWN)
    logit = common.gather(1, targets[:, None])[:, 0].float()
    total = logit + functional.cross_entropy(common.float(), targets, reduction="none")
    said = torch.logaddexp(logit.masked_fill(~is_common & (copied > _NEVER), _NEVER), copied)
    return said - torch.logaddexp(total, copying.logsumexp(1))


def untrained(
    vocabulary: Vocabulary, vectors: np.ndarray, reads_tags: bool, styles: int = 1
) -> SmallModel:
    """`vectors` are like those that it will read."""
    random, width = np.random.default_rng(0), SHAPE.width

    def matrix(outputs: int, inputs: int, gain: float = 1.0) -> np.ndarray:
        return random.normal(0, gain * inputs**-0.5, (outputs, inputs))

    words, basis = matrix(len(vocabulary), width, _WORD_SPREAD * width**0.5), np.zeros((0, 0))
    if reads_tags:  # a word starts from the tagger's row for it, so like words start alike
        tagger = load_tagger()
        rows = unit(tagger.weight)
        spreads, axes = np.linalg.eigh(np.cov(rows.T))
        spreads, axes = spreads[::-1][:width], axes.T[::-1][:width]
        basis = axes[:_MEANINGS] / np.sqrt(spreads[:_MEANINGS, None])
        for at, word in enumerate(vocabulary.words):
            if term := next((t for t in singulars(word.lower()) if t in tagger.places), None):
                meaning = unit((rows[tagger.places[term]] - rows.mean(0)) @ axes.T)
                words[at] = 0.5 * words[at] + _WORD_SPREAD * width**0.5 * meaning
    arrays = {
        "projection": matrix(PROMPT_TOKENS * width, vectors.shape[1], 0.3),
        "styles": matrix(styles, width, 4),
        "words": words,
        "word_bias": np.zeros(len(vocabulary)),
        "tagged": matrix(width, len(basis) + EVIDENCE, 0.03),
        "tagged_bias": np.zeros(len(basis) + EVIDENCE),
        "queries": matrix(2 * width, width),
        "checks": np.zeros((len(CHECKS_BIAS), width)),
        "checks_bias": np.array(CHECKS_BIAS),
    }
    for at in range(SHAPE.layers):
        arrays[f"qkv_{at}"] = matrix(sum(SHAPE.qkv), width, 0.7)
        arrays[f"out_{at}"] = matrix(width, width, 0.3)
        arrays[f"gate_up_{at}"] = matrix(2 * SHAPE.mlp_width, width, 0.7)
        arrays[f"down_{at}"] = matrix(width, SHAPE.mlp_width, 0.3)
    single = {name: array.astype(np.float32) for name, array in arrays.items()}
    return SmallModel(
        vocabulary, single, vectors.mean(0), spread_of(vectors), basis.astype(np.float32)
    )


def with_vocabulary(model: SmallModel, vocabulary: Vocabulary) -> SmallModel:
    """A word that the model knows keeps its row, and a new one starts near UNKNOWN's."""
    rows = np.array(model.vocabulary.encode(word.lower() for word in vocabulary.words))
    words, bias = model.arrays["words"][rows], model.arrays["word_bias"][rows]
    is_new = (rows == UNKNOWN) & (np.arange(len(rows)) != UNKNOWN)
    words[is_new] += np.random.default_rng(0).normal(0, _WORD_SPREAD, words[is_new].shape)
    bias[is_new] -= np.log1p(is_new.sum())
    arrays = model.arrays | {"words": words, "word_bias": bias}
    return replace(model, vocabulary=vocabulary, arrays=arrays)
