"""Train the adapter: first on reference captions, then on graded drafts."""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from cutline.runtime import ANY, Span, Tensor
from cutline.runtime.torch_backend import EagerOps, has_bfloat16
from cutline.writer import decoder, prompt
from cutline.writer.adapter import CHECKS, Adapter
from cutline.writer.smolvlm import SmolVlm

_UTILITY = {"good": 1.0, "thin": 0.5, "slip": 0.0, "wrong": -0.5}


class Text(NamedTuple):
    """What follows the prompt. A grade is of the tokens from `start` on."""

    tokens: Sequence[int]
    start: int = 0
    grade: str | None = None  # None for a reference caption
    false: Sequence[bool] = ()  # for each token, whether the reader marked its word as false


@dataclass(eq=False)
class Example:
    image_tokens: torch.Tensor  # [64, 960]
    vector: np.ndarray  # [768]
    tags: Mapping[str, float]
    texts: Sequence[Text]


@dataclass(frozen=True)
class Schedule:
    epochs: int = 1
    batch: int = 8
    rate: float = 6e-4
    tag_dropout: float = 0.1
    draft_weight: float = 0.3  # of a good draft, beside a reference
    unlikelihood_weight: float = 1.5
    preference_weight: float = 1.5
    preference_beta: float = 0.3
    check_weight: float = 1.0


class _Scored(NamedTuple):
    logprobs: torch.Tensor  # [texts, tokens]
    checks: torch.Tensor  # [texts, tokens, CHECKS]
    counted: torch.Tensor  # bool [texts, tokens]: from a text's `start` to its end


class _AdaptedOps(EagerOps):
    """Adds its low-rank update (Hu et al. 2021) to each matrix that has one."""

    updates: dict[int, tuple[Tensor, Tensor]]

    def linear(
        self, x: Tensor, weight: np.ndarray, bias: np.ndarray | None = None, span: Span = ANY
    ) -> Tensor:
        down, up = map(self.to_float, self.updates[id(weight)])
        rows = self.to_float(x).flatten(0, -2)
        y = torch.addmm(rows @ self.constant(weight).T, rows @ down.T, up.T)
        return y.unflatten(0, x.shape[:-1])


class Trainer(nn.Module):
    """The language model, frozen, and the adapter's arrays as parameters."""

    def __init__(self, model: SmolVlm, adapter: Adapter, device: str) -> None:
        super().__init__()
        self._model, self._start, self._device = model, adapter, device
        self._ops = _AdaptedOps(device, halved=has_bfloat16(device))
        self._layers = [model.layer(at) for at in range(decoder.LAYERS)]
        self._embeddings = self._ops.moved(model.embeddings().read())
        self._lm_head = self._ops.moved(model.lm_head(adapter.vocabulary))
        self._rows = np.zeros(len(self._embeddings), np.int64)
        self._rows[adapter.vocabulary] = np.arange(len(adapter.vocabulary))
        self.arrays = nn.ParameterDict(
            {
                n: torch.tensor(a, dtype=torch.float32, device=device)
                for n, a in adapter.arrays.items()
            }
        )
        self._ops.updates = {
            id(getattr(layer, name)): (self.arrays[f"{name}_{at}_a"], self.arrays[f"{name}_{at}_b"])
            for at, layer in enumerate(self._layers)
            for name in decoder.MATRICES
        }

    def adapter(self) -> Adapter:
        arrays = {name: array.detach().cpu().numpy().copy() for name, array in self.arrays.items()}
        return Adapter(arrays, self._start.vocabulary, self._start.mean)

    def embedded(
        self, examples: Sequence[Example], tokens: np.ndarray, strengths: np.ndarray
    ) -> torch.Tensor:
        """As `Adapter.embedded`, for a batch and with gradients."""
        x = self._embeddings[self._tensor(tokens)].float()
        x = x + self._tensor(strengths)[..., None] * self.arrays["strength"]
        vectors = prompt.centred(np.stack([e.vector for e in examples]), self._start.mean)
        projected = self._tensor(vectors) @ self.arrays["projection"].T
        x[:, prompt.VECTOR] += projected.view(len(examples), -1, decoder.WIDTH)
        x[:, prompt.IMAGE] = torch.stack([e.image_tokens for e in examples]).to(x)
        return x

    def forward(self, examples: Sequence[Example], tag_dropout: float = 0) -> _Scored:
        """An example is one row: its prompt, then its texts as a tree, as in `Context`."""
        trees = [_tree(example.texts) for example in examples]
        prompts = [
            prompt.prompt(
                self._model, {t: p for t, p in e.tags.items() if random.random() >= tag_dropout}
            )
            for e in examples
        ]
        longest = max(len(p.tokens) + len(tree) for p, tree in zip(prompts, trees, strict=True))
        length = -(-longest // 8) * 8
        tokens, positions = np.zeros((2, len(examples), length), np.int64)
        strengths = np.zeros((len(examples), length), np.float32)
        visible = np.tile(np.tri(length, dtype=bool), (len(examples), 1, 1))
        paths = []  # places in the flattened batch: the prompt's last token, then a text's
        for row, (example, asked, tree) in enumerate(zip(examples, prompts, trees, strict=True)):
            first = len(asked.tokens)
            tokens[row, :first], strengths[row, :first], positions[row, :first] = (
                *asked,
                range(first),
            )
            slots = {text: first + at for at, text in enumerate(tree)} | {(): first - 1}
            for text in tree:
                slot = slots[text]
                tokens[row, slot], positions[row, slot] = text[-1], first + len(text) - 1
                visible[row, slot] = visible[row, slots[text[:-1]]]
                visible[row, slot, slot] = True
            paths += [
                [row * length + slots[tuple(said[:size])] for size in range(len(said) + 1)]
                for said, *_ in example.texts
            ]
        places = np.zeros((len(paths), max(map(len, paths))), np.int64)
        counted = np.zeros((len(paths), places.shape[1] - 1), bool)
        for at, (path, whole) in enumerate(zip(paths, _texts(examples), strict=True)):
            places[at, : len(path)], counted[at, whole.start : len(whole.tokens)] = path, True

        ops = self._ops
        cos, sin = map(ops.moved, decoder.rope(positions))
        x, bias = self.embedded(examples, tokens, strengths), decoder.attention_bias(visible)
        states, _ = decoder.decode(ops, self._layers.__getitem__, x, (cos, sin), ops.moved(bias))
        states = states.flatten(0, 1)[self._tensor(places)]
        logits = (ops.to_float(states[:, :-1]) @ self._lm_head.T).float()
        said = self._tensor(self._rows[tokens.ravel()[places[:, 1:]]])
        logprobs = logits.log_softmax(-1).gather(-1, said[..., None])[..., 0]
        checks = states[:, 1:] @ self.arrays["checks"].T + self.arrays["checks_bias"]
        return _Scored(logprobs, checks, self._tensor(counted))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self._device)

    @torch.no_grad()
    def scored(self, examples: Sequence[Example], batch: int = 32) -> Iterator[_Scored]:
        for start in range(0, len(examples), batch):
            yield self(examples[start : start + batch])

    def fit(
        self, examples: Sequence[Example], schedule: Schedule, report: Callable[[str], None] = print
    ) -> None:
        random.seed(0)
        batches = [batch for _ in range(schedule.epochs) for batch in _batches(examples, schedule)]
        slow = [self.arrays["projection"]]  # it has 768 inputs of size 1, and embeddings are small
        rest = [array for name, array in self.arrays.items() if name != "projection"]
        optimiser = torch.optim.AdamW([{"params": rest}, {"params": slow}], fused=True)
        rates = torch.optim.lr_scheduler.OneCycleLR(
            optimiser,
            [schedule.rate, schedule.rate / 5],
            len(batches),
            pct_start=0.05,
            cycle_momentum=False,
        )
        for step, batch in enumerate(batches):
            loss = _loss(batch, self(batch, schedule.tag_dropout), schedule)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimiser.step()
            rates.step()
            if step % 20 == 0:
                report(f"step {step} of {len(batches)}: loss {loss.item():.3f}")


def _texts(examples: Sequence[Example]) -> list[Text]:
    return [text for example in examples for text in example.texts]


def _tree(texts: Sequence[Text]) -> list[tuple[int, ...]]:
    """Every beginning of the texts, once, and each after its own beginnings."""
    starts = (tuple(t.tokens[:size]) for t in texts for size in range(1, len(t.tokens) + 1))
    return list(dict.fromkeys(starts))


def _batches(examples: Sequence[Example], schedule: Schedule) -> list[list[Example]]:
    """In random order. Examples of about one length go together, so that little is padding."""
    ordered = sorted(examples, key=lambda e: len(_tree(e.texts)) + random.uniform(0, 4))
    batches = [ordered[at : at + schedule.batch] for at in range(0, len(ordered), schedule.batch)]
    return random.sample(batches, len(batches))


def _loss(batch: Sequence[Example], scored: _Scored, schedule: Schedule) -> torch.Tensor:
    """References and good drafts are imitated. Grades add three more terms."""
    texts = _texts(batch)
    imitation = [{None: 1, "good": schedule.draft_weight}.get(text.grade, 0) for text in texts]
    imitated = scored.counted * scored.logprobs.new_tensor(imitation)[:, None]
    loss = -(scored.logprobs * imitated).sum()
    if any(text.grade for text in texts):
        loss = loss + schedule.unlikelihood_weight * _unlikelihood_loss(texts, scored)
        loss = loss + schedule.preference_weight * _preference_loss(batch, scored, schedule)
        loss = loss + schedule.check_weight * _check_loss(texts, scored)
    return loss / len(batch)


def _unlikelihood_loss(texts: Sequence[Text], scored: _Scored) -> torch.Tensor:
    """Against the token at which each false phrase begins (Welleck et al. 2020)."""
    begins = np.zeros(scored.logprobs.shape, bool)
    for row, text in enumerate(texts):
        begins[row, : len(text.false)] = np.diff(np.array(text.false, int), prepend=0) > 0
    chances = scored.logprobs[scored.counted.new_tensor(begins)].exp()
    return -(1.02 - chances).log().sum()


def _preference_loss(batch: Sequence[Example], scored: _Scored, schedule: Schedule) -> torch.Tensor:
    """CPO (Xu et al. 2024) on each pair of a picture's drafts, weighted by their gap.

    It has no reference model, so likelihood itself, which the search follows, comes to rank them.
    """
    totals = (scored.logprobs * scored.counted).sum(1)
    utilities = np.array([_UTILITY.get(t.grade or "", math.nan) for e in batch for t in e.texts])
    contests = np.array([(at, t.start) for at, e in enumerate(batch) for t in e.texts])
    rivals = (contests[:, None] == contests).all(-1)
    leads = totals.new_tensor(np.nan_to_num(utilities[:, None] - utilities).clip(0) * rivals)
    rewards = schedule.preference_beta * totals
    losses = -functional.logsigmoid(rewards[:, None] - rewards)
    return (leads * losses).sum()


def _check_loss(texts: Sequence[Text], scored: _Scored) -> torch.Tensor:
    """Which words are false, read at each token; and the grade, read at the last."""
    wanted = np.full(scored.checks.shape, math.nan, np.float32)
    for row, text in enumerate(texts):
        if text.grade:
            last, true = len(text.tokens) - 1, text.grade in ("good", "thin")
            if true or any(text.false):
                wanted[row, text.start : last + 1, CHECKS.index("false")] = text.false[text.start :]
            wanted[row, last, CHECKS.index("true")] = true
            wanted[row, last, CHECKS.index("wrong")] = text.grade == "wrong"
            if true and not text.start:
                wanted[row, last, CHECKS.index("particular")] = text.grade == "good"
    targets = scored.checks.new_tensor(wanted)
    known = ~targets.isnan()
    return functional.binary_cross_entropy_with_logits(
        scored.checks[known], targets[known], reduction="sum"
    )
