import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.search.matching import terms_of, text_gains


def gains(query, *held):
    return text_gains(query, [terms_of(text.split("\n")) for text in held])


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("cafe", "At the CAFÉ"),
        ("café", "cafe\u0301's door"),
        ("puppies running", "A puppy runs"),
        ("wi fi", "Free Wi-Fi"),
        ("1250.00", "Total: $1,250.00"),
        ("strasse", "Straße"),
        ("office", "oﬃce"),
        ("東京", "夜の東京タワー"),
        ("москва", "МОСКВА, 1980"),
        ("whitby", "Places|England/Whitby"),
        ("the who", "The Who on stage"),
        ('"kite" AND (', "a kite"),
    ],
)
def test_a_word_is_found_however_it_is_written(query, text):
    assert gains(query, text)[0] >= 0.1


@pytest.mark.parametrize(
    ("query", "text"),
    [("cat", "A catalogue"), ("42.50", "42 of 50"), ("a cat", "a dog"), ("?", "?")],
)
def test_a_part_of_a_word_or_a_function_word_is_no_match(query, text):
    assert gains(query, text)[0] == 0


def test_a_phrase_leads_then_all_words_then_the_rarer_word():
    held = "A red kite", "red\nkite", "A kite", "A red bus", "A red door"
    phrase, both, rare, common, _ = gains("red kite", *held)
    assert phrase > both > 2 * rare > 2 * common > 0


@given(st.text(), st.text())
def test_no_text_fits_a_query_better_than_the_query_itself(query, other):
    own, others = text_gains(query, [terms_of([query]), terms_of([other])])
    assert 0 <= others <= own <= 0.126
