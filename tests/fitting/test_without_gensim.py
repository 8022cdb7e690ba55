import sys

import pytest
import toy

from cutline import Captioner, CutlineError


def test_only_the_methods_that_use_word2vec_ask_for_it(library, monkeypatch):
    picture = toy.picture("red", "ball", 50)
    library.configure("word_min_captions=1", "word_dimensions=8", "word_min_reads=1")
    with monkeypatch.context() as absent:
        absent.setitem(sys.modules, "gensim", None)
        library.refit()
        assert not library.refit_is_due()
        assert "red ball" in Captioner.load(library).caption(picture).text
        with pytest.raises(CutlineError, match=r"pip install .*word2vec"):
            Captioner.load(library, "mcdm").caption(picture)
    pytest.importorskip("gensim")
    assert library.refit_is_due()
    library.refit()
    assert Captioner.load(library, "mcdm").caption(picture).text
