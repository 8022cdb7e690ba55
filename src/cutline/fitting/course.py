"""A library laid out for teaching a writer."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from cutline.errors import LibraryError
from cutline.fitting.corpus import Corpus, Progress, group_hash
from cutline.fitting.lessons import Line, Sights, lines_of
from cutline.fitting.refit import rejudge
from cutline.fitting.training import Checkpoint, Schedule, Trained, Trainer
from cutline.fitting.writer_network import Looking, WriterNetwork
from cutline.language import Language
from cutline.models.vocabulary import END, Vocabulary
from cutline.models.writer import Writer
from cutline.runtime import Device
from cutline.store import Store, View

_FEWEST_CAPTIONS = 20
_LARGE_CAPTIONS = 50_000
_HELD_OUT_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Course:
    store: Store
    corpus: Corpus
    sights: Sights
    lines: list[Line]
    held_out: frozenset[int]  # places in `corpus.examples`
    device: Device
    progress: Progress

    @classmethod
    def prepare(
        cls, store: Store, parent: Writer | None, device: Device, progress: Progress
    ) -> "Course":
        progress("Preparing the captions", 0, None)
        corpus = Corpus.read(store)
        language = corpus.view.part(Language)
        assert language
        sights = Sights.of(corpus, corpus.examples, parent.bridge if parent else None)
        lines = lines_of(corpus, corpus.examples, language)
        lines = [line for line in lines if sights.bridge or not sights.imagined[line.owner]]
        if len(lines) < _FEWEST_CAPTIONS:
            raise LibraryError(
                f"a writer needs {_FEWEST_CAPTIONS} captions to learn from, and this library has "
                f"{len(lines)} that it can use; until it has more, it captions without training"
            )
        groups = {group_hash(e) for fold in corpus.folds(_HELD_OUT_SHARE)[:1] for e in fold}
        held = frozenset(at for at, e in enumerate(corpus.examples) if group_hash(e) in groups)
        return cls(store, corpus, sights, lines, held, device, progress)

    @property
    def is_large(self) -> bool:
        return len(self.lines) >= _LARGE_CAPTIONS

    @property
    def taught(self) -> list[Line]:
        return [line for line in self.lines if line.owner not in self.held_out]

    @property
    def tests(self) -> list[Line]:
        return [line for line in self.lines if line.owner in self.held_out]

    @cached_property
    def sample(self) -> np.ndarray:
        """Vectors like those that it will be taught, for their mean and spread."""
        owners = np.unique([line.owner for line in self.taught])[:20_000]
        return self.sights.clear(owners, np.random.default_rng(0))

    def teach(
        self,
        name: str,
        lines: list[Line],
        tests: list[Line],
        vocabulary: Vocabulary,
        parent: Writer | None,
        schedule: Schedule,
        noise: float,
    ) -> Trained:
        """Train a writer's network, from `parent`'s weights if there is one."""
        torch.manual_seed(0)
        network = WriterNetwork(
            self.sample, word_counts(lines, vocabulary), dropout=0.1 if self.is_large else 0.3
        )
        if parent:
            network.inherit(parent.weights)
        return self.run(name, network, lines, tests, vocabulary, schedule, noise)

    def run(
        self,
        name: str,
        network: Looking,
        lines: list[Line],
        tests: list[Line],
        vocabulary: Vocabulary,
        schedule: Schedule,
        noise: float,
    ) -> Trained:
        """Train any network that reads a vector and a level."""
        sights = self.sights.noisy(noise, float(network.spread))
        start = [float(weights.detach().sum()) for weights in network.parameters()]
        recipe = schedule, noise, len(lines), np.round(start, 1).tolist()
        checkpoint = Checkpoint(self.store, self.corpus.view, f"auto-{name}", recipe)
        return Trainer(network, schedule, checkpoint, self.device).run(
            sights.lessons(lines, vocabulary),
            sights.lessons(tests, vocabulary),
            f"Training the {name}",
            self.progress,
        )

    def install(self, writer: Writer, starter: View | None) -> None:
        """Save the writer together with weights that were fitted to it."""
        self.progress("Fitting the weights", 0, None)
        corpus = replace(self.corpus, view=self.corpus.view.with_parts(writer))
        view = corpus.view.with_parts(rejudge(self.store, corpus, starter, self.device))
        self.store.parts.save({n: view.parts[n] for n in ("Writer", "Judge")}, view.forgettings)


def word_counts(lines: list[Line], vocabulary: Vocabulary) -> np.ndarray:
    ids = [id for line in lines for id in (*vocabulary.encode(line.tokens), END)]
    return np.bincount(np.array(ids, np.int64), minlength=len(vocabulary))
