import pytest

from cutline.text.inflection import indefinite_article

PHRASES = "an apple, an umbrella, an hour, an MRI, an X-ray, an ORANGE, a CT, a ukulele, a uniform"


@pytest.mark.parametrize("phrase", PHRASES.split(", "))
def test_the_article_goes_by_sound(phrase):
    article, word = phrase.split()
    assert indefinite_article(word) == article
