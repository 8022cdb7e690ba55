from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.methods.isia.beam import Beam, beam_search
from cutline.text.vocabulary import END, UNKNOWN

WORDS = 6


def bigram_model(seed, pictures):
    """Log-probabilities [picture, last word, next word], and the step and state that read them."""
    random = np.random.default_rng(seed)
    table = np.log(random.dirichlet(np.ones(WORDS), (pictures, WORDS))).astype(np.float32)
    return table, lambda last, state: (table[state[0], last], state), [np.arange(pictures)]


def logprob(table, tokens, max_tokens):
    """An ending counts unless the limit forced it."""
    is_forced = len(tokens) == max_tokens and table[tokens[-1]].argmax() != END
    path = [END, *tokens] + [END] * (not is_forced)
    return float(table[path[:-1], path[1:]].sum())


@given(st.integers(0, 10_000))
def test_a_wide_beam_finds_the_likeliest_of_all_captions(seed):
    table, step, state = bigram_model(seed, 1)
    [found] = beam_search(step, state, Beam(200), 3)
    every = [t for length in (1, 2, 3) for t in product(range(1, WORDS), repeat=length)]
    best = max(logprob(table[0], tokens, 3) for tokens in every)
    assert found.logprob == pytest.approx(best, abs=1e-4)
    assert logprob(table[0], found.tokens, 3) == pytest.approx(best, abs=1e-4)


@given(st.integers(0, 10_000))
def test_a_picture_gets_the_same_caption_alone_and_in_a_batch(seed):
    _, step, state = bigram_model(seed, 4)
    alone = [beam_search(step, [state[0][[at]]], Beam(3), 12)[0] for at in range(4)]
    assert beam_search(step, state, Beam(3), 12) == alone


@given(st.integers(0, 10_000))
def test_constraints_hold_and_nothing_stutters(seed):
    table, step, state = bigram_model(seed, 3)
    table[:, :, END] -= 3  # for longer captions
    beam = Beam(width=4, banned=(UNKNOWN, 2), allow_repeats=False)
    for picture, (tokens, found) in enumerate(beam_search(step, state, beam, 9)):
        runs = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
        assert not {END, UNKNOWN, 2} & set(tokens) and len(tokens) <= 9
        assert len(set(runs)) == len(runs) and np.diff(tokens).all()
        allowed = np.where(np.isin(range(WORDS), beam.banned), -np.inf, table[picture])
        assert found == pytest.approx(logprob(allowed, tokens, 9), abs=1e-3)


def test_a_caption_that_never_ends_is_cut_at_the_limit():
    logprobs = np.log(np.array([[1e-9, 1e-9, 0.6, 0.4]], np.float32))
    [cut] = beam_search(
        lambda last, h: (logprobs.repeat(len(last), 0), h), [np.zeros(1)], Beam(2), 3
    )
    assert cut.tokens == (2, 2, 2)
