import pickle
from dataclasses import replace

import numpy as np
import pytest

from cutline import CutlineError, Settings
from cutline.cli.options import settings_from
from cutline.methods import METHODS
from cutline.methods.mcdm import McdmSettings
from cutline.options import types_of

# Every name in the manual of release 0.1.0 that still has an effect, with the default that it gave.
DOCUMENTED = """alternatives=3 review_below=0.6 concept_threshold=0.35 radius=0.25 min_neighbours=1
    max_neighbours=100 shortlist=50 shortlist_by_concepts=true match_threshold=0.85
    missing_penalty=0.5 surplus_penalty=0.3333333333333333 density_neighbours=25
    density_smoothing=1.0 consensus_neighbours=60 consensus_peers=125 isia_supplement=true
    isia_scaled=true isia_threshold=0 isia_remove_unk=true isia_repeats=true isia_beam=2 beam=8
    searched=100 finalists=12 search_temperature=0.015 neighbour_temperature=0.03"""


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_every_method_takes_the_documented_names(method):
    settings = settings_from(DOCUMENTED.split())
    method.check(settings)
    assert replace(settings, per_method={}) == Settings()
    if method.settings:
        assert settings.of(method.settings) == method.settings()
        assert types_of(method.settings).keys() <= settings.per_method.keys()


def test_a_retired_name_is_taken_with_a_warning():
    with pytest.warns(FutureWarning, match="forecast_pull"):
        METHODS["auto"].check(Settings(forecast_pull=2.5))


def test_a_methods_settings_survive_replacing_and_pickling():
    settings = replace(Settings(radius=np.float64(0.1), ban="dog"), shortlist=5, alternatives=0)
    copy = pickle.loads(pickle.dumps(settings))
    assert copy == settings and (copy.ban, copy.alternatives) == (("dog",), 0)
    assert copy.of(McdmSettings) == McdmSettings(radius=0.1, shortlist=5)


def test_assignments_are_read_as_people_type_them():
    settings = settings_from(["radius=.1", "shortlist-by-concepts = False", "shortlist=7"])
    expected = McdmSettings(radius=0.1, shortlist=7, shortlist_by_concepts=False)
    assert settings.of(McdmSettings) == expected


@pytest.mark.parametrize(
    "assignment",
    [
        "radius=-1",
        "radius=nan",
        "radius=inf",
        "radius",
        "shortlist=0",
        "shortlist=2.5",
        "shortlist_by_concepts=maybe",
        "review_below=x",
        "raduis=1",
    ],
)
def test_a_bad_assignment_is_refused_by_name(assignment):
    with pytest.raises(CutlineError, match=assignment.partition("=")[0]):
        METHODS["mcdm"].check(settings_from([assignment]))
