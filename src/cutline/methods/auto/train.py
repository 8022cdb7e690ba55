"""Fit the ranker to blind grades."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from cutline.decision import topsis
from cutline.methods.auto.features import Features
from cutline.methods.auto.ranker import Logistic, Ranker

# What choosing a caption of each grade is worth, when the weights of the criteria are fitted.
WORTH = {"good": 1.0, "thin": 0.6, "slip": 0.0, "wrong": -0.3}
_PENALTY = 0.03  # scikit-learn's C, on standardised features
_STEPS, _LEAST_GAIN = (0.0, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6), 0.004


class Graded(NamedTuple):
    features: Features
    grade: str
    support: Features | None = None  # of the trained library that proposed it


def fit_logistic(rows: Sequence[Mapping[str, float]], labels: Sequence[bool]) -> Logistic:
    names = list(rows[0])
    x = np.array([[row[name] for name in names] for row in rows])
    mean, spread = x.mean(0), x.std(0) + 1e-9
    model = LogisticRegression(C=_PENALTY, max_iter=1000).fit((x - mean) / spread, labels)
    weights = model.coef_[0] / spread
    bias = float(model.intercept_[0] - weights @ mean)
    return Logistic(round(bias, 4), dict(zip(names, weights.round(4).tolist(), strict=True)))


def fit_ranker(
    pictures: Sequence[Sequence[Graded]], keyword: Logistic, criteria: Sequence[str]
) -> Ranker:
    """`pictures` has the graded drafts of each picture, none of which the writer learnt from."""
    true, particular = _fit_grades([draft for picture in pictures for draft in picture])
    ranker = Ranker(true, particular, keyword, dict.fromkeys(criteria, 0.0) | {"usable": 1.0})
    return replace(ranker, weights=_fit_weights(ranker, pictures))


def fit_to_libraries(ranker: Ranker, proposals: Sequence[Graded]) -> Ranker:
    """`proposals` are trained libraries' captions of pictures that they do not hold."""
    stacked = [Graded(ranker.stacked(p.features, p.support or {}), p.grade) for p in proposals]
    true, particular = _fit_grades(stacked)
    return replace(ranker, library_true=true, library_particular=particular)


def _fit_grades(texts: Sequence[Graded]) -> tuple[Logistic, Logistic]:
    """That a text is true, and that a true one is good."""
    true = [text for text in texts if text.grade in ("good", "thin")]
    return (
        fit_logistic([t.features for t in texts], [t.grade in ("good", "thin") for t in texts]),
        fit_logistic([t.features for t in true], [t.grade == "good" for t in true]),
    )


def _fit_weights(ranker: Ranker, pictures: Sequence[Sequence[Graded]]) -> dict[str, float]:
    """One pass of coordinate search. A criterion gets weight only for a clear gain."""
    contests = [
        (
            np.array([list(ranker.criteria(draft.features).values()) for draft in firsts]),
            [WORTH[draft.grade] for draft in firsts],
        )
        for picture in pictures
        if (firsts := [draft for draft in picture if not draft.features["is_further"]])
    ]

    def worth(weights: Mapping[str, float]) -> float:
        vector = list(weights.values())
        return float(np.mean([w[topsis(m, vector, normalise=False).order[0]] for m, w in contests]))

    weights = dict(ranker.weights)
    for name in (name for name, weight in ranker.weights.items() if not weight):
        found = {step: worth(weights | {name: step}) - _LEAST_GAIN * bool(step) for step in _STEPS}
        weights[name] = max(found, key=lambda step: found[step])
    return {name: round(weights[name] / sum(weights.values()), 3) for name in weights}
