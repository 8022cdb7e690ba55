"""`fast` with the shipped models on real pictures."""

import pickle
from dataclasses import replace

import pytest
import toy

from cutline import Captioner, Library
from cutline.methods.auto import drafting, thresholds
from cutline.text.guesses import guesses
from cutline.text.words import words


def said(picture, library=None, **settings):
    captioner = Captioner.load(library, fast=True, read_text="never", **settings)
    return captioner.caption_encoded([replace(picture, memo={})])[0]


@pytest.mark.parametrize(
    ("name", "subjects"),
    [
        ("temple", {"pagoda", "temple", "tower", "pavilion"}),
        ("flower", {"dahlia"}),
        ("portrait", {"woman", "officer", "uniform"}),
        ("sign", {"sign"}),
    ],
)
def test_it_says_what_is_there_and_guesses_nothing(pictures, name, subjects):
    caption = said(pictures[name])
    assert subjects & set(words(caption.text)) and len(words(caption.text)) >= 5
    assert not {"dog", "dogs"} & {*words(caption.text), *caption.keywords}
    for text in (caption.text, *caption.alternatives):
        assert text[0].isupper() and text.endswith(".") and not guesses(text)
    assert len(caption.word_error_probs) == len(caption.text.split())


def test_it_needs_neither_the_large_writer_nor_the_text_tower(pictures, monkeypatch):
    monkeypatch.setattr(drafting, "load_large_writer", None)
    monkeypatch.setattr(drafting, "_text_tower", None)
    assert "likeness" not in said(pictures["flower"]).evidence.weights


def test_a_caption_does_not_depend_on_its_batch(pictures):
    captioner = Captioner.load(fast=True, read_text="never")
    together = captioner.caption_encoded([replace(p, memo={}) for p in pictures.values()])
    for picture, caption in zip(pictures.values(), together, strict=True):
        assert (alone := said(picture)).text == caption.text
        assert alone.confidence == pytest.approx(caption.confidence, abs=1e-4)


def test_what_is_kept_with_a_picture_can_go_to_another_process(pictures):
    Captioner.load(fast=True).caption_encoded([picture := replace(pictures["flower"], memo={})])
    assert pickle.loads(pickle.dumps(picture.memo)) == picture.memo != {}


def test_confidence_falls_for_a_false_detail_and_a_bare_caption_is_not_usable(pictures):
    picture = replace(pictures["flower"], memo={})
    [hits] = Library.starter().view().similar_captions(picture.vector[None], 20)
    scorer = drafting.Drafting(
        drafting.small_models("cpu"), picture, hits, Captioner.load().settings
    )
    true, slip, bare = scorer.score(
        [
            "An orange dahlia blooms against green leaves.",
            "A bee sits on a purple dahlia beside a wooden fence.",
            "A flower blooms.",
        ]
    )
    assert true.criteria["truth"] > 0.5 and slip.criteria["truth"] < 0.25
    assert bare.criteria["usable"] < 0.6 * true.criteria["usable"]
    assert slip.word_error_probs[5] > 2 * true.word_error_probs[1]


def test_limits_and_required_and_banned_words(pictures):
    flower = pictures["flower"]
    assert 3 <= len(words(said(flower, max_words=5).text)) <= 5
    caption = said(flower, require=["Zzyzx"], ban=["dahlia", "orange"])
    assert "Zzyzx" in caption.text and not {"dahlia", "orange"} & set(words(caption.text))
    assert caption.evidence.candidates[0].origin == "writer"


@pytest.fixture(scope="module")
def trained(images, tmp_path_factory):
    pytest.importorskip("torch", reason="training needs the torch extra")

    def caption(colour, thing, seed):
        opening = ("Flat art of", "Clip art showing", "Here is", "We drew")[seed]
        return f"{opening} a {colour} {thing} {toy.SETTINGS[len(colour + thing) % 4]}."

    folder = tmp_path_factory.mktemp("trained")
    library = Library.open(folder / "own.cutline", create=True)
    library.learn(toy.write_folder(folder / "photos", each=4, caption=caption))
    library.train()
    return library


def test_a_trained_writer_speaks_its_librarys_words(trained):
    result = Captioner.load(trained, "library").caption(toy.picture("blue", "ball", 9))
    drafts = [c.text for c in result.evidence.candidates if c.origin == "writer"]
    assert any("blue ball" in text and words(text)[0] != "a" for text in drafts)


def test_a_trained_library_comes_first_only_for_pictures_like_its_own(trained, pictures):
    own = Captioner.load(trained, fast=True).caption(toy.picture("blue", "ball", 9))
    assert own.evidence.library == "own" and words(own.text)[0] in ("flat", "clip", "here", "we")
    assert said(pictures["flower"], trained).text == said(pictures["flower"]).text


def test_a_caption_in_words_unknown_to_the_writer_is_beyond_its_checking(pictures):
    picture = replace(pictures["flower"], memo={})
    [hits] = Library.starter().view().similar_captions(picture.vector[None], 20)
    scorer = drafting.Drafting(
        drafting.small_models("cpu"), picture, hits, Captioner.load().settings
    )
    scored = scorer.score(["A coral dahlia is in full bloom.", "Eine Dahlie im Garten."])
    plain, foreign = (each.features["surprise_per_token"] for each in scored)
    assert plain < thresholds.SMALL.own_words_nats < foreign
