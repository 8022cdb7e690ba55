"""Fit the criteria's weights and the model of confidence, on pictures that are held out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from cutline.decision import scale
from cutline.encoders import Picture, batches
from cutline.methods.calibration import (
    DEFAULT_COEFFICIENTS,
    DEFAULT_WEIGHTS,
    FEATURES,
    Calibration,
    confidence_features,
    is_right,
    starter_likeness,
)
from cutline.methods.criteria import decision_matrix
from cutline.methods.library.method import (
    LIBRARY_CRITERIA,
    REUSE_CRITERIA,
    Proposal,
    propose_all,
    propose_retrieved,
    weights_name,
)
from cutline.methods.library.pools import rarity
from cutline.methods.neighbourhood import captions_of
from cutline.methods.query import Batch, Query
from cutline.methods.ranking import Candidate, rank, weight_vector
from cutline.methods.settings import Settings
from cutline.metrics import cider_d
from cutline.metrics.rouge_1 import rouge_1
from cutline.runtime.devices import Device
from cutline.store import Example, View
from cutline.store.corpus import Corpus, FitOptions, group_hash
from cutline.tagging.concepts import Concepts, train_detector
from cutline.text.ngrams import similarity
from cutline.text.words import words_of
from cutline.writer.small import SmallModel

_BATCH = 32
_FEWEST_TO_HOLD_OUT = 20
_CROSS_VALIDATE_BELOW = 400
_NEGLIGIBLE_SHARE = 0.03
_PRIOR_SLOPES = 3.0  # what all the slopes usually sum to, in standard deviations of worth
_PRIOR_PICTURES = 15.0  # the default weights count as much as this many held-out pictures


@dataclass(frozen=True, eq=False)
class Fold:
    """Pictures with their true captions, and a library that has seen none of them."""

    view: View
    vectors: np.ndarray
    references: Sequence[Sequence[str]]
    own_likeness: Sequence[float] = ()  # of each picture to its own captions, where known


@dataclass(frozen=True, eq=False)
class Trial:
    """One held-out picture's decision, and how good each candidate really was."""

    query: Query
    references: Sequence[str]
    candidates: list[Candidate]
    matrix: np.ndarray
    criteria: tuple[str, ...]
    worth: np.ndarray

    def choice(self, weights: Mapping[str, float]) -> Candidate:
        return rank(self.candidates, self.matrix, self.criteria, weights, scaled=True).best


def fit_calibration(
    folds: Sequence[Fold], starter: View | None, device: Device = "cpu"
) -> Calibration:
    """The weights, then the model of confidence, then what counts as near and far."""
    if not folds:
        return Calibration()
    # No near duplicate answers here, so that every trial is a real decision.
    asked = list(_queries(folds, Calibration(duplicate_cosine=2.0), starter, device))
    trials = {"reuse": [_trial(q, true, propose_retrieved(q), REUSE_CRITERIA) for q, true in asked]}
    if folds[0].view.part(SmallModel):
        written = (_trial(q, true, propose_all(q), LIBRARY_CRITERIA) for q, true in asked)
        trials["library"] = [t for t in written if weights_name(t.candidates) == "library"]
    fitted = {name: _fit_weights(trials[name], DEFAULT_WEIGHTS[name]) for name in trials}
    weights = DEFAULT_WEIGHTS | fitted
    calibration = Calibration(weights, _calibrate(trials, weights))
    if len(folds[0].view.images):
        rare, usual = np.quantile([query.nearest_cosine for query, _ in asked], [0.02, 0.9])
        far, near = float(rare) - 0.06, max(float(usual + 1) / 2, calibration.duplicate_cosine)
        calibration = structs.replace(calibration, ood_cosine=far, duplicate_cosine=near)
    if starter and (own := [fit for fold in folds for fit in fold.own_likeness]):
        best = [starter_likeness(query.batch)[query.index] for query, _ in asked]
        gap = float(np.median(np.subtract(best, own)))
        calibration = structs.replace(calibration, usual_gap=max(gap, calibration.usual_gap))
    return calibration


def _queries(
    folds: Iterable[Fold], calibration: Calibration, starter: View | None, device: Device
) -> Iterator[tuple[Query, Sequence[str]]]:
    for fold in folds:
        view = fold.view.with_parts(calibration)
        for rows in batches(range(len(fold.vectors)), _BATCH):
            batch = Batch(
                view, [Picture(fold.vectors[r]) for r in rows], Settings(), device, starter
            )
            yield from zip(batch.queries(), (fold.references[r] for r in rows), strict=True)


def worth(query: Query, texts: Sequence[str], references: Sequence[str]) -> np.ndarray:
    """How well each text matches the true captions: CIDEr-D, given a library to weigh words by."""
    said, true = [words_of(text) for text in texts], [words_of(text) for text in references]
    if query.language.phrasing.usual_words:  # long captions share too few phrases for CIDEr
        return rouge_1(texts, [references] * len(texts)).rows[:, 0]
    if (frequencies := rarity(query)) is None:
        return similarity(said, true, None).mean(1)
    return cider_d(said, true, frequencies)


def _trial(
    query: Query, references: Sequence[str], proposal: Proposal, criteria: tuple[str, ...]
) -> Trial:
    candidates = proposal.candidates
    matrix = scale(decision_matrix(query, candidates, criteria))
    scores = worth(query, [candidate.text for candidate in candidates], references)
    return Trial(query, references, candidates, matrix, criteria, scores)


def _fit_weights(trials: Sequence[Trial], prior: dict[str, float]) -> dict[str, float]:
    """Non-negative least squares from the criteria to a candidate's lead over its rivals.

    TOPSIS squares its weights in measuring distances, so it is given the slopes' square roots.
    """
    from scipy.optimize import nnls

    trials = [trial for trial in trials if np.ptp(trial.worth) > 0]
    if not trials:
        return prior
    criteria = trials[0].criteria
    scores = np.concatenate([trial.matrix - trial.matrix.mean(0) for trial in trials])
    leads = np.concatenate([trial.worth - trial.worth.mean() for trial in trials])
    usual = weight_vector(scores, criteria, prior) ** 2 * scores.any(0)
    firmness = np.sqrt(_PRIOR_PICTURES)
    slopes, _ = nnls(
        np.vstack([scores, firmness * np.eye(len(criteria))]),
        np.append(leads / leads.std(), firmness * _PRIOR_SLOPES * usual / (usual.sum() or 1)),
    )
    if not slopes.any():
        return prior
    weights = np.sqrt(slopes) / np.sqrt(slopes).sum()
    return dict(zip(criteria, weights.round(3).tolist(), strict=True))


def _calibrate(
    trials: Mapping[str, Sequence[Trial]], weights: Mapping[str, Mapping[str, float]]
) -> dict[str, float]:
    """Logistic regression on each method's choice and on the nearest caption, a weak choice."""
    from scipy.optimize import minimize

    cases = [(t, t.choice(weights[name])) for name, listed in trials.items() for t in listed]
    cases += [(t, captions_of(t.query.neighbours[:1])[0]) for t in trials["reuse"]]
    features = np.array(
        [list(confidence_features(trial.query, chosen).values()) for trial, chosen in cases]
    )
    right = np.array([is_right(chosen.text, trial.references) for trial, chosen in cases])
    centre = features.mean(0)
    inputs = np.column_stack([features - centre, np.ones(len(features))])
    prior = np.array([DEFAULT_COEFFICIENTS.get(name, 0) for name in FEATURES])
    prior = np.append(prior, DEFAULT_COEFFICIENTS["bias"] + prior @ centre)
    firmness = np.append(2 * features.var(0) + 1e-4, 0.2)

    def loss(slopes: np.ndarray) -> float:
        logits = inputs @ slopes
        return float(
            (np.logaddexp(0, logits) - right * logits).sum() + firmness @ (slopes - prior) ** 2
        )

    *slopes, bias = minimize(loss, prior).x.tolist()
    return dict(zip(FEATURES, slopes, strict=True)) | {"bias": bias - float(centre @ slopes)}


def held_out_folds(corpus: Corpus, lists: Concepts, options: FitOptions) -> list[Fold]:
    """Pictures that the writer never saw, each fold with a detector that never saw them either."""
    if len(corpus.pictured) < _FEWEST_TO_HOLD_OUT:
        return []
    is_trained = corpus.view.part(SmallModel) is not None
    among = unseen_by(SmallModel.PART, corpus.view, corpus.pictured) if is_trained else None
    small = len(corpus.pictured) < _CROSS_VALIDATE_BELOW
    folds = []
    for held in corpus.folds(0.25, among)[: None if small else 1]:
        rest = corpus.without(held)
        # A large library's own detector was trained without this fold, and can serve again.
        reusable = lists.layers and is_negligible(len(held), corpus)
        view = rest.view.with_parts(lists if reusable else train_detector(lists, rest, options))
        vectors = corpus.vectors(held)
        own = np.einsum("ij,ij->i", corpus.text_means(held), vectors) if len(view.captions) else ()
        folds.append(Fold(view, vectors, [example.captions for example in held], list(own)))
    return folds


def unseen_by(part: str, view: View, examples: list[Example]) -> list[Example]:
    """Those that a trained part did not learn from; none if there is no such part."""
    if part not in view.parts:
        return []
    later = view.ids_after(view.parts[part].seen)
    writer = view.part(SmallModel) if part == SmallModel.PART else None
    spared = set(writer.held_out if writer else ())
    return [e for e in examples if e.id in later or group_hash(e) in spared]


def is_negligible(held_out: int, corpus: Corpus) -> bool:
    return held_out < _NEGLIGIBLE_SHARE * len(corpus.pictured)
