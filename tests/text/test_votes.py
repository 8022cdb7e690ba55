import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cutline.text.ngrams import Frequencies, Votes, similarity

captions = st.lists(st.lists(st.sampled_from("abcde"), max_size=7), min_size=1, max_size=6)


@given(captions, captions, st.integers(0, 99))
def test_votes_are_the_weighted_mean_of_pairwise_similarity(pool, others, seed):
    weights = np.random.default_rng(seed).random((2, len(pool)))
    frequencies = Frequencies.count([[caption] for caption in pool + others])
    votes = Votes(pool, weights, frequencies)
    assert np.allclose(votes.of(others), weights @ similarity(pool, others, frequencies), atol=1e-5)
    assert np.allclose(votes.of_pool, weights @ similarity(pool, pool, frequencies), atol=1e-5)
