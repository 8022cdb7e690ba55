"""The expected numbers were worked out from the paper's equations, not taken from the code."""

import handmade
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cutline.decision import scale, topsis
from cutline.language.word_vectors import WordVectors, fit_word_vectors
from cutline.methods.criteria import decision_matrix
from cutline.methods.mcdm import CRITERIA, McdmSettings, match, shortlist
from cutline.methods.neighbourhood import (
    adaptive,
    caption_vectors,
    captions_of,
    cosines,
    distances,
    q_vector,
)
from cutline.store import Example
from cutline.store.corpus import Corpus, FitOptions
from cutline.tagging.concepts import Concepts
from cutline.text.terms import Terms

PUPPY, BROWN = "A puppy catching a frisbee in a park.", "A brown dog sitting."
BLACK, CAT = "A black dog with a frisbee.", "A black cat sitting on a sofa."
AXES = ["dog", "frisbee", "brown", "catching", "sitting", "park", "sofa", "puppy", "black", "cat"]
VECTORS = dict(zip(AXES, np.eye(len(AXES)), strict=True))
for word, like, cosine in (("puppy", "dog", 0.9), ("black", "brown", 0.6), ("cat", "dog", 0.6)):
    VECTORS[word] = cosine * VECTORS[like] + np.sqrt(1 - cosine**2) * VECTORS[word]
CONCEPTS = {
    "dog": (0.9, "NOUN"),
    "frisbee": (0.8, "NOUN"),
    "brown": (0.6, "ADJ"),
    "catching": (0.4, "VERB"),
    "cat": (0.1, "NOUN"),
}
EXAMPLE = {"radius": 0.15, "min_neighbours": 1, "concept_threshold": 0.25, "shortlist": 3}


def near(expected, within=2e-3):
    """Vectors are stored in 8 bits."""
    return pytest.approx(np.array(expected), abs=within)


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    images = [(0.8, [PUPPY, BROWN]), (0.75, [BLACK, CAT]), (0.7, ["A brown dog and a frisbee."])]
    nouns_after = {"brown": ["cat", "dog", "frisbee"]}
    return handmade.view_of(tmp_path_factory.mktemp("dogs"), images, VECTORS, CONCEPTS, nouns_after)


def test_an_example_worked_from_concepts_to_closeness(view):
    query = handmade.query(view, **EXAMPLE)
    # Eq. 1: the limit is 1.15 x 0.632 = 0.727, which shuts out the third image.
    assert distances(query, query.neighbours) == near([0.632, 0.707, 0.775], 5e-3)
    found = captions_of(adaptive(query))
    assert [c.text for c in found] == [PUPPY, BROWN, BLACK, CAT]

    # "cat" is under the threshold, so "brown" goes to the next noun on its list.
    assert list(query.concepts) == ["dog", "frisbee", "brown", "catching"]
    assert list(query.concepts.values()) == near([0.9, 0.8, 0.6, 0.4])
    wanted = Terms(("dog", "frisbee"), (("brown", "dog"),), ("catching",))
    assert view.part(Concepts).terms(query.concepts) == wanted

    # Algorithm 1: 2.9 / (2 x 2), 2 / (2 x root 3), 2.6 / (2 x root 3), 1.2 / (2 x 2).
    target = view.part(WordVectors).sums([list(query.concepts)])[0]
    assert target == near([1, 1, 1, 1, 0, 0, 0, 0, 0, 0])
    assert cosines(caption_vectors(query, found), target) == near([0.725, 0.577, 0.751, 0.3])
    candidates = shortlist(query, adaptive(query), list(query.concepts))
    matrix = decision_matrix(query, candidates, CRITERIA)
    assert [c.text for c in candidates] == [BLACK, PUPPY, BROWN]

    # Eq. 5 and 6. "black dog" is 0.8 like "brown dog", under H; "puppy" is 0.9 like "dog".
    assert matrix == near(
        [
            [(1 + 1) / 2, -1, -1 / 2],
            [(0.9 + 1 - 1 / 3) / 2, -1 / 2, 1],
            [(1 - 1 / 2) / 2, 1, -1],
        ]
    )
    # Eq. 7 to 10: the entropies are 0.6179, 0.4555 and 0.4555.
    assert scale(matrix) == near([[1, 0, 0.25], [0.711, 0.25, 1], [0, 1, 0]])
    caption = handmade.caption(view, "mcdm", **EXAMPLE)
    assert list(caption.evidence.weights) == ["objects", "attributes", "actions"]
    weights = list(caption.evidence.weights.values())
    assert weights == near(np.array([0.3821, 0.5445, 0.5445]) / 1.4711)

    # Eq. 11 to 17: the columns' lengths are 1.2946, 1.5 and 1.5.
    steps = topsis(matrix, weights)
    assert steps.weighted == near(
        [[0.2006, -0.2468, -0.1234], [0.1572, -0.1234, 0.2468], [0.0502, 0.2468, -0.2468]]
    )
    assert steps.ideal == near([0.2006, 0.2468, 0.2468])
    assert steps.anti_ideal == near([0.0502, -0.2468, -0.2468])
    assert np.linalg.norm(steps.weighted - steps.ideal, axis=1) == near([0.6169, 0.3727, 0.5159])
    assert np.linalg.norm(steps.weighted - steps.anti_ideal, axis=1) == near(
        [0.1946, 0.5198, 0.4935]
    )
    assert [c.text for c in caption.evidence.candidates] == [PUPPY, BROWN, BLACK]
    assert [c.closeness for c in caption.evidence.candidates] == near([0.5824, 0.4889, 0.2398])
    assert caption.text == PUPPY


def test_with_no_concept_the_q_vector_orders_the_shortlist_and_no_criterion_speaks(view):
    settings = EXAMPLE | {"concept_threshold": 0.95}
    caption = handmade.caption(view, "mcdm", **settings)
    by_q = handmade.caption(view, "expansion", **settings).evidence.candidates
    assert [c.text for c in caption.evidence.candidates] == [c.text for c in by_q[:3]]
    assert set(caption.evidence.weights.values()) == {0}
    assert "q vector" in caption.evidence.notes[0]


def test_the_shortlist_can_follow_q_while_concepts_still_score(view):
    settings = EXAMPLE | {"concept_threshold": 0.7, "shortlist": 1, "match_threshold": 0.95}
    settings |= {"radius": 0, "shortlist_by_concepts": False}
    assert handmade.scores(view, "mcdm", **settings) == {PUPPY: near([-1 / 6, 0, 0])}


def test_q_averages_within_each_image_and_favours_the_nearer(tmp_path):
    images = [(0.8, ["dog", "dog", "frisbee"]), (0.6, ["park"])]
    query = handmade.query(handmade.view_of(tmp_path, images, VECTORS), radius=1)
    hits = adaptive(query)
    first, second = 1 - np.sqrt(0.4) / 2, 1 - np.sqrt(0.8) / 2
    expected = first * (2 * VECTORS["dog"] + VECTORS["frisbee"]) / 3 + second * VECTORS["park"]
    assert q_vector(query, hits, caption_vectors(query, captions_of(hits))) == near(expected / 2)


@pytest.mark.parametrize(
    ("settings", "size"),
    [
        ({"radius": 0}, 1),
        ({"radius": 0.25}, 3),
        ({"radius": 9, "max_neighbours": 2}, 2),
        ({"radius": 0, "min_neighbours": 2}, 2),
        ({"min_neighbours": 9}, 3),
    ],
)
def test_the_neighbourhood_keeps_to_its_limits(view, settings, size):
    assert len(adaptive(handmade.query(view, **EXAMPLE | settings))) == size


@pytest.mark.parametrize(
    ("similarities", "expected"),
    [
        ([[0.88]], 0.88),  # the paper's red jacket and blue jacket
        ([[0.85]], 0.85),
        ([[0.849]], -1),
        ([[1, 0.9]], 1 - 1 / 3),  # one term of the image cannot match twice
        ([[1], [0.9]], (1 - 1 / 2) / 2),
        ([[0.9, 0.86], [1, 0]], (1 + 0.86) / 2),  # the most similar pair goes first
        (np.zeros((2, 0)), -1 / 2),
        (np.zeros((0, 2)), 0),
    ],
)
def test_matching(similarities, expected):
    assert match(np.array(similarities), McdmSettings()) == pytest.approx(expected)


@given(arrays(float, st.tuples(st.integers(1, 5), st.integers(0, 5)), elements=st.floats(-1, 1)))
def test_a_match_lies_between_none_and_all_and_falls_as_h_rises(similarities):
    wanted, offered = similarities.shape
    score = match(similarities, McdmSettings())
    assert match(np.zeros((wanted, offered)), McdmSettings()) <= score
    assert score <= match(np.ones((wanted, offered)), McdmSettings()) <= 1
    assert match(similarities, McdmSettings(match_threshold=0.95)) <= score


def test_a_small_library_gets_more_epochs_of_word2vec(tmp_path):
    said = ["a dog chases a ball in the park", "a bus waits at the stop in town"]
    view = handmade.view_of(tmp_path, [(0.5, said * 100)])
    corpus = Corpus(view, [Example("all", tuple(said * 100))])

    def likeness(**changes):
        options = FitOptions(word_dimensions=20, word_min_captions=1, **changes)
        vectors = fit_word_vectors(corpus, options).sums([["dog"], ["bus"]])
        return cosines(vectors, vectors[0])[1]

    assert likeness() == likeness(word_epochs=60, word_min_reads=1) != likeness(word_min_reads=1)
