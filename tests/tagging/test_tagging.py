import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from cutline.encoders import unit
from cutline.tagging.keywords import keywords, terms_in
from cutline.tagging.tagger import Tagger, load_tagger

TERMS = "fire truck", "truck", "fire", "puppy", "woman", "leaf", "bus", "jeans", "lettering"


def test_a_text_gives_whole_compounds_in_the_singular():
    text = "Two women in jeans and their puppies watch fire trucks and buses among the leaves."
    assert terms_in(text, TERMS) == ["woman", "jeans", "puppy", "fire truck", "bus", "leaf"]


@given(st.text())
def test_only_known_terms_are_found_each_once(text):
    found = terms_in(f"{text} , bus , bus", TERMS)
    assert "bus" in found and set(found) <= set(TERMS) and len(set(found)) == len(found)


def test_the_drafts_lift_a_term_that_the_tagger_was_unsure_of():
    tagger = Tagger(TERMS, np.zeros((9, 2)), np.zeros(9), np.zeros(2))
    tags = np.array([0.9, 0.6, 0.01, 0.1, 0.1, 0.01, 0.01, 0.01, 0.01])

    def chance(features):
        return 1 / (1 + np.exp(-features["tag"] - 2.4 * features["drafts"]))

    assert keywords(tagger, tags, [], chance) == ["fire truck", "truck"]
    drafts = ["A puppy by a wall.", "A puppy sits."]
    assert keywords(tagger, tags, drafts, chance) == ["fire truck", "truck", "puppy"]
    tags[-1] = 0.95  # on a sign, the truck may be only a word
    assert keywords(tagger, tags, drafts, chance) == ["lettering", "puppy"]
    tags[-1] = 0.7
    assert keywords(tagger, tags, [], chance) == ["lettering"]


def test_the_shipped_terms_are_things_and_none_labels_a_person():
    terms = set(load_tagger().terms)
    assert len(terms) > 10_000 and {"emu", "bird", "fire hydrant", "screenshot"} <= terms
    assert not terms & {"pile", "lots", "standing", "dogs", "group", "asian", "muslim", "wife"}


def test_a_pictures_tags_are_the_linear_heads_and_the_same_in_any_batch():
    tagger, vectors = load_tagger(), unit(np.random.default_rng(0).standard_normal((5, 768)))
    together = tagger.probabilities(vectors)
    logits = (vectors - tagger.mean) @ tagger.weight.T + tagger.bias
    np.testing.assert_allclose(together, 1 / (1 + np.exp(-logits)), rtol=1e-3)
    np.testing.assert_array_equal(together, [tagger.probabilities(v) for v in vectors])


def test_training_finds_used_terms_and_keeps_an_unused_one_findable(tmp_path):
    pytest.importorskip("torch", reason="needs the torch extra")
    from cutline.tagging.train import train_tagger

    random = np.random.default_rng(0)
    texts = unit(random.standard_normal((8, 64)))
    looks = texts.copy()
    looks[0] = unit(random.standard_normal(64))  # its text vector is no help

    def pictures(labels):
        return unit(0.15 * looks[labels] + 0.02 * random.standard_normal((len(labels), 64)) + 0.1)

    labels = random.integers(0, 7, 2000)
    targets = sparse.csr_array(np.eye(8)[labels])
    train_tagger(TERMS[:8], texts, pictures(labels), targets, epochs=30).save(tmp_path / "tagger")
    found = load_tagger(tmp_path / "tagger").probabilities(pictures(np.arange(8)))
    assert found.argmax(1)[:7].tolist() == list(range(7))
    assert found[:, 7].argmax() == 7
