import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.text.fluency import echoes, repeats_ngram


@given(st.lists(st.integers(0, 3), max_size=12), st.integers(1, 3), st.none() | st.integers(0, 5))
def test_an_ngram_repeats_if_any_two_places_near_enough_have_it(items, n, within):
    starts = range(len(items) - n + 1)
    gaps = [b - a for a in starts for b in starts if a < b and items[a : a + n] == items[b : b + n]]
    assert repeats_ngram(items, n, within) == any(within is None or gap <= within for gap in gaps)


@pytest.mark.parametrize(
    ("text", "by_phrase", "by_word"),
    [
        ("a wooden table stands by a wooden table", True, True),
        ("a diagram of a block diagram", True, True),
        ("a view of a mountain with mountains", False, True),
        ("a cup of coffee sitting on a table with a cup", False, True),
        ("a man in a hat on a horse on a beach", False, False),
    ],
)
def test_an_echo_is_a_phrase_or_on_request_a_word(text, by_phrase, by_word):
    assert (echoes(text), echoes(text, word_gap=6)) == (by_phrase, by_word)
