from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.encoders import unit
from cutline.errors import LibraryError
from cutline.store import search
from cutline.store.search import Index, block, from_blob, to_blob


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
@given(
    seed=st.integers(0, 2**32 - 1),
    size=st.integers(1, 400),
    distinct=st.sampled_from([1, 3, 20, 400]),
    hidden_share=st.sampled_from([0, 0.3, 0.95, 1]),
    chunk=st.sampled_from([7, 64, 1000]),
    count=st.sampled_from([1, 5, 60, 500]),
)
def test_search_equals_brute_force(device, seed, size, distinct, hidden_share, chunk, count):
    scanner = search if device == "cpu" else pytest.importorskip("cutline.runtime.torch_backend")
    random = np.random.default_rng(seed)
    rows = random.integers(-127, 128, (distinct, 24), np.int8)[random.integers(0, distinct, size)]
    ids = np.cumsum(random.integers(1, 4, size))
    cut = int(random.integers(0, size + 1))
    parts = [block(ids[at], ids[at], rows[at]) for at in (slice(cut), slice(cut, size))]
    hidden = random.random(size) < hidden_share
    index = Index(tuple(part for part in parts if len(part)))
    index = index.without(ids[hidden][::2].tolist()).without(ids[hidden][1::2].tolist())
    queries = unit(random.normal(size=(3, 24)))
    with mock.patch.object(scanner, "_CHUNK_ROWS", chunk):
        results = index.search(queries, count, device)

    assert len(index) == (~hidden).sum()
    for query, (found, cosines) in zip(queries, results, strict=True):
        true = (unit(rows).astype(np.float64) * query).sum(1)[~hidden]
        best = np.argsort(-true, kind="stable")[:count]
        assert found.tolist() == ids[~hidden][best].tolist()
        assert cosines == pytest.approx(true[best], abs=1e-5)


def test_vectors_are_found_by_id_across_blocks():
    rows = np.int8([[3, 4], [0, 9], [-5, 0]])
    index = Index((block([2, 5], [2, 5], rows[:2]), block([9], [9], rows[2:])))
    expected = [[-1, 0], [0, 0], [0.6, 0.8], [0, 0]]
    assert index.vectors([9, 3, 2, 10]) == pytest.approx(np.array(expected))
    assert index.search(np.zeros((0, 2), np.float32), 5) == []
    with pytest.raises(LibraryError, match="2-number vectors, but its encoder makes 3"):
        index.search(np.float32([[1, 0, 0]]), 1)


@given(st.integers(0, 2**32 - 1), st.sampled_from([1e-6, 1, 1e6]))
def test_a_stored_vector_keeps_its_direction(seed, scale):
    vector = np.random.default_rng(seed).normal(size=768) * scale
    assert from_blob(to_blob(vector)) @ unit(vector) > 0.9999
