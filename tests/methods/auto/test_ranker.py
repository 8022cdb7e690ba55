"""Fitting the ranker, on made-up grades whose causes are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.methods.auto.ranker import CRITERIA, LARGE, Logistic, load_ranker
from cutline.methods.auto.train import Graded, fit_ranker, fit_to_libraries

NAMES = tuple(load_ranker(LARGE).true.weights)


def pictures(count, seed):
    """A draft is true with a chance that `check_true` sets, and then good if it has many words."""
    random = np.random.default_rng(seed)

    def draft():
        features = dict(zip(NAMES, random.random(len(NAMES)).tolist(), strict=True))
        features |= {"is_further": 0.0, "check_true": 2 * random.standard_normal()}
        true = random.random() < 1 / (1 + np.exp(-features["check_true"]))
        return Graded(features, ("good" if features["words"] > 0.4 else "thin") if true else "slip")

    return [[draft() for _ in range(5)] for _ in range(count)]


@pytest.fixture(scope="module")
def fitted():
    return fit_ranker(pictures(600, 0), Logistic(0, {}), CRITERIA)


def test_truth_is_calibrated_on_unseen_drafts(fitted):
    drafts = [draft for picture in pictures(600, 1) for draft in picture]
    said = np.array([fitted.true(draft.features) for draft in drafts])
    true = np.array([draft.grade != "slip" for draft in drafts])
    for low in (0, 1 / 3, 2 / 3):
        inside = (said >= low) & (said < low + 1 / 3)
        assert inside.sum() > 500 and said[inside].mean() == pytest.approx(
            true[inside].mean(), abs=0.05
        )


def test_a_thin_draft_is_true_but_not_usable(fitted):
    [[draft, *_]] = pictures(1, 2)
    thin, good = (fitted.criteria(draft.features | {"check_true": 4, "words": n}) for n in (0, 1))
    assert min(thin["truth"], good["truth"], good["usable"]) > 0.85 and thin["usable"] < 0.15


def test_weights_go_to_the_criteria_that_foretell_grades(fitted):
    assert sum(fitted.weights.values()) == pytest.approx(1, abs=0.01)
    assert fitted.weights["usable"] + fitted.weights["truth"] > 0.7


def test_a_librarys_support_counts_for_its_own_captions_alone(fitted):
    drafts = [draft for picture in pictures(200, 3) for draft in picture]
    proposals = [
        Graded(draft.features, draft.grade if at % 2 else "slip", {"borne_out": at % 2})
        for at, draft in enumerate(drafts)
    ]
    ranker = fit_to_libraries(fitted, proposals)
    features = drafts[0].features | {"check_true": 3}
    without, with_it = (ranker.criteria(features, {"borne_out": n})["truth"] for n in (0, 1))
    assert without < 0.3 and with_it > 0.7
    assert ranker.criteria(features) == fitted.criteria(features)


def test_it_is_saved_whole(fitted, tmp_path):
    fitted.save(tmp_path / "ranker.json")
    assert load_ranker(tmp_path / "ranker.json") == fitted


@given(st.lists(st.floats(-50, 50), min_size=len(NAMES), max_size=len(NAMES)))
def test_every_criterion_lies_between_0_and_1(values):
    criteria = load_ranker(LARGE).criteria(dict(zip(NAMES, values, strict=True)))
    assert tuple(criteria) == CRITERIA and all(0 <= score <= 1 for score in criteria.values())
    assert criteria["usable"] <= criteria["truth"]
