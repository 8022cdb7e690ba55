import math
from collections import Counter

import handmade
import numpy as np
import pytest
import toy
from hypothesis import given, settings
from hypothesis import strategies as st

from cutline import Captioner
from cutline.text.stopwords import content_of
from cutline.text.words import words_of

PUBLISHED = ["nearest", "sumbasic", "kl", "expansion", "consensus", "mcdm"]
IMAGES = [
    (0.9, ["A cat on a sofa.", "A dog on the grass."]),
    (0.8, ["A dog.", "A dog on the grass with a ball."]),
    (0.3, ["A bus and a cat.", "A ball on a sofa."]),
    (0.2, ["A bus on the grass with a dog."]),
]


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    return handmade.view_of(tmp_path_factory.mktemp("pets"), IMAGES)


def smoothed(texts, weight):
    """Over the whole vocabulary, which the product avoids."""
    library = Counter(w for _, said in IMAGES for w in {w for t in said for w in words_of(t)})
    common = sum(uses for uses in library.values() if uses > 1)  # a library keeps no rarer word
    own = Counter(word for text in texts for word in content_of(text))
    return {
        word: (own[word] / own.total() + weight * uses / common) / (1 + weight)
        for word, uses in library.items()
    }


def test_nearest_takes_the_first_caption_of_the_nearest_image(view):
    assert handmade.caption(view, "nearest").text == "A cat on a sofa."


def test_sumbasic_and_kl_follow_their_definitions(view):
    chosen = {"density_neighbours": 2, "density_smoothing": 0.25}
    texts = IMAGES[0][1] + IMAGES[1][1]
    image = smoothed(texts, 0.25)
    mean = {t: np.mean([image[word] for word in content_of(t)]) for t in texts}
    kl = {t: sum(p * math.log(p / smoothed([t], 0.25)[w]) for w, p in image.items()) for t in texts}
    for method, expected in (("sumbasic", mean), ("kl", {t: -value for t, value in kl.items()})):
        found = {t: row[0] for t, row in handmade.scores(view, method, **chosen).items()}
        assert found == pytest.approx(expected)
    assert handmade.caption(view, "sumbasic", **chosen).text == "A dog."
    assert handmade.caption(view, "kl", **chosen).text == "A dog on the grass with a ball."


def test_expansion_takes_the_caption_nearest_the_mean(tmp_path):
    vectors = dict(zip(["cat", "dog", "ball"], np.eye(3), strict=True))
    images = [(0.8, ["cat"]), (0.8, ["dog"]), (0.8, ["dog ball"]), (0.1, ["cat"])]
    found = handmade.scores(handmade.view_of(tmp_path, images, vectors), "expansion")
    assert list(found) == ["dog ball", "dog", "cat"]  # q points along (1, 2, 1)
    assert np.ravel([*found.values()]) == pytest.approx([3 / 12**0.5, 2 / 6**0.5, 1 / 6**0.5])


def test_consensus_counts_the_m_most_like_and_never_the_caption_itself(tmp_path):
    twice, lone = "one two three four", "five six seven eight"
    view = handmade.view_of(tmp_path, [(0.9, [lone]), (0.8, [twice]), (0.7, [twice]), (0, [lone])])
    for peers, agreement in ((1, 1), (2, 1 / 2), (99, 1 / 2)):
        found = handmade.scores(view, "consensus", consensus_neighbours=3, consensus_peers=peers)
        assert found == {twice: pytest.approx((agreement,)), lone: (0,)}


WORDS = ["a", "the", "red", "dog", "runs", "猫", "?"]
phrases = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4)
images = st.tuples(st.floats(0, 1), st.lists(phrases.map(" ".join), min_size=1, max_size=3))


@settings(max_examples=25)
@given(st.lists(images, min_size=1, max_size=4))
def test_any_library_gives_one_of_its_captions_unchanged(tmp_path_factory, images):
    view = handmade.view_of(tmp_path_factory.mktemp("any"), images)
    for method in PUBLISHED:
        caption = handmade.caption(view, method)
        assert caption.text in {text for _, texts in images for text in texts}
        assert all(0 <= c.closeness <= 1 for c in caption.evidence.candidates)


def test_each_names_the_subject_of_a_new_picture(library):
    for method in PUBLISHED:
        captioner = Captioner.load(library, method, density_neighbours=2, consensus_neighbours=2)
        assert "blue kite" in captioner.caption(toy.picture("blue", "kite", 7)).text, method
