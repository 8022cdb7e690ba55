"""Templates, names, language and the subject, through the front door. Every name is invented."""

import io
from dataclasses import replace

import pytest
import toy

from cutline import Captioner, Library
from cutline.formats import Record
from cutline.language import Language
from cutline.names.classify import WordScore, classify_words
from cutline.text.facts import Names, generalise

NEW = toy.picture("red", "box", 50)


def png(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def learnt(folder, write, encoder=toy.Toy):
    """Of every subject but a red box and a blue kite."""
    library = Library.open(folder / "own.cutline", create=True, encoder=encoder())
    library.add_records(
        Record(f"{c} {t} {seed}", (write(c, t, seed),), png(toy.picture(c, t, seed)))
        for c in toy.COLOURS
        for t in toy.THINGS
        for seed in range(3)
        if (c, t) not in (("red", "box"), ("blue", "kite"))
    )
    return library


def listing(colour, thing, _):
    return f"Pre-loved {thing} in {colour}."


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return learnt(tmp_path_factory.mktemp("shop"), listing)


@pytest.mark.parametrize("encoder", [toy.Toy, toy.BlindToy])
def test_a_combination_that_no_example_has_is_written(tmp_path, encoder):
    library = learnt(tmp_path, listing, encoder)
    for method in ("auto", "fast"):
        caption = Captioner.load(library, method).caption(NEW)
        assert (caption.text, caption.keywords) == ("Pre-loved box in red.", ("box", "red"))
        assert caption.confidence > 0.9 and caption.text not in caption.alternatives
        assert caption.evidence.reranked("equal").candidates[0].text == caption.text


def test_a_part_that_the_picture_cannot_show_is_flagged(tmp_path):
    library = learnt(tmp_path, lambda c, t, n: f"Used {t} in {c}, {('new', 'good', 'worn')[n]}.")
    caption = Captioner.load(library).caption(NEW)
    assert caption.text.startswith("Used box in red, ") and caption.needs_review
    [doubt] = [note for note in caption.evidence.notes if note.startswith("Unsure")]
    assert "box" not in doubt and "red" not in doubt


def test_a_template_obeys_the_settings(shop):
    caption = Captioner.load(shop, ban="red").caption(NEW)
    assert caption.text.startswith("Pre-loved box in ") and "red" not in caption.text
    assert caption.needs_review


def test_a_correction_of_a_twin_outranks_the_template_at_once(tmp_path):
    library = learnt(tmp_path, listing)
    captioner = Captioner.load(library)
    library.add(png(NEW.rotate(3, fillcolor="grey")), "Pre-loved kite in green.", key="corrected")
    assert captioner.caption(NEW).text == "Pre-loved kite in green."


@pytest.mark.parametrize(("count", "has_style"), [(4, False), (5, True)])
def test_a_few_examples_are_not_a_style(count, has_style):
    language = replace(Library.starter().view().part(Language), captions=count)
    assert language.has_style == has_style


def test_learn_reports_what_it_holds_back_and_remembers_what_to_keep(run, tmp_path):
    folder = toy.write_folder(tmp_path / "photos", 1, lambda c, t, _: f"A {c} {t}, Elmsford, 1998.")
    path = tmp_path / "archive.cutline"
    learn = "learn", folder, "--library", path, "--encoder", "toy"
    assert "Elmsford (12), 1998 (12)" in run(*learn).err
    assert Captioner.load(path).caption(NEW).text == "A red box."
    assert "Elmsford" not in run(*learn, "--keep", "Elmsford").err
    assert "Not carried" not in run(*learn, "--keep", "1998").err + run(*learn).err
    assert Captioner.load(path).caption(NEW).text == "A red box, Elmsford, 1998."
    assert "Elmsford (12)" in run(*learn, "--keep", "").err


def test_a_kept_name_goes_with_the_last_example_that_had_it(tmp_path):
    library = learnt(tmp_path, listing)
    library.add(png(NEW), "A box by Quillfeather.", key="named")
    library.keep("Quillfeather", "red")
    library.forget("named")
    assert library.info()["kept"] == ["red"]
    assert b"quillfeather" not in (library.path / "library.sqlite").read_bytes().lower()


def test_where_names_cannot_be_told_a_borrowed_caption_is_flagged(tmp_path):
    library = learnt(tmp_path, lambda *_: "王伟在冲浪。")
    caption = Captioner.load(library).caption(NEW)
    assert caption.needs_review and "王伟" in caption.evidence.notes[-1] and not caption.keywords


def test_the_subject_is_named_in_every_caption(library):
    caption = Captioner.load(library, subject="ohwx crate").caption(NEW)
    assert caption.text in ("ohwx crate on a table.", "ohwx crate on the grass.")
    assert all(text.startswith("ohwx crate ") for text in caption.alternatives)


def verdicts(captions, chances, **readings):
    """Each caption as it would be carried, given how SigLIP 2 reads its words."""
    read = {word: WordScore(chance, 0, 0, 9) for word, chance in chances.items()} | readings
    names = classify_words(Names.learn(captions), read, captions)
    return [generalise(caption, names) for caption in captions]


def test_a_slot_of_colours_vouches_for_one_that_is_also_a_name():
    captions = [f"Kleid in {colour}, getragen." for colour in ("Blau", "Rot", "Rosa") * 3]
    chances = {"kleid": 0.1, "blau": 0.1, "rot": 0.2}
    found = verdicts(captions, chances, rosa=WordScore(0.9, 0.03, 0.03, 3))
    assert [(each.text, each.unsure) for each in found] == [(text, ()) for text in captions]
    unseen = verdicts(captions, chances, rosa=WordScore(0.9, 0, 0, 3))
    assert unseen[2].unsure == ("Rosa",)


def test_a_slot_of_names_holds_back_one_that_is_also_a_word():
    captions = [f"{name} reitet eine Welle." for name in ("Jens", "Malte", "Fuchs") * 3]
    found = verdicts(captions, {"jens": 0.9, "malte": 0.9, "fuchs": 0.05, "welle": 0.1})
    assert [each.text for each in found] == [""] * 9


@pytest.fixture
def real(real_models, tmp_path, photographs):
    """A library of five crops of the flower, with SigLIP 2."""

    def real(*captions):
        library = Library.open(tmp_path / "real.cutline", create=True)
        for at in range(5):
            crop = photographs[1].crop((30 * at, 10 * at, 500 + 30 * at, 380 + 10 * at))
            library.add(png(crop), captions[at % len(captions)], key=str(at))
        return library

    return real


def mirrored(image):
    return image.transpose(0)


def test_german_stays_whole_with_german_keywords_and_english_is_flagged(real, photographs):
    temple, flower = photographs
    captioner = Captioner.load(real("Eine Blume blüht in einem Garten."), fast=True)
    caption = captioner.caption(mirrored(flower))
    assert caption.text == "Eine Blume blüht in einem Garten."
    assert "Blume" in caption.keywords and not {"Eine", "in", "einem"} & set(caption.keywords)
    other = captioner.caption(temple)
    assert other.text == Captioner.load(fast=True).caption(temple).text and other.needs_review


def test_a_chinese_name_stays_with_its_photograph_and_its_crops(real, photographs):
    flower = photographs[1]
    library = real("周海涛的花。", "林晓梅的花。")
    assert "林晓梅" in library.withheld().facts
    captioner = Captioner.load(library, fast=True)
    assert captioner.caption(flower.crop((130, 50, 490, 370))).text in (
        "周海涛的花。",
        "林晓梅的花。",
    )
    other = captioner.caption(mirrored(flower))
    assert other.text == Captioner.load(fast=True).caption(mirrored(flower)).text


def test_a_trigger_word_is_no_name(real):
    assert not real("ohwx dahlia, blooming, leaves, outdoors").withheld().facts


def test_a_german_listing_keeps_its_colours_and_things(real_models, tmp_path):
    said = {"red": "Rot", "green": "Grün", "blue": "Blau", "yellow": "Gelb"}
    said |= {"ball": "Kreis", "box": "Quadrat", "kite": "Raute"}
    library = learnt(tmp_path, lambda c, t, _: f"Gebraucht: {said[t]} in {said[c]}.", lambda: None)
    caption = Captioner.load(library, fast=True).caption(NEW)
    assert caption.text == "Gebraucht: Quadrat in Rot." and not library.withheld().facts


@pytest.mark.parametrize(
    ("sentence", "names"),
    [("{}의 꽃이 피었다.", ("강민호", "윤서아")), ("زهرة في حديقة {}", ("نبيل قاسم", "رائد سليم"))],
)
def test_no_korean_or_arabic_name_is_carried(real, photographs, sentence, names):
    library = real(*map(sentence.format, names))
    caption = Captioner.load(library, fast=True).caption(mirrored(photographs[1]))
    said = " ".join([caption.text, *caption.keywords])
    assert not any(word in said for name in names for word in name.split())


def test_chinese_without_names_is_not_doubted_and_its_keywords_are_words(real, photographs):
    library = real("一朵橙色的大丽花正在盛开。", "盛开的花朵和绿叶。", "九成新的花瓶里的鲜花。")
    assert not library.withheld().facts and not library.withheld().unsure
    caption = Captioner.load(library, fast=True).caption(mirrored(photographs[1]))
    assert {"大丽花", "花朵", "鲜花"} & set(caption.keywords) and "的" not in caption.keywords


def test_one_correction_with_a_name_changes_no_other_caption(real_models, tmp_path, photographs):
    library = Library.open(tmp_path / "one.cutline", create=True)
    library.add(png(photographs[1]), "Tom playing in the surf.", key="one")
    for other in (photographs[0], mirrored(photographs[1])):
        alone = Captioner.load(fast=True).caption(other)
        assert Captioner.load(library, fast=True).caption(other).text == alone.text


def test_a_term_that_is_a_whole_sentence_is_no_keyword(tmp_path):
    sentences = {
        "ball": "Children kick one ball",
        "box": "Men carry this box",
        "kite": "A kite is up",
    }
    library = learnt(tmp_path, lambda _, thing, __: f"{sentences[thing]}.")
    caption = Captioner.load(library, fast=True).caption(NEW)
    assert caption.evidence.candidates[0].origin == "template"
    assert "box" in caption.keywords and not any(" " in word for word in caption.keywords)
