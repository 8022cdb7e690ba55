"""A worker that is used for one run after another."""

import shutil

import pytest
import toy

from cutline import Captioner, CutlineError, Library
from cutline.jobs import workers


def test_a_worker_follows_a_library_that_is_deleted_and_learnt_again(library, tmp_path):
    work = Captioner(library, "reuse").for_workers(library.path, "cpu")
    pictures = [toy.picture("red", "ball", 99)]
    assert "red ball" in work(pictures)[0].text

    def learn_again(caption):
        photos = toy.write_folder(tmp_path / caption, 1, lambda *_: caption)
        with Library.open(library.path, create=True, encoder=toy.Toy()) as again:
            again.learn(photos)

    shutil.rmtree(library.path)
    learn_again("A second thing")
    assert "second thing" in work(pictures)[0].text

    shutil.rmtree(library.path)
    with pytest.raises(CutlineError, match="cannot see"):
        work(pictures)
    learn_again("A third thing")
    assert "third thing" in work(pictures)[0].text
    workers.close_libraries()
