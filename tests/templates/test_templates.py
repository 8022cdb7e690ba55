import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cutline.templates.template import find_templates

THINGS = ["mug", "vase", "tea pot", "apron", "lamp", "oil can", "bowl"]
COLOURS = ["red", "blue", "navy blue", "orange", "white", "green"]
FINISHES = ["matte", "glossy", "rough"]


def listings(write, seed=0, count=48, things=THINGS, colours=COLOURS):
    draw = random.Random(seed)
    return [write(*map(draw.choice, (things, colours, FINISHES))) for _ in range(count)]


def written(template):
    """Every caption that the template can write."""
    choices = [()]
    for terms in template.terms:
        choices = [(*choice, at) for choice in choices for at in range(len(terms))]
    return set(map(template.write, choices))


def article(word):
    return "An" if word[0] in "aeiou" else "A"


@pytest.mark.parametrize(
    "write",
    [
        lambda thing, colour, finish: f"Used {thing} in {colour}, {finish}.",
        lambda thing, colour, finish: f"{colour} {finish} {thing}".capitalize(),
        lambda thing, colour, finish: f"{thing.upper()} | Colour: {colour} | {finish}",
        lambda thing, colour, finish: f"{article(colour)} {colour} {thing} ({finish})",
        lambda thing, colour, finish: f"{thing}, {colour}, {finish}",
    ],
)
def test_it_writes_every_combination_and_nothing_else(write):
    [(template, places)] = find_templates(listings(write), inflects=False)
    assert len(places) == 48
    assert written(template) == {write(t, c, f) for t in THINGS for c in COLOURS for f in FINISHES}


def test_chinese_needs_no_spaces():
    things, colours = ["连衣裙", "夹克", "牛仔裤", "帽子"], ["黑色", "蓝色", "红色"]
    captions = listings(lambda t, c, _: f"二手{c}{t}。", things=things, colours=colours)
    [(template, _)] = find_templates(captions, inflects=True)
    assert written(template) == {f"二手{c}{t}。" for t in things for c in colours}


def test_an_adjective_agrees_with_a_noun_that_it_never_met():
    forms = {"Robe": "e", "Jupe": "e", "Veste": "e", "Pull": "", "Bonnet": "", "Gilet": ""}
    every = [f"{t} {c}{forms[t]} à vendre" for t in forms for c in ("noir", "vert", "gris")]
    seen = [text for text in every if text not in ("Robe verte à vendre", "Pull gris à vendre")]
    [(template, _)] = find_templates(seen, inflects=True)
    assert written(template) == set(every)


def test_two_patterns_are_kept_apart():
    first = listings(lambda thing, colour, _: f"Used {thing} in {colour}.")
    second = listings(lambda thing, _, finish: f"For sale: {thing} ({finish})", seed=1)
    found = find_templates(first + second, inflects=False)
    assert sorted(places for _, places in found) == [list(range(48)), list(range(48, 96))]


def test_tags_of_any_number():
    draw = random.Random(0)
    extras = ["outdoors", "blurry", "from above"]
    captions = listings(
        lambda t, c, _: ", ".join([t, c, *(e for e in extras if draw.random() < 0.4)])
    )
    [(template, _)] = find_templates(captions, inflects=False)
    assert [template.write(choice) for choice in template.choices] == captions
    assert all(text.split(", ")[0] in THINGS for text in written(template))


def test_free_sentences_and_a_few_examples_have_none(data):
    lines = (data / "flickr8k/train.token.txt").read_text("utf-8").splitlines()
    dogs = [line.split("\t")[1] for line in lines[::5] if " dog " in line]
    assert not find_templates(dogs[:30], False) and not find_templates(dogs[:100], False)
    assert not find_templates(listings(lambda t, c, _: f"Used {t} in {c}.", count=7), False)


WORDS = st.sampled_from(["a", "Red", "mug", ",", ".", "杯子", "in", "(", "İ"])


@settings(max_examples=30)
@given(st.lists(st.lists(WORDS, max_size=4).map(" ".join), min_size=8, max_size=20), st.booleans())
def test_whatever_the_captions_every_row_can_be_written(captions, inflects):
    for template, places in find_templates(captions, inflects):
        assert len(template.choices) == len(places) == len(set(places))
        assert all(isinstance(template.write(choice), str) for choice in template.choices)
