from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.encoders.merging import PLACE_WIDTH, Tokens, first_apart, merged
from cutline.runtime.devices import compile_network
from cutline.runtime.ops import Input

LENGTH, KEEP, WIDTH = 12, 5, 3
seeds = st.integers(0, 2**32 - 1)


@cache
def merging(device):
    def network(ops, values, sizes, projected):
        tokens = merged(ops, Tokens(values, LENGTH, sizes), projected, KEEP)
        return [tokens.values, tokens.sizes]

    inputs = [Input((2, LENGTH, width)) for width in (WIDTH, 1, PLACE_WIDTH + 2)]
    return compile_network(lambda: network, inputs, device, "float32")


@pytest.fixture(scope="module", params=["cpu", "torch-cpu"])
def merge(request):
    if request.param == "torch-cpu":
        pytest.importorskip("torch")
    return lambda *arrays: merging(request.param)(*(np.float32(a) for a in arrays))


def tokens(seed):
    random = np.random.default_rng(seed)
    projected = random.normal(0, 0.2, (2, LENGTH, PLACE_WIDTH + 2))
    projected[..., -1] = 0  # every token pulls by its size alone
    return random.normal(size=(2, LENGTH, WIDTH)), random.uniform(1, 4, (2, LENGTH, 1)), projected


@given(seeds)
def test_the_total_size_and_the_centre_of_mass_are_kept(merge, seed):
    values, sizes, projected = tokens(seed)
    fewer, larger = merge(values, sizes, projected)
    assert larger.sum(1) == pytest.approx(sizes.sum(1), abs=1e-3)
    assert (fewer * larger).sum(1) == pytest.approx((values * sizes).sum(1), abs=1e-3)


@given(seeds)
def test_copies_are_merged_and_nothing_else_is(merge, seed):
    values, sizes, projected = tokens(seed)
    kinds = np.random.default_rng(seed).permutation(LENGTH) % KEEP
    projected[..., :PLACE_WIDTH] = 5 * projected[:, kinds, :PLACE_WIDTH]
    fewer, _ = merge(values[:, kinds], sizes, projected)
    assert np.sort(fewer, 1) == pytest.approx(np.sort(values[:, :KEEP], 1), abs=1e-3)


@given(seeds)
def test_a_token_that_is_set_apart_stays_first_and_whole(merge, seed):
    values, sizes, projected = tokens(seed)
    fewer, larger = merge(values, sizes, projected + first_apart(LENGTH))
    assert fewer[:, 0] == pytest.approx(values[:, 0], abs=1e-4)
    assert larger[:, 0] == pytest.approx(sizes[:, 0], abs=1e-4)
