"""Let the writer practise: reward its own samples by CIDEr-D (Rennie et al. 2017)."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from cutline.fitting.course import Course, word_counts
from cutline.fitting.lessons import Line
from cutline.fitting.training import Checkpoint, Lessons, Schedule, Trainer
from cutline.fitting.writer_network import WriterNetwork
from cutline.language import Language
from cutline.methods.polish import is_sound
from cutline.metrics import cider_d
from cutline.models.vocabulary import END, UNKNOWN
from cutline.models.writer import Writer
from cutline.text.words import words

_SAMPLES, _LONGEST, _COMMONEST_WORDS = 5, 16, 2_560
_FEWEST_REFERENCES = 3
_SCHEDULE = Schedule(epochs=1, learning_rate=1.5e-4, batch_tokens=48, weight_decay=0)  # 48 pictures
Reward = Callable[[int, Sequence[list[int]]], np.ndarray]  # an example's place, and its samples


class _Practice(nn.Module):
    """Its loss raises each sample that beats the same picture's others, and lowers the rest."""

    def __init__(self, writer: WriterNetwork, reward: Reward) -> None:
        super().__init__()
        self.writer, self._reward = writer, reward

    def _logits(self, meaning: torch.Tensor) -> torch.Tensor:
        table, bias = self.writer.embedding.weight, self.writer.word_bias.clone()
        bias[UNKNOWN] = -1e4
        return functional.linear(meaning, table[:_COMMONEST_WORDS], bias[:_COMMONEST_WORDS]).float()

    def forward(self, *arguments: torch.Tensor) -> torch.Tensor:
        _, _, vectors, levels, owners = arguments
        state, picture = self.writer.see(
            *(t.repeat_interleave(_SAMPLES, 0) for t in (vectors, levels))
        )
        said = levels.new_full((len(levels) * _SAMPLES, _LONGEST + 1), END)
        with torch.no_grad():
            now = state
            for at in range(_LONGEST):
                meaning, now = self.writer.read(said[:, at, None], now, picture)
                chances = self._logits(meaning[:, 0]).softmax(1).cumsum(1)
                drawn = torch.searchsorted(
                    chances, torch.rand_like(chances[:, :1]) * chances[:, -1:]
                )
                said[:, at + 1] = drawn[:, 0] * (at == 0 or said[:, at] != END)
        samples = [[id for id in row if id != END] for row in said.tolist()]
        rewards = np.array(
            [
                self._reward(owner, samples[n * _SAMPLES : (n + 1) * _SAMPLES])
                for n, owner in enumerate(owners.tolist())
            ]
        )
        leads = vectors.new_tensor(rewards - rewards.mean(1, keepdims=True)).view(-1, 1)
        live = said[:, :-1] != END
        live[:, 0] = True
        meaning, _ = self.writer.read(said[:, :-1], state, picture)
        losses = functional.cross_entropy(
            self._logits(meaning[live]), said[:, 1:][live], reduction="none"
        )
        return (losses * leads.expand_as(live)[live]).mean()


def practise(course: Course, writer: Writer, pictures: int, noise: float) -> Writer:
    """The writer after practice on this many examples of several captions. Bad English earns 0."""
    language, vocabulary = course.corpus.view.part(Language), writer.vocabulary
    assert language
    references: dict[int, list[list[str]]] = {}
    for line in course.taught:
        references.setdefault(line.owner, []).append(words(" ".join(line.tokens)))
    known = [owner for owner, texts in references.items() if len(texts) >= _FEWEST_REFERENCES]
    if not known:
        return writer
    owners = np.resize(np.random.default_rng(0).permutation(known), pictures)

    def reward(owner: int, samples: Sequence[list[int]]) -> np.ndarray:
        texts = [vocabulary.decode(ids) for ids in samples]
        scores = cider_d([words(text) for text in texts], references[owner], language.frequencies)
        return scores * [
            len(s) < _LONGEST and is_sound(t) for s, t in zip(samples, texts, strict=True)
        ]

    network = WriterNetwork(course.sample, word_counts([], vocabulary), dropout=0)
    network.inherit(writer.weights)
    lines = [Line(owner, [], writer.level, 0) for owner in owners]
    shown = course.sights.noisy(noise / 2, float(network.spread)).lessons(lines, vocabulary)
    lessons = Lessons(
        shown.captions, lambda rows, random: [*shown.inputs(rows, random), owners[rows]]
    )
    checkpoint = Checkpoint(
        course.store, course.corpus.view, "auto-practice", (pictures, writer.level)
    )
    trained = Trainer(_Practice(network, reward), _SCHEDULE, checkpoint, course.device).run(
        lessons, replace(lessons, captions=[]), "Practising", course.progress
    )
    return replace(
        writer, weights={n.removeprefix("writer."): w for n, w in trained.weights.items()}
    )
