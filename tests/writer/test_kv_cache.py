"""Caches that share an array."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cutline.writer.context import empty_caches, side_by_side
from cutline.writer.decoder import Shape

SHAPE = Shape(width=64, layers=2, kv_heads=1, mlp_width=64, span=(-1, 1))
SHARING, APART = 6, 2


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, SHARING + APART - 1), min_size=1, unique=True)))
def test_any_company_is_given_its_own_caches_and_spoils_no_other(companies):
    caches = empty_caches(SHAPE, SHARING, 3) + empty_caches(SHAPE, APART, 3)
    held = np.random.default_rng(0).random((len(caches), *caches[0].array.shape), np.float32)
    for cache, values in zip(caches, held, strict=True):
        cache.array[:] = values
    for company in companies:
        joined, places = side_by_side([caches[at] for at in company])
        assert sorted(places) == list(range(joined.shape[1]))
        np.testing.assert_array_equal(joined[:, places].swapaxes(0, 1), held[company])
        np.testing.assert_array_equal([cache.array for cache in caches], held)
        if max(company) < SHARING:  # the runtime reads each layer where it lies
            assert np.shares_memory(joined, caches[0].shared)
            assert all(layer.flags.c_contiguous for layer in joined)
