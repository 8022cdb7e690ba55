"""Merge tokens part way up a tower, so that its later layers have fewer to read.

As in Bolya et al. 2023, a merged token attends with the weight of all the tokens that it stands
for. Here a learnt projection says which tokens are alike and which matter.
"""

from typing import NamedTuple

import numpy as np

from cutline.runtime.ops import Ops, Tensor

PLACE_WIDTH = 126  # a projection gives a token's place, then its lightness and its pull
_NEVER = 1e30
_MINUS_ONE = np.array([-1], np.float32)


class Tokens(NamedTuple):
    values: Tensor  # [batch, length, width]
    length: int
    sizes: Tensor = None  # [batch, length, 1]; None while each is one


def first_apart(length: int) -> np.ndarray:
    """Added to a projection, this keeps the first token first, and lets none join it."""
    offsets = np.zeros((length, PLACE_WIDTH + 2), np.float32)
    offsets[0, 0], offsets[0, PLACE_WIDTH] = 100, -20
    return offsets


def merged(ops: Ops, tokens: Tokens, projected: Tensor, keep: int) -> Tokens:
    """`projected` is [batch, length, PLACE_WIDTH + 2].

    The tokens that stay are those that would cost most to join to a weightier one, by Ward's
    criterion, and the weightiest comes first. Each token is shared out among them by nearness.
    """

    def across(x: Tensor) -> Tensor:
        return ops.transpose(x, (0, 2, 1))

    places = ops.slice(projected, 2, 0, PLACE_WIDTH)
    factors = ops.exp(ops.slice(projected, 2, PLACE_WIDTH, PLACE_WIDTH + 2))
    lightness, pull = ops.slice(factors, 2, 0, 1), ops.slice(factors, 2, 1, 2)
    if tokens.sizes is not None:
        lightness, pull = lightness / tokens.sizes, pull * tokens.sizes
    gaps = ops.sum(places * places) - ops.matmul(places, across(places))
    distances = gaps + across(gaps)  # squared: [batch, length, length]
    costs = distances / (lightness + across(lightness))
    cheapest = ops.min(ops.where_less(across(lightness), lightness, costs, _NEVER))
    kept = ops.top(ops.reshape(cheapest, (-1, tokens.length)), keep)
    nearness = across(ops.take(distances, kept)) * ops.constant(_MINUS_ONE)
    shares = across(ops.softmax(nearness))  # [batch, keep, length]
    parts = shares * across(pull)
    sizes = ops.sum(shares if tokens.sizes is None else shares * across(tokens.sizes))
    return Tokens(ops.matmul(parts / ops.sum(parts), tokens.values), keep, sizes)
