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
    return table, offering(lambda last, state: table[state[0], last]), [np.arange(pictures)]


def offering(gains_of):
    def step(last, state, logit_bias):
        gains = gains_of(last, state)
        offers = np.argsort(-(gains + logit_bias))
        return offers, np.take_along_axis(gains, offers, 1), state

    return step


def chance(table, tokens):
    path = [END, *tokens, END]
    return float(table[path[:-1], path[1:]].sum())


@given(st.integers(0, 10_000))
def test_a_wide_beam_finds_every_caption_with_its_probability(seed):
    table, step, state = bigram_model(seed, 1)
    table[0, :, END] = 0  # ending is always the likeliest step, so the length limit cuts nothing
    beam = Beam(width=100, max_tokens=3, margin=99, allow_repeats=True)
    [found] = beam_search(step, state, WORDS, beam)
    every = [t for length in (1, 2, 3) for t in product(range(2, WORDS), repeat=length)]
    expected = {tokens: chance(table[0], tokens) for tokens in every}
    assert dict(found) == pytest.approx(expected, abs=1e-4)
    assert [h.per_token for h in found] == sorted((h.per_token for h in found), reverse=True)


@given(st.integers(0, 10_000))
def test_a_picture_gets_the_same_captions_alone_and_in_a_batch(seed):
    _, step, state = bigram_model(seed, 4)
    together = beam_search(step, state, WORDS, Beam(width=3))
    assert together == [
        beam_search(step, [state[0][[at]]], WORDS, Beam(width=3))[0] for at in range(4)
    ]


@given(st.integers(0, 10_000))
def test_constraints_hold_and_nothing_stutters(seed):
    table, step, state = bigram_model(seed, 3)
    beam = Beam(width=4, max_tokens=9, banned=(UNKNOWN, 2))
    for picture, found in enumerate(beam_search(step, state, WORDS, beam)):
        for tokens, log_probability in found:
            runs = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
            assert not {END, UNKNOWN, 2} & set(tokens) and len(tokens) <= 9
            assert len(set(runs)) == len(runs) and np.diff(tokens).all()
            assert log_probability == pytest.approx(chance(table[picture], tokens), abs=1e-3)


def test_a_caption_is_cut_at_the_limit_only_on_request():
    gains = np.log(np.array([[1e-9, 1e-9, 0.5, 0.5]], np.float32))
    step = offering(lambda last, _: gains.repeat(len(last), 0))
    assert beam_search(step, [np.zeros(1)], 4, Beam(max_tokens=2)) == [[]]
    [cut] = beam_search(step, [np.zeros(1)], 4, Beam(max_tokens=2, keep_unfinished=True))
    assert {h.tokens for h in cut} == {(2, 3), (3, 2)}


def test_a_step_that_offers_no_ending_gives_no_caption():
    def step(last, state, logit_bias):
        return np.tile([2, 3], (len(last), 1)), np.full((len(last), 2), -1, np.float32), state

    assert beam_search(step, [np.zeros(1)], WORDS, Beam(max_tokens=2)) == [[]]
