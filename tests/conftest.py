import os
import sys
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
import toy
from hypothesis import settings
from PIL import Image
from sklearn.datasets import load_sample_images

import cutline
from cutline import CutlineError
from cutline.cli import main
from cutline.encoders.hub import PINS, SIGLIP2, SMOLVLM, model_file

Run = namedtuple("Run", "status out err")

os.environ["CUTLINE_PICTURE_CACHE"] = "off"  # for fixtures that run before `state_folder`
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """Each test has its own record of drafts and cache of pictures, and leaves the user's alone."""
    monkeypatch.setenv("CUTLINE_PICTURE_CACHE", str(tmp_path_factory.mktemp("pictures")))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(scope="session")
def data():
    """The folder of real captioned sets, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return folder


@pytest.fixture
def library(tmp_path):
    """A fitted library of 24 toy pictures, learnt from `tmp_path / "photos"`."""
    with cutline.Library.open(tmp_path / "toy.cutline", create=True, encoder=toy.Toy()) as opened:
        opened.learn(toy.write_folder(tmp_path / "photos"))
        yield opened


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command in this process: `run("info", ...)` gives status, output and messages."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cutline", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return Run(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def photographs():
    """The two that come with scikit-learn: a temple and a flower."""
    return [Image.fromarray(np.array(pixels)) for pixels in load_sample_images().images]


@pytest.fixture(scope="session")
def downloaded():
    """`downloaded(model, *files)` gives the model's folder, or skips the test."""

    def downloaded(model, *files):
        try:
            return [model_file(model, file) for file in files][-1].parent
        except CutlineError as error:
            pytest.skip(str(error))

    return downloaded


@pytest.fixture(scope="session")
def real_models(downloaded):
    """Skips the test unless the default method's pretrained models can be had."""
    for model in (SIGLIP2, SMOLVLM):
        downloaded(model, *PINS[model].files)
