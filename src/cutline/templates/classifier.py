"""Choose the term of each of a template's slots by looking at the picture, and learn to.

A slot stacks a few weak classifiers. Each scores an example as if it had not been learnt, and a
logistic regression weighs those scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from cutline.encoders import TextEncoder, unit
from cutline.probability import log_softmax, softmax
from cutline.templates.colours import BASIC_COLOURS, basic_shares, histogram
from cutline.templates.template import Template
from cutline.text.words import segments


@dataclass(frozen=True, eq=False)
class ColourTerms:
    """Which basic colour each term names, and how far the pixels' share of it is trusted."""

    meanings: np.ndarray  # [terms, basic colours]; each row sums to 1
    weights: np.ndarray  # [terms]; 0 in a slot that is not of colours


@dataclass(frozen=True, eq=False)
class Attributes:
    """A template, and a classifier for each slot. Their terms stand side by side."""

    template: Template
    by_vector: np.ndarray  # [terms, dimensions]
    by_colours: np.ndarray  # [terms, shades]
    bias: np.ndarray  # [terms]
    usual_colours: np.ndarray  # [shades]
    colour_terms: ColourTerms | None = None  # None if it was fitted to another palette
    unsure_below: float = 0.8  # a less probable term flags its caption

    def probabilities(self, vector: np.ndarray, small: Image.Image | None) -> list[np.ndarray]:
        """Of each slot's terms."""
        logits = self.by_vector @ vector + self.bias
        if small is not None and (named := self.colour_terms):
            shades = histogram(small)
            logits += self.by_colours @ (np.sqrt(shades) - self.usual_colours)
            logits += named.weights * np.log(named.meanings @ basic_shares(shades))
        ends = np.cumsum([len(terms) for terms in self.template.terms], dtype=int)
        return [softmax(some) for some in np.split(logits, ends)[:-1]]

    @cached_property
    def _words(self) -> set[str]:
        parts = {part for row in self.template.rows for part in row}
        return {word for part in parts for word in segments(part.lower())}

    def knows(self, caption: str) -> float:
        """The share of a caption's words that the template has."""
        said = segments(caption.lower())
        return sum(word in self._words for word in said) / max(len(said), 1)


class Weights(NamedTuple):
    """Of the scores that make up a term's logit."""

    text: float  # the cosine of its text vector to the picture, less that to the mean picture
    usual: float  # its cosine to the mean picture
    vectors: float  # a ridge regression from the image vector
    shades: float  # one from the histogram of colours
    uses: float  # the log of its count
    pixels: float  # the log of the pixels' share of the basic colour that it names
    english: float  # as `text`, for that colour's English name


# Gaussian priors, from regressions pooled over garments in three languages and COCO's objects.
_PRIOR = Weights(125, 62, 5, 0, 0, 0, 0)
_COLOUR_PRIOR = Weights(70, 40, 0, 1.7, 0.6, 0.7, 13)
_PRIOR_SPREAD = Weights(25, 45, 2.3, 2.5, 0.5, 0.4, 8)
_TEXT_RIDGE = 0.1
_VECTOR_RIDGE, _SHADE_RIDGE = 0.5, 3.0  # of the inputs' variance
_FOLDS = 10
# The mean cosine of a slot's terms to their nearest basic colour: 0.8 for colours, else under 0.1.
_COLOUR_COSINE = 0.4
_NATS_PER_COSINE, _MOST_VOTES = 10, 3  # a term's text, against its pictures, on what colour it is
_CAUGHT_SHARE = 0.8  # of a library's held-out mistakes, that its limit for flagging catches
_PRIOR_LIMIT, _LIMIT_RANGE = 0.9, (0.8, 0.97)


class Features(NamedTuple):
    """A row for each of a template's captions."""

    vectors: np.ndarray
    texts: np.ndarray  # the captions' vectors; zeros if the encoder reads no text
    histograms: np.ndarray
    groups: Sequence[str]


def colour_vectors(encoder: TextEncoder) -> np.ndarray:
    """What sets each basic colour's name apart from the others: [basic colours, dimensions]."""
    vectors = unit(encoder.encode_text([f"a {colour} item" for colour in BASIC_COLOURS]))
    return unit(vectors - vectors.mean(0))


def fit_template(template: Template, features: Features, colours: np.ndarray | None) -> Attributes:
    """`colours` are the `colour_vectors`. Without them no slot is taken to be of colours."""
    from sklearn.linear_model import Ridge

    sizes = [len(terms) for terms in template.terms]
    columns = zip(sizes, np.array(template.choices).T, strict=True)
    labels = np.hstack([np.eye(size)[chosen] for size, chosen in columns])  # [pictures, terms]
    vectors, captions, histograms, groups = features
    mean, shades, uses = vectors.mean(0), np.sqrt(histograms), labels.sum(0)
    centred, shares = vectors - mean, basic_shares(histograms)
    colours = np.zeros((len(BASIC_COLOURS), len(mean))) if colours is None else colours

    # What each term adds to a caption's text vector. So it is read in context, at no cost.
    texts = Ridge(_TEXT_RIDGE).fit(labels, captions).coef_.T
    by_vector, from_vectors = _ridge(vectors, labels, groups, _VECTOR_RIDGE)
    by_shades, from_shades = _ridge(shades, labels, groups, _SHADE_RIDGE)
    meanings = np.full((len(uses), len(colours)), 1 / len(colours))
    weights = np.zeros((len(Weights._fields), len(uses)))
    unseen = []  # each slot's probabilities and labels, [pictures, terms]
    for slot in np.split(np.arange(len(uses)), np.cumsum(sizes)[:-1]):
        said = labels[:, slot]
        scores = [
            centred @ texts[slot].T,
            texts[slot] @ mean,
            from_vectors[:, slot],
            from_shades[:, slot],
            np.log(uses[slot] - said + 0.5),
        ]
        cosines = unit(texts[slot] - texts[slot].mean(0)) @ colours.T
        if is_colour := cosines.max(1).mean() > _COLOUR_COSINE:
            meanings[slot], held_out = _meanings(cosines, said, shares)
            scores.append(np.log(np.einsum("ptc,pc->pt", held_out, shares)))
            scores.append(np.einsum("ptc,pc->pt", held_out, centred @ colours.T))
        stacked = np.stack(np.broadcast_arrays(*scores), -1)
        fitted = _logistic(stacked, said, _COLOUR_PRIOR if is_colour else _PRIOR)
        weights[: len(scores), slot] = fitted[:, None]
        unseen.append((softmax(stacked @ fitted), said))

    text, usual, vector, shade, count, pixels, english = weights[..., None]  # each [terms, 1]
    slopes = text * texts + vector * by_vector + english * (meanings @ colours)
    constants = usual.T * (texts @ mean) + (vector + shade).T * labels.mean(0)
    bias = (constants + count.T * np.log(uses + 0.5))[0] - slopes @ mean
    named = ColourTerms(meanings, pixels[:, 0])
    limit = flagging_limit(unseen)
    return Attributes(template, slopes, shade * by_shades, bias, shades.mean(0), named, limit)


def flagging_limit(slots: Sequence[tuple[np.ndarray, np.ndarray]]) -> float:
    """How sure every term must be, by how sure the wrong captions of held-out examples were.

    Where goods are easy to tell apart, the few mistakes are confident ones.
    """
    least_sure = np.min([chances.max(1) for chances, _ in slots], 0)
    is_wrong = np.any([chances.argmax(1) != said.argmax(1) for chances, said in slots], 0)
    limit = np.quantile([*least_sure[is_wrong], _PRIOR_LIMIT], _CAUGHT_SHARE)
    return float(np.clip(limit, *_LIMIT_RANGE))


def _meanings(
    cosines: np.ndarray, said: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The basic colour that each term names, by its text and by its pictures' pixels.

    As [terms, basic colours], and without each picture in turn: [pictures, terms, basic colours].
    """

    def posterior(votes: np.ndarray, voters: np.ndarray) -> np.ndarray:
        damping = np.maximum(voters / _MOST_VOTES, 1)[..., None]
        return softmax(_NATS_PER_COSINE * cosines + votes / damping)

    votes, voters = said[..., None] * np.log(shares)[:, None], said.sum(0)
    return posterior(votes.sum(0), voters), posterior(votes.sum(0) - votes, voters - said)


def _ridge(
    inputs: np.ndarray, labels: np.ndarray, groups: Sequence[str], strength: float
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes [terms, inputs], and what is predicted for each picture without its group."""
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GroupKFold, cross_val_predict

    model = Ridge(strength * inputs.var(0).sum() + 1e-6)
    inputs = inputs.astype(np.float64)
    folds = min(_FOLDS, len(set(groups)))
    split = GroupKFold(folds).split(inputs, groups=groups) if folds > 2 else 3
    return model.fit(inputs, labels).coef_, cross_val_predict(model, inputs, labels, cv=split)


def _logistic(scores: np.ndarray, said: np.ndarray, prior: Weights) -> np.ndarray:
    """Multinomial logistic regression on [pictures, terms, scores]. No weight is negative."""
    from scipy.optimize import minimize

    means, spreads = np.array([prior, _PRIOR_SPREAD])[:, : scores.shape[-1]]
    scaled, start = scores * spreads, means / spreads

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logprobs, gap = log_softmax(scaled @ weights), weights - start
        slope = np.einsum("pt,ptw->w", np.exp(logprobs) - said, scaled)
        return gap @ gap / 2 - (said * logprobs).sum(), gap + slope

    return minimize(loss, start, jac=True, bounds=[(0, None)] * len(start)).x * spreads
