"""`auto` with the real models on real pictures."""

import io
import json
import math
import threading
from dataclasses import replace
from functools import partial

import pytest
import toy
from PIL import ImageOps

from cutline import Captioner, CutlineError, Library, Settings, reading
from cutline.encoders import Picture, ordered_map
from cutline.methods.auto import drafting, pipeline
from cutline.methods.auto.ranker import CRITERIA, LARGE, Logistic, load_ranker
from cutline.methods.ranking import Candidate
from cutline.text.fragments import whole_sentence
from cutline.text.guesses import guesses
from cutline.text.sentences import sentences
from cutline.text.words import words


@pytest.fixture(scope="module")
def captions(pictures):
    return dict(
        zip(pictures, Captioner.load().caption_encoded(list(pictures.values())), strict=True)
    )


def said(picture, library=None, **settings):
    return Captioner.load(library, **settings).caption_encoded([picture])[0]


@pytest.mark.parametrize(
    ("name", "subjects", "keywords"),
    [
        ("temple", {"pagoda", "temple", "tower", "pavilion"}, {"pagoda"}),
        ("flower", {"dahlia", "flower"}, {"dahlia", "flower"}),
        ("portrait", {"woman", "officer"}, {"uniform", "portrait"}),
        ("sign", {"sign"}, {"sign"}),
    ],
)
def test_it_says_what_is_there_in_one_sentence_that_guesses_nothing(
    captions, name, subjects, keywords
):
    caption = captions[name]
    assert subjects & set(words(caption.text)) and keywords <= set(caption.keywords)
    for text in (caption.text, *caption.alternatives):
        assert text[0].isupper() and text.endswith(".") and len(sentences(text)) == 1
        assert not guesses(text.replace('"NO DOGS"', ""))  # which is read, not guessed
    assert len(words(caption.text)) >= 5 and len(set(caption.alternatives)) == 3


def test_a_sign_about_dogs_shows_no_dog(captions):
    caption = captions["sign"]
    unquoted = caption.text.replace('"NO DOGS"', "")
    assert not {"dog", "dogs"} & {*words(unquoted), *caption.keywords}
    assert (unquoted != caption.text) == reading.is_installed()


def test_a_caption_does_not_depend_on_its_batch(images, captions):
    alone, together = Captioner.load().caption(images["flower"]), captions["flower"]
    assert alone.confidence == pytest.approx(together.confidence, abs=1e-5)
    assert replace(alone, confidence=together.confidence, evidence=together.evidence) == together


def test_two_pictures_are_looked_at_side_by_side(scorer, monkeypatch):
    meeting = threading.Barrier(2, timeout=60)
    both = [scorer("flower"), scorer("temple")]
    monkeypatch.setattr(both[0].models.writer, "look", lambda *_: [meeting.wait()])
    list(ordered_map(lambda each: drafting._look_together([each]), both, 2, 2))
    assert {each.context for each in both} == {0, 1}


def test_the_evidence_holds_the_decision(captions):
    for caption in (caption for caption in captions.values() if not caption.words):
        evidence = caption.evidence
        best = evidence.candidates[0]
        assert tuple(evidence.weights) == CRITERIA and evidence.weighting == "fitted"
        assert evidence.weights == pytest.approx(load_ranker(LARGE).weights, abs=0.01)
        assert (best.text, best.scores[0]) == (caption.text, caption.confidence)
        assert evidence.reranked(evidence.weights).candidates[0].text == caption.text
        assert caption.needs_review == (caption.confidence < 0.6)
        json.dumps(evidence.to_dict())


def test_each_word_has_its_doubt_and_a_false_one_has_more(captions, scorer):
    for caption in (captions["temple"], captions["flower"]):
        assert len(caption.word_error_probs) == len(caption.text.split())
    true, false = scorer("flower").score(["An orange dahlia blooms.", "A purple dahlia blooms."])
    assert false.word_error_probs[1] > true.word_error_probs[1]


def test_given_weights_decide(pictures, captions):
    shortest = said(pictures["temple"], weights={"brevity": 1})
    assert shortest.evidence.weighting == "given"
    brevity = [candidate.scores[-1] for candidate in shortest.evidence.candidates]
    assert brevity[0] == max(brevity) > min(brevity)


@pytest.fixture(scope="module")
def scorer(pictures):
    def scorer(name):
        picture = pictures[name]
        [hits] = Library.starter().view().similar_captions(picture.vector[None], 20)
        return drafting.Drafting(
            drafting.large_models("cpu"), picture, hits, Captioner.load().settings
        )

    return scorer


def test_every_witness_tells_a_true_caption_from_a_false_one(scorer):
    texts = "An orange dahlia blooms among green leaves.", "A blue tulip stands in a glass vase."
    true, false = scorer("flower").features(texts)
    for name in ("check_true", "cosine", "tags_said", "drafts_mean", "retrieval_mean"):
        assert true[name] > false[name], name
    for name in ("false_words", "surprise", "tags_lacking"):
        assert true[name] < false[name], name


def test_confidence_falls_for_a_false_detail_and_a_bare_caption_is_not_usable(scorer):
    true, slip, bare = (
        scored.criteria
        for scored in scorer("flower").score(
            [
                "An orange dahlia blooms among green leaves.",
                "A bee sits on a purple dahlia beside a wooden fence.",
                "A flower.",
            ]
        )
    )
    assert true["truth"] > 0.6 and slip["truth"] < 0.3
    assert bare["usable"] < 0.5 * true["usable"]


def test_the_ranker_decides_and_flags(pictures, captions, monkeypatch):
    contrary = replace(load_ranker(LARGE), true=Logistic(-6, {"surprise": 1}))
    monkeypatch.setattr(drafting, "load_ranker", lambda _: contrary)
    caption = said(replace(pictures["flower"], memo={}))
    assert caption.text != captions["flower"].text and caption.needs_review


def test_cleaning_drops_guesses_echoes_and_fragments():
    drafts = [
        "A bridge in Paris.",
        "A wooden table stands by a wooden table.",
        "A diagram of a block diagram with boxes.",
        "A dog sits on a.",
        "A dog sits on a rug.",
    ]
    assert drafting.clean(drafts, partial(drafting.is_clean, settings=Settings())) == [
        "A dog sits on a rug."
    ]


def test_detailed_captions_add_checked_sentences(pictures, captions):
    caption, brief = said(pictures["temple"], detailed=True), captions["temple"]
    first, *further = sentences(caption.text)
    assert first == brief.text and 1 <= len(further) == len(set(further)) <= 3
    assert 0 < caption.confidence < brief.confidence and not guesses(caption.text)
    probs, count = caption.word_error_probs, len(first.split())
    assert len(probs) == len(caption.text.split()) and all(probs[count:])
    assert probs[:count] == pytest.approx(brief.word_error_probs)
    with pytest.raises(CutlineError, match="detailed"):
        Captioner.load(fast=True, detailed=True)


def test_limits_and_required_and_banned_words(pictures):
    flower = pictures["flower"]
    short = words(said(flower, max_words=5).text)
    assert len(short) <= 5 and {"dahlia", "flower"} & set(short)
    caption = said(flower, require=["garden"], ban=["dahlia", "orange"])
    for text in (caption.text, *caption.alternatives):
        assert "garden" in words(text) and not {"dahlia", "orange"} & set(words(text))
    assert caption.evidence.candidates[0].origin == "writer" and "dahlia" not in caption.keywords
    impossible = said(flower, max_words=1)
    assert len(words(impossible.text)) == 1 and impossible.needs_review


def test_a_vector_alone_is_captioned_as_fast_does(pictures):
    vector = Picture(pictures["flower"].vector)
    assert said(vector).text == said(vector, fast=True).text


def encoded(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def nearly(image):
    """Another photograph of the same thing, as far as pixels can tell."""
    return encoded(ImageOps.mirror(image))


@pytest.fixture
def corrected(tmp_path, images):
    def corrected(image, caption):
        library = Library.open(tmp_path / "own.cutline", create=True)
        library.add(image, caption, key="one")
        return library

    return corrected


@pytest.mark.parametrize("correction", ["Bella at the lake.", "a mug of tea on a desk"])
def test_one_correction_spoils_no_other_caption(corrected, images, pictures, captions, correction):
    library = corrected(nearly(images["temple"]), correction)
    for name, picture in pictures.items():
        assert said(picture, library).text == captions[name].text


def test_a_copy_keeps_its_correction_names_and_all(corrected, images, pictures):
    library = corrected(encoded(images["temple"]), "Bella at the lake.")
    caption = said(pictures["temple"], library)
    assert (caption.text, caption.confidence) == ("Bella at the lake.", 1)


def test_a_true_correction_serves_a_near_duplicate(corrected, images, pictures):
    correction = "A coral dahlia in full bloom."
    caption = said(pictures["flower"], corrected(nearly(images["flower"]), correction))
    assert (caption.text, caption.evidence.library) == (correction, "own")


@pytest.fixture
def offered(monkeypatch, pictures):
    """The flower's caption, when a trained library proposes these texts with this support."""

    def offered(method, texts, searched, drafts, grounded, size):
        support = {"library_searched": searched, "library_drafts": drafts}
        support |= {"library_grounded": grounded, "library_size": math.log(size)}
        way = pipeline.Route(
            proposals=tuple(Candidate(text, "writer") for text in texts),
            support=(support,) * len(texts),
        )
        monkeypatch.setattr(pipeline, "route", lambda _: way)
        return said(pictures["flower"], method=method)

    return offered


@pytest.mark.parametrize("method", ["auto", "fast"])
def test_a_trained_library_comes_first_only_with_a_caption_that_holds_up(offered, method):
    false, bare = "A man rides a brown horse on a beach.", "A flower."
    true = "A close up of a large pink flower in a garden."
    well, hardly = (0.2, 0.7, 0.8, 50_000), (0.02, 0.3, 0.2, 200)
    own, caption = offered(method, [], *well), offered(method, [false, bare, true], *well)

    assert caption.text == whole_sentence(true) != true and not caption.needs_review
    assert offered(method, [false, bare], *well).text == own.text
    assert offered(method, [true], *hardly).text == own.text


def test_a_library_with_words_of_its_own_answers_and_lends_its_style(tmp_path, pictures, captions):
    def listing(colour, thing, _):
        return f"stock item: a matte {thing} in the colourway {colour}"

    library = Library.open(tmp_path / "shop.cutline", create=True)
    library.learn(toy.write_folder(tmp_path / "photos", caption=listing))
    own = Captioner.load(library).caption(toy.picture("red", "ball", 7))
    assert "colourway red" in own.text and own.evidence.library == "own"
    other = said(pictures["flower"], library)
    draft = other.text.removeprefix("stock item: ")
    assert (
        draft != other.text and whole_sentence(f"{draft.capitalize()}.") == captions["flower"].text
    )


def test_the_command_explains_and_fast_is_another_method(run, images):
    default, fast = (run("caption", images["portrait"], "--explain", *f) for f in ([], ["--fast"]))
    assert default.status == fast.status == 0
    assert "auto on the starter" in default.out and "truth" in default.out
    assert "fast on the starter" in fast.out and "likeness" not in fast.out


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ({}, "A close-up shows a pink dahlia."),
        ({"ban": ["shows"]}, "A close-up of a pink dahlia."),
        ({"subject": "ohwx flower"}, "A close-up of ohwx flower."),
    ],
)
def test_a_draft_without_a_verb_gets_one_where_the_settings_allow(
    monkeypatch, pictures, settings, text
):
    monkeypatch.setattr(drafting.Drafting, "shortlist", lambda *_: ["A close-up of a pink dahlia."])
    caption = said(pictures["flower"], fast=True, **settings)
    assert caption.text == text and len(caption.word_error_probs) == len(text.split())
    assert "subject" in settings or caption.evidence.candidates[0].text == text


def test_a_draft_that_beats_a_librarys_caption_is_worded_as_with_no_library(
    corrected, images, pictures, monkeypatch
):
    monkeypatch.setattr(drafting.Drafting, "shortlist", lambda *_: ["A close-up of a pink dahlia."])
    library = corrected(nearly(images["flower"]), "A man rides a brown horse along a sandy beach.")
    caption = said(pictures["flower"], library)
    assert (caption.text, caption.evidence.library) == ("A close-up shows a pink dahlia.", "own")


@pytest.mark.parametrize("link", ["of", "shows"])
def test_a_draft_gets_a_verb_only_if_the_librarys_captions_have_them(
    tmp_path, pictures, monkeypatch, link
):
    monkeypatch.setattr(drafting.Drafting, "shortlist", lambda *_: ["A close-up of a pink dahlia."])
    library = Library.open(tmp_path / "own.cutline", create=True)
    photos = toy.write_folder(tmp_path / "in", 1, lambda c, t, _: f"A drawing {link} a {c} {t}.")
    library.learn(photos)
    assert said(pictures["flower"], library, fast=True).text == f"A close-up {link} a pink dahlia."


def test_the_writer_loads_ahead_unless_a_template_may_answer(tmp_path, monkeypatch, images):
    threads = []
    monkeypatch.setattr(
        pipeline, "preload_large_writer", lambda _: threads.append(threading.current_thread())
    )
    shop = Library.open(tmp_path / "shop.cutline", create=True)
    photos = toy.write_folder(tmp_path / "photos", caption=lambda c, t, _: f"Used {t} in {c}.")
    for unsaid in (*photos.glob("red-box*"), *photos.glob("blue-kite*")):
        unsaid.unlink()
    shop.learn(photos)
    Captioner.load(shop).caption(toy.picture("red", "ball", 7))
    assert not threads
    Captioner.load().caption(images["flower"])
    assert len(threads) == 1 and threads[0] is not threading.main_thread()
