"""Train `isia`: split the captions by length, then fit the LSTMs, the SVM and the thresholds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC
from torch import nn

from cutline.encoders import Picture, batches
from cutline.errors import CutlineError, LibraryError
from cutline.methods.isia.method import generated, joined, nearest_images
from cutline.methods.isia.model import Band, Features, Isia, Svm
from cutline.methods.query import Batch
from cutline.methods.settings import Settings
from cutline.metrics.rouge_1 import rouge_1
from cutline.options import Positive, PositiveInt
from cutline.progress import Progress
from cutline.runtime.devices import Device
from cutline.runtime.torch_backend import has_bfloat16
from cutline.runtime.train import Network, Schedule, Trainer, batches_by_length
from cutline.store import Example, Store
from cutline.store.checkpoints import checkpoint
from cutline.store.corpus import Corpus
from cutline.text.vocabulary import END, Vocabulary
from cutline.text.words import words

_FEWEST_PICTURES = 10
_HELD_OUT_SHARE = 0.15
_CLIPPED_AT = 100  # words, in the last band, as in the paper's Table 2
_SVM_COSTS = (0.01, 0.1, 1, 10)  # C, for vectors whose mean squared length is 1
_SVM_CAPTIONS = 20_000  # more are sampled evenly: the solver holds them all as doubles
_DROPOUT = 0.5
_BATCH = 64
_PADDING = -100  # the target that torch's cross-entropy ignores
_Batch = Sequence[tuple[list[int], np.ndarray]]  # captions' tokens, and their images' vectors


@dataclass(frozen=True)
class Options:
    bands: PositiveInt = 3  # with as many captions in each
    limits: str = ""  # in place of `bands`: each band's most words, as in "13,30,100"
    min_count: PositiveInt = 5  # a word with fewer uses becomes UNK
    width: PositiveInt = 192
    epochs: PositiveInt = 20
    learning_rate: Positive = 0.008
    batch_tokens: PositiveInt = 512

    def __post_init__(self) -> None:
        self.given_limits()

    def given_limits(self) -> list[int]:
        parts = [part.strip() for part in self.limits.split(",")] if self.limits else []
        limits = [int(part) if part.isdecimal() else 0 for part in parts]
        if 0 in limits or limits != sorted(set(limits)):
            raise CutlineError(
                f"limits is {self.limits!r}; give rising numbers of words, as in limits=13,30,100"
            )
        return limits


class BandNetwork(Network[_Batch]):
    """`model.Band`, for training."""

    def __init__(self, dimensions: int, vocabulary: int, width: int, device: Device) -> None:
        super().__init__(device)
        self._halved = has_bfloat16(device)
        self.look, self.embedding = nn.Linear(dimensions, width), nn.Embedding(vocabulary, width)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.say, self.drop = nn.Linear(width, vocabulary), nn.Dropout(_DROPOUT)
        # The forget gate starts open, or the image fades before the words that depend on it.
        nn.init.constant_(self.lstm.get_parameter("bias_hh_l0")[width : 2 * width], 2)

    def forward(self, previous: torch.Tensor, image: torch.Tensor) -> torch.Tensor:
        inputs = self.look(image)[:, None].float(), self.drop(self.embedding(previous))
        hidden = self.lstm(torch.cat(inputs, 1))[0][:, 1:]  # [captions, words, width]
        return self.say(self.drop(hidden))

    def loss(self, batch: _Batch) -> tuple[torch.Tensor, int]:
        targets = np.full((len(batch), max(len(caption) for caption, _ in batch) + 1), _PADDING)
        for target, (caption, _) in zip(targets, batch, strict=True):
            target[: len(caption) + 1] = [*caption, END]
        previous = np.pad(targets[:, :-1].clip(END), ((0, 0), (1, 0)), constant_values=END)
        with torch.autocast(self.device.type, torch.bfloat16, self._halved):
            logits = self(self.tensor(previous), self.tensor(np.stack([v for _, v in batch])))
        loss = nn.functional.cross_entropy(
            logits.flatten(0, 1).float(), self.tensor(targets.ravel())
        )
        return loss, int((targets != _PADDING).sum())


class _Pairs(NamedTuple):
    """Captions as words, and each one's row of the standardised vectors."""

    captions: list[list[str]]
    rows: np.ndarray

    @classmethod
    def of(cls, examples: Sequence[Example], first_row: int) -> "_Pairs":
        pairs = [
            (said, row)
            for row, example in enumerate(examples, first_row)
            for said in map(words, example.captions)
            if said
        ]
        return cls([said for said, _ in pairs], np.array([row for _, row in pairs], int))

    @property
    def lengths(self) -> list[int]:
        return [len(caption) for caption in self.captions]

    def in_band(
        self, band: int, limits: Sequence[int], vocabulary: Vocabulary, standard: np.ndarray
    ) -> _Batch:
        return [
            (vocabulary.encode(self.captions[at][: limits[band]]), standard[self.rows[at]])
            for at in np.flatnonzero(band_of(self.lengths, limits) == band)
        ]


def _batches(pairs: _Batch, tokens: int, random: np.random.Generator) -> list[_Batch]:
    lengths = [len(caption) + 1 for caption, _ in pairs]
    return [[pairs[at] for at in rows] for rows in batches_by_length(lengths, tokens, random)]


def band_of(lengths: Sequence[int], limits: Sequence[int]) -> np.ndarray:
    """A caption longer than every limit belongs to the last band."""
    return np.searchsorted(limits[:-1], lengths)


def band_limits(lengths: Sequence[int], options: Options) -> list[int]:
    """Each band's most words. A band that no caption falls in is dropped."""
    if not (limits := options.given_limits()):
        count = min(options.bands, len(lengths))
        borders = np.quantile(lengths, np.arange(1, count) / count, method="lower").tolist()
        top = max(borders, default=0)
        limits = [*borders, _CLIPPED_AT if top < _CLIPPED_AT else 2 * top]
    return [limits[band] for band in np.unique(band_of(lengths, limits))]


def train(store: Store, options: Options, device: Device, progress: Progress) -> str:
    corpus = Corpus.read(store)
    if (count := len(corpus.pictured)) < _FEWEST_PICTURES:
        raise LibraryError(
            f"isia needs {_FEWEST_PICTURES} captioned images or more, and this library has "
            f"{count}; add some with cutline learn"
        )
    held = next(iter(corpus.folds(_HELD_OUT_SHARE)), [])
    rest = corpus.without(held)
    taught, tested = _Pairs.of(rest.pictured, 0), _Pairs.of(held, len(rest.pictured))
    if not (taught.captions and tested.captions):
        raise LibraryError(
            "isia holds whole groups of images out to tune on, and found too few with captions; "
            "add images of other groups with cutline learn"
        )
    vectors = corpus.vectors([*rest.pictured, *held])
    features = Features.of(vectors[: len(rest.pictured)])
    standard = features.standard(vectors)
    limits = band_limits(taught.lengths, options)
    vocabulary = Vocabulary().extended(taught.captions, options.min_count)

    bands, resumed = [], False
    for band, limit in enumerate(limits):
        torch.manual_seed(band)
        network = BandNetwork(standard.shape[1], len(vocabulary), options.width, device)
        schedule = Schedule(options.epochs, options.learning_rate, patience=3)
        learnt, unseen = (p.in_band(band, limits, vocabulary, standard) for p in (taught, tested))
        saved = checkpoint(store, corpus.view, f"isia-{band}", options)
        trained = Trainer(network, schedule, saved).run(
            partial(_batches, learnt, options.batch_tokens),
            _batches(unseen, options.batch_tokens, np.random.default_rng(0)),
            partial(progress, f"Training LSTM {band + 1} of {len(limits)}"),
        )
        bands.append(Band(limit, trained.weights))
        resumed |= trained.resumed
    progress("Fitting the SVM and the thresholds", 0, 2)
    svm, f1 = _choose_svm(standard, taught, tested, limits)
    progress("Fitting the SVM and the thresholds", 1, 2)
    models = _tuned(Isia(vocabulary, features, svm, tuple(bands)), rest, held, corpus, device)
    store.parts.save(
        {"Isia": corpus.view.with_parts(models).parts["Isia"]}, corpus.view.forgettings
    )
    progress("Fitting the SVM and the thresholds", 2, 2)

    spans = ", ".join(map(models.span, range(len(limits))))
    picking = f"the SVM's mean F1 is {f1:.2f} (chance: {1 / len(limits):.2f}), and "
    clipped = sum(length > limits[-1] for length in taught.lengths)
    return (
        f"{'Resumed and trained' if resumed else 'Trained'} isia on {len(taught.captions):,} "
        f"captions, in bands of {spans} words; {clipped:,} were clipped to {limits[-1]} words. "
        f"On {len(held):,} held-out images {picking if len(limits) > 1 else ''}appending pays "
        f"below distance {models.scaled_threshold:.3g} ({models.raw_threshold:.3g} unscaled)."
    )


def _choose_svm(
    standard: np.ndarray, taught: _Pairs, tested: _Pairs, limits: Sequence[int]
) -> tuple[Svm, float]:
    """The SVM whose C does best on the held-out captions, and its mean F1 over the bands there."""
    sample = slice(None, None, len(taught.rows) // _SVM_CAPTIONS + 1)
    inputs, labels = standard[taught.rows[sample]], band_of(taught.lengths, limits)[sample]
    truth = band_of(tested.lengths, limits)
    svms = [fit_svm(inputs, labels, len(limits), cost) for cost in _SVM_COSTS]
    scores = [f1_score(truth, s.predict(standard[tested.rows]), average="macro") for s in svms]
    return svms[int(np.argmax(scores))], float(max(scores))


def fit_svm(standard: np.ndarray, labels: np.ndarray, bands: int, cost: float) -> Svm:
    weights, bias = np.zeros((bands, standard.shape[1]), np.float32), np.full(bands, -np.inf)
    present, length = np.unique(labels), math.sqrt(standard.shape[1])
    bias[present] = 0
    if len(present) > 1:
        svc = LinearSVC(C=cost, class_weight="balanced", tol=0.01, random_state=0)
        svc.fit(standard / length, labels)
        rows = present[-len(svc.coef_) :]  # two classes get one row: the second's lead
        weights[rows], bias[rows] = svc.coef_ / length, svc.intercept_
    return Svm(weights, bias)


def _tuned(
    models: Isia, rest: Corpus, held: Sequence[Example], whole: Corpus, device: Device
) -> Isia:
    """With the thresholds that give the best ROUGE-1 on images whose groups the search lacks."""
    view = rest.view.with_parts(models)
    groups = list(batches(map(Picture, whole.vectors(held)), _BATCH))
    written = [w.text for some in groups for w in generated(Batch(view, some, Settings(), device))]
    references = [example.captions for example in held]

    def threshold(scaled: bool) -> float:
        settings = Settings(isia_scaled=scaled)
        near = [n for some in groups for n in nearest_images(Batch(view, some, settings))]
        longer = [
            joined(text, n.hit.captions[0][1]) if n else text
            for text, n in zip(written, near, strict=True)
        ]
        gains = rouge_1(longer, references).rows[:, 0] - rouge_1(written, references).rows[:, 0]
        return best_threshold(np.array([n.distance if n else 0 for n in near]), gains)

    return replace(models, scaled_threshold=threshold(True), raw_threshold=threshold(False))


def best_threshold(distances: np.ndarray, gains: np.ndarray) -> float:
    """The threshold under which the gains add up to most. It lies between two distances."""
    steps, places = np.unique(distances, return_inverse=True)
    totals = np.cumsum([0, *np.bincount(places, gains)])
    borders = np.array([0, *steps, steps[-1] * 1.02 + 1e-6])
    best = int(totals.argmax())
    return float(borders[best : best + 2].mean())
