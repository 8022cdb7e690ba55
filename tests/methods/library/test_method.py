"""`reuse` and `auto` on toy libraries."""

import io

import pytest
import toy
from PIL import Image

from cutline import Captioner, CutlineError, ImageError, Library
from cutline.text.words import words

NEW = toy.picture("red", "box", 50)


def salted_caption(colour, thing, seed):
    return f"A {colour} {thing} by Orla Quillfeather in Brindlemoor on {seed + 1} March 1987."


def learnt(tmp_path, caption, encoder=toy.Toy):
    library = Library.open(tmp_path / "own.cutline", create=True, encoder=encoder())
    library.learn(toy.write_folder(tmp_path / "own", caption=caption))
    return library


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return learnt(tmp_path_factory.mktemp("plain"), toy.plain_caption)


@pytest.fixture(scope="module")
def salted(tmp_path_factory):
    return learnt(tmp_path_factory.mktemp("salted"), salted_caption)


@pytest.mark.parametrize("method", ["auto", "reuse"])
@pytest.mark.parametrize("encoder", [toy.Toy, toy.BlindToy])
def test_new_pictures_get_their_subject(tmp_path, method, encoder):
    captioner = Captioner.load(learnt(tmp_path, toy.plain_caption, encoder), method)
    for colour in toy.COLOURS:
        for thing in toy.THINGS:
            caption = captioner.caption(toy.picture(colour, thing, 50))
            assert caption.text.startswith(f"A {colour} {thing} ")
            assert thing in caption.keywords and caption.text not in caption.alternatives


@pytest.mark.parametrize("method", ["auto", "reuse"])
def test_another_pictures_facts_are_suggested_but_never_said(salted, method):
    caption = Captioner.load(salted, method).caption(NEW)
    said = " ".join([caption.text, *caption.alternatives, *caption.keywords]).lower()
    assert "red box" in caption.text
    assert not [fact for fact in toy.SALT if fact in said]
    assert any("Quillfeather" in fact for fact in caption.evidence.suggestions)


def test_a_copy_of_a_picture_keeps_its_facts(salted):
    copy = io.BytesIO()
    toy.picture("red", "box", 1).resize((192, 192)).save(copy, "JPEG", quality=92)
    caption = Captioner.load(salted).caption(copy.getvalue())
    assert caption.text == salted_caption("red", "box", 1)
    assert not caption.needs_review


def test_a_published_method_keeps_borrowed_facts_but_flags_them(salted):
    caption = Captioner.load(salted, "nearest").caption(NEW)
    assert "Quillfeather" in caption.text and caption.needs_review


def test_a_house_style_is_followed_without_training(tmp_path):
    library = learnt(tmp_path, lambda colour, thing, _: f"Studio shot: {colour} {thing}, matte")
    assert Captioner.load(library).caption(NEW).text == "Studio shot: red box, matte"


def test_a_correction_counts_at_once(library):
    captioner = Captioner.load(library)
    shifted = NEW.transform(NEW.size, Image.Transform.AFFINE, (1, 0, 2, 0, 1, 2), fillcolor="grey")
    assert "crate" not in captioner.caption(shifted).text
    file = io.BytesIO()
    NEW.save(file, "PNG")
    library.add(file.getvalue(), "A scarlet crate.", key="corrected")
    assert captioner.caption(shifted).text == "A scarlet crate."


def test_length_and_words_can_be_constrained(plain):
    assert Captioner.load(plain, max_words=3).caption(NEW).text == "A red box."
    assert "grass" in words(Captioner.load(plain, require="grass").caption(NEW).text)
    caption = Captioner.load(plain, ban=["table", "grass"]).caption(NEW)
    assert caption.text == "A red box."
    assert not {"table", "grass"} & set(words(" ".join([*caption.alternatives, *caption.keywords])))


@pytest.mark.parametrize(("banned", "said"), [("dog", "dogs"), ("bus", "buses"), ("man", "men")])
def test_a_ban_holds_for_the_plural_in_captions_and_keywords(tmp_path, banned, said):
    def caption(colour, thing, seed):
        return f"A {colour} {thing} near two {said}." if seed % 2 else f"A {colour} {thing}."

    library = learnt(tmp_path, caption)
    assert said in Captioner.load(library, "reuse", require=said).caption(NEW).keywords
    found = Captioner.load(library, "reuse", ban=banned).caption(NEW)
    assert said not in words(" ".join([found.text, *found.alternatives, *found.keywords]))


def test_a_required_word_that_the_library_lacks_is_used_and_flagged(plain):
    caption = Captioner.load(plain, require="zeppelin").caption(NEW)
    assert "zeppelin" in caption.text and caption.needs_review


def test_a_blank_picture_is_called_blank(plain):
    assert (
        Captioner.load(plain).caption(Image.new("RGB", (80, 60), "white")).text == "A blank image."
    )


def test_a_picture_unlike_the_library_is_flagged(plain):
    caption = Captioner.load(plain, "reuse").caption(Image.linear_gradient("L"))
    assert caption.needs_review and caption.confidence <= 0.25
    assert not Captioner.load(plain, "reuse").caption(NEW).needs_review


def test_evidence_reranks_as_a_new_run_would(plain):
    weights = {"length": 1, "source": 3}
    again = Captioner.load(plain, "library", weights=weights).caption(NEW).evidence
    reranked = Captioner.load(plain, "library").caption(NEW).evidence.reranked(weights)
    assert reranked.weights == again.weights and reranked.weights["source"] == 0.75
    closeness = {candidate.text: candidate.closeness for candidate in again.candidates}
    assert {c.text: c.closeness for c in reranked.candidates} == pytest.approx(closeness)


def test_results_keep_their_order_and_do_not_depend_on_the_batch(plain):
    captioner = Captioner.load(plain)
    images = [toy.picture(c, t, 60 + n) for c in toy.COLOURS for t in toy.THINGS for n in (0, 1)]
    results = list(captioner.caption_many([*images[:5], b"not a picture", *images[5:]]))
    assert isinstance(results.pop(5), ImageError)
    assert [r.text for r in results] == [captioner.caption(image).text for image in images]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "unknown method 'best'"),
        ({"method": "mcdm", "ban": "dog"}, "mcdm does not take ban; use auto or fast"),
        ({"weights": {"beauty": 1}}, "no criterion 'beauty'"),
        ({"weights": {"likeness": -1}}, "0 or more"),
        ({"beam": 0}, "beam is 0"),
        ({"colour": 1}, "unknown setting"),
        ({"ban": "dog", "require": "Dog"}, "both required and banned"),
    ],
)
def test_bad_settings_are_refused_before_any_picture(plain, options, message):
    with pytest.raises(CutlineError, match=message):
        Captioner.load(plain, **options)
