import sys

import pytest
import toy

from cutline import Captioner, CutlineError
from cutline.evaluation.comparison import evaluate


def test_only_the_methods_that_use_word2vec_ask_for_it(library, tmp_path, monkeypatch):
    picture = toy.picture("red", "ball", 50)
    library.configure("word_min_captions=1", "word_dimensions=8", "word_min_reads=1")
    with monkeypatch.context() as absent:
        absent.setitem(sys.modules, "gensim", None)
        library.refit()
        assert not library.refit_is_due()
        assert "red ball" in Captioner.load(library).caption(picture).text
        for method in ("fast", "reuse", "nearest", "consensus", "sumbasic", "kl"):
            assert Captioner.load(library, method).caption(picture).text
        for method in ("mcdm", "expansion"):
            with pytest.raises(CutlineError, match=r"pip install .*word2vec"):
                Captioner.load(library, method).caption(picture)
    pytest.importorskip("gensim")
    assert library.refit_is_due()
    library.learn(tmp_path / "photos")  # as the message advises
    assert Captioner.load(library, "mcdm").caption(picture).text


def test_eval_leaves_such_a_method_out_unless_it_was_named(library, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    library.configure("word_min_captions=1")
    library.refit()
    evaluation = evaluate(library=library)
    assert list(evaluation.results) == ["auto", "reuse", "consensus", "nearest"]
    assert any(note.startswith("mcdm is left out") for note in evaluation.notes)
    stages = []
    with pytest.raises(CutlineError, match=r"pip install .*word2vec"):
        evaluate(None, library, "reuse,mcdm", progress=lambda stage, *_: stages.append(stage))
    assert "Captioning with reuse" not in stages
