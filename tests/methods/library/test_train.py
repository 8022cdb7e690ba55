import shutil
import subprocess
import sys

import numpy as np
import pytest
import toy

from cutline import Captioner, CutlineError, Library
from cutline.formats import Record
from cutline.writer.small import SmallModel

torch = pytest.importorskip("torch", reason="training needs the torch extra")
NEW = toy.picture("blue", "kite", 50)


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("writer")
    with Library.open(folder / "toy.cutline", create=True, encoder="toy") as library:
        library.learn(toy.write_folder(folder / "photos", each=4, caption=toy.salted_caption))
    return folder / "toy.cutline"


@pytest.fixture(scope="module")
def trained(untrained):
    library = Library.open(shutil.copytree(untrained, untrained.with_name("trained.cutline")))
    library.train(epochs=25)
    return library


def copy(path, tmp_path, name="copy"):
    return Library.open(shutil.copytree(path, tmp_path / name))


def drafts(library, picture):
    candidates = Captioner.load(library, "library", weights={"likelihood": 1}).caption(picture)
    return [c.text for c in candidates.evidence.candidates if c.origin == "writer"]


def test_the_writer_learns_the_subject_and_none_of_the_facts(trained):
    assert not set(toy.SALT) & set(trained.view().part(SmallModel).vocabulary.words)
    assert "blue kite" in drafts(trained, NEW)[0]
    assert "red box" in drafts(trained, toy.picture("red", "box", 50))[0]
    caption = Captioner.load(trained).caption(NEW)
    assert "writer" in {candidate.origin for candidate in caption.evidence.candidates}
    assert not [fact for fact in toy.SALT if fact in caption.text.lower()]


def test_captions_without_pictures_count_too(untrained, tmp_path):
    library = copy(untrained, tmp_path)
    library.add_records(Record(f"text {at}", (f"A blue kite with {at} ribbons.",)) for at in "234")
    library.train(epochs=1)
    assert "ribbons" in library.view().part(SmallModel).vocabulary.words


def test_a_caption_that_the_others_agree_with_weighs_most(trained):
    from cutline.language import Language
    from cutline.methods.library.train import _texts
    from cutline.writer.words import Spelling

    view = trained.view()
    captions = "A red ball.", "A red ball on a table.", "A green kite by a wall."
    spelling = Spelling(view.part(SmallModel).vocabulary, [])
    weights = [text.weight for text in _texts(captions, view.part(Language), spelling)]
    assert np.mean(weights) == pytest.approx(1) and weights[2] < min(weights[:2]) / 2


def test_captioning_with_a_writer_imports_no_torch(trained, tmp_path):
    NEW.save(tmp_path / "new.png")
    script = (
        "import sys, toy, cutline; print(cutline.Captioner.load(sys.argv[1]).caption(sys.argv[2]));"
        "sys.exit('torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, trained.path, tmp_path / "new.png"]
    folder = toy.__file__.removesuffix("toy.py")
    assert "blue kite" in subprocess.check_output(command, cwd=folder, text=True)


def test_a_stopped_run_resumes_to_the_same_writer(untrained, tmp_path, monkeypatch):
    whole, stopped = copy(untrained, tmp_path, "whole"), copy(untrained, tmp_path, "stopped")
    whole.train(epochs=2)
    steps = []

    def stop(stage, done, total):
        if stage == "Training the writer":
            steps.append(done)
            if steps == [1, 2, 3]:
                raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("cutline.runtime.train._CHECKPOINT_EVERY_S", 0)
        stopped.train(epochs=2, progress=stop)
    assert stopped.info()["trained"] == []
    assert stopped.train(epochs=2, progress=stop).startswith("Resumed")
    assert steps[:4] == [1, 2, 3, 3]
    assert stopped.view().parts["Writer"].data == whole.view().parts["Writer"].data
    assert not list(stopped.store.checkpoints.iterdir())


def test_forgetting_an_example_retires_the_writer_and_says_so(trained, tmp_path, run):
    library = copy(trained.path, tmp_path)
    result = run("forget", "red-box-0.png", "--library", library.path)
    assert result.status == 0 and "cutline train" in result.err
    assert library.info()["trained"] == []
    assert "blue kite" in Captioner.load(library).caption(NEW).text


def test_too_few_captions_are_refused(tmp_path):
    library = Library.open(tmp_path / "few", create=True, encoder="toy")
    library.learn(toy.write_folder(tmp_path / "photos", each=1))
    with pytest.raises(CutlineError, match="needs 20 captions"):
        library.train()
