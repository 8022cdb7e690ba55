"""Fit the classifiers of a template's slots to the pictures of its captions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from cutline.templates.classifier import Attributes
from cutline.templates.template import Template

_FOLDS = 10
# A term's logit weighs five witnesses: the cosine of its text vector to the picture; how usual that
# cosine is; ridge regressions from the image vector and from the colours; and the log of its uses.
# These weights are near those fitted to a shop's 60 training pictures. A library's own start here.
_USUAL_WEIGHTS = np.array([130.0, 65.0, 3.0, 1.5, 0.0])
_WEIGHT_SPREADS = np.array([40.0, 30.0, 2.0, 2.0, 0.5])
_VECTOR_RIDGE, _COLOUR_RIDGE = 0.5, 1.0  # of the pictures' variance
_TEXT_RIDGE = 0.1


class Features(NamedTuple):
    """A row for each of a template's captions."""

    vectors: np.ndarray
    texts: np.ndarray  # the captions' vectors; zeros if the encoder reads no text
    colours: np.ndarray
    groups: Sequence[str]


def fit_template(template: Template, features: Features) -> Attributes:
    sizes = [len(terms) for terms in template.terms]
    columns = zip(sizes, np.array(template.choices).T, strict=True)
    said = np.hstack([np.eye(size)[chosen] for size, chosen in columns])  # [pictures, terms]
    vectors, captions, hues, groups = features
    texts = _term_vectors(said, captions)
    usual = texts @ vectors.mean(0)
    by_vector, from_vectors = _ridge(vectors, said, groups, _VECTOR_RIDGE)
    by_colours, from_colours = _ridge(hues, said, groups, _COLOUR_RIDGE)
    uses = said.sum(0)
    witnesses = np.broadcast_arrays(
        vectors @ texts.T, -usual, from_vectors, from_colours, np.log(uses - said + 0.5)
    )
    ends = np.cumsum(sizes)[:-1]
    slots = zip(np.split(np.stack(witnesses, -1), ends, 1), np.split(said, ends, 1), strict=True)
    weights = np.repeat([_weights(*slot) for slot in slots], sizes, axis=0).T  # [5, terms]

    shares = said.mean(0)
    constants = [
        0 * usual,
        -usual,
        shares - by_vector @ vectors.mean(0),
        shares,
        np.log(uses + 0.5),
    ]
    arrays = (
        weights[0, :, None] * texts + weights[2, :, None] * by_vector,
        weights[3, :, None] * by_colours,
        (weights * constants).sum(0),
        hues.mean(0),
    )
    return Attributes(template, *(array.astype(np.float32) for array in arrays))


def _term_vectors(said: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """What each term adds to a caption's text vector. So it is read in context, at no cost."""
    from sklearn.linear_model import Ridge

    return Ridge(_TEXT_RIDGE).fit(said, vectors).coef_.T


def _ridge(
    inputs: np.ndarray, said: np.ndarray, groups: Sequence[str], strength: float
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes [terms, inputs], and what is predicted for each picture without its group."""
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GroupKFold, cross_val_predict

    model = Ridge(strength * inputs.var(0).sum() + 1e-6)
    inputs = inputs.astype(np.float64)
    folds = min(_FOLDS, len(set(groups)))
    split = GroupKFold(folds).split(inputs, groups=groups) if folds > 2 else 3
    return model.fit(inputs, said).coef_, cross_val_predict(model, inputs, said, cv=split)


def _weights(witnesses: np.ndarray, said: np.ndarray) -> np.ndarray:
    """Multinomial logistic regression on [pictures, terms, witnesses], for one slot."""
    from scipy.optimize import minimize

    scaled, usual = witnesses * _WEIGHT_SPREADS, _USUAL_WEIGHTS / _WEIGHT_SPREADS

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logprobs, gap = log_softmax(scaled @ weights, axis=1), weights - usual
        slope = np.einsum("pt,ptw->w", np.exp(logprobs) - said, scaled)
        return gap @ gap / 2 - (said * logprobs).sum(), gap + slope

    bounds = [(0, None)] * len(usual)
    return minimize(loss, usual, jac=True, bounds=bounds).x * _WEIGHT_SPREADS
