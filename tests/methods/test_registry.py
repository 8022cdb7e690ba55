"""Methods that a researcher adds."""

import json
import sys
from dataclasses import make_dataclass

import handmade
import pytest
import toy

from cutline import Captioner, CutlineError
from cutline.methods import criteria, registry
from cutline.methods.neighbourhood import captions_of, nearest
from cutline.methods.registry import criterion, method

PLUGIN = """
from dataclasses import dataclass

from cutline.methods.registry import method


@dataclass(frozen=True)
class Clipping:
    first_words: int = 99


@method("clipped", settings=Clipping)
def clipped(query):
    _, text = query.neighbours[0].captions[0]
    return " ".join(text.split()[: query.settings.of(Clipping).first_words])
"""


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "METHODS", dict(registry.METHODS))
    monkeypatch.setattr(criteria, "CRITERIA", dict(criteria.CRITERIA))


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A package with two entry points, laid out as pip leaves it."""
    (info := tmp_path / "site" / "clipping-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: clipping\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[cutline.methods]\nclipped = clipping\nmisnamed = clipping\n"
    )
    (info.parent / "clipping.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(info.parent)
    yield
    sys.modules.pop("clipping", None)


def test_eval_runs_an_installed_method_with_its_own_setting(installed, run, library, tmp_path):
    methods = "--method", "nearest,clipped", "--set", "first_words=3"
    done = run("eval", "--library", library.path, *methods, "--save", tmp_path)
    assert done.status == 0, done.err
    whole, clipped = (
        [row["caption"].split() for row in json.loads((tmp_path / f"{name}.json").read_text())]
        for name in ("nearest", "clipped")
    )
    assert clipped == [words[:3] for words in whole] != whole


def test_installed_methods_are_listed_unloaded_and_their_mistakes_named(installed, library):
    with pytest.raises(CutlineError, match=r"choose from auto, clipped, "):
        Captioner.load(library, "best")
    assert "clipping" not in sys.modules
    with pytest.raises(CutlineError, match="first_words is 'few'"):
        Captioner.load(library, "clipped", first_words="few")
    with pytest.raises(CutlineError, match="clipping registers no method named 'misnamed'"):
        Captioner.load(library, "misnamed")


def test_a_new_criterion_ranks_beside_a_shipped_one(library):
    @criterion("terseness")
    def terseness(query, candidates):
        return [-len(candidate.text) for candidate in candidates]

    @method("tersest", "terseness", "nearness")
    def tersest(query):
        return captions_of(nearest(query, 10))

    evidence = Captioner.load(library, "tersest").caption(toy.picture("red", "box", 50)).evidence
    assert (evidence.method, evidence.weighting, len(evidence.neighbours)) == (
        "tersest",
        "entropy",
        10,
    )
    shortest = evidence.reranked({"terseness": 1}).candidates[0]
    assert len(shortest.text) == min(len(candidate.text) for candidate in evidence.candidates)


def test_plain_strings_are_ranked_on_any_criteria_or_else_kept_in_order(tmp_path):
    concepts = {"dog": (0.9, "NOUN"), "cat": (0.1, "NOUN")}
    view = handmade.view_of(tmp_path, [(0.9, ["A dog."])], concepts=concepts)
    method("first")(method("matched", "objects")(lambda _: ["A cat.", "A dog."]))
    assert handmade.caption(view, "matched").text == "A dog."
    first = handmade.caption(view, "first")
    assert (first.text, first.alternatives) == ("A cat.", ("A dog.",))


@pytest.mark.parametrize(
    ("names", "proposed", "message"),
    [((), [], "proposed no caption"), ((), " ", "an empty one"), (("charm",), "A dog.", "'charm'")],
)
def test_a_faulty_method_gets_a_clear_error(tmp_path, names, proposed, message):
    method("faulty", *names)(lambda _: proposed)
    with pytest.raises(CutlineError, match=message):
        handmade.caption(handmade.view_of(tmp_path, [(0.9, ["A dog."])]), "faulty")


def test_a_criterion_may_be_redefined_but_not_taken_from_cutline():
    criterion("mine")(lambda *_: [0])
    assert criterion("mine")(lambda *_: [1]) is criteria.CRITERIA["mine"]
    with pytest.raises(CutlineError, match="already has a criterion 'nearness'"):
        criterion("nearness")(lambda *_: [0])
    assert criteria.CRITERIA["nearness"] is criteria.nearness


@pytest.mark.parametrize("scores", [1.0, [1.0], None])
def test_a_criterion_must_score_each_candidate(tmp_path, scores):
    criterion("lazy")(lambda *_: scores)
    method("faulty", "lazy")(lambda _: ["A cat.", "A dog."])
    with pytest.raises(CutlineError, match="lazy must give one score for each candidate"):
        handmade.caption(handmade.view_of(tmp_path, [(0.9, ["A dog."])]), "faulty")


def test_a_method_may_ask_for_more_neighbours_than_are_usually_found(tmp_path):
    view = handmade.view_of(tmp_path, [(at / 200, ["A dog."]) for at in range(130)])
    assert len(nearest(handmade.query(view), 120)) == 120


def test_a_setting_may_not_take_the_name_of_a_common_one():
    with pytest.raises(CutlineError, match="every method has the setting 'subject'"):
        method("mine", settings=make_dataclass("Mine", [("subject", str, "")]))
