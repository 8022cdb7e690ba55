"""Colours from pixels, and the classifiers of a template's slots."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cutline.templates.classifier import Features, fit_template, flagging_limit
from cutline.templates.colours import BASIC_COLOURS, basic_shares, histogram
from cutline.templates.template import find_templates

PAINTS = {"black": "#18181a", "blue": "#1e2a52", "red": "#c01828", "green": "#3c7a34"}
LEVELS = st.tuples(*[st.integers(0, 255)] * 3)


def photograph(thing, background):
    """The thing covers a fifth of it."""
    image = Image.new("RGB", (120, 160), background)
    image.paste(thing, (35, 40, 85, 120))
    return image


@pytest.mark.parametrize("background", ["white", "#e01080", "#c89858"])
@pytest.mark.parametrize("colour", PAINTS)
def test_the_thing_gives_the_colour_and_not_its_background(colour, background):
    shares = basic_shares(histogram(photograph(PAINTS[colour], background)))
    assert BASIC_COLOURS[shares.argmax()] == colour and shares.max() > 0.6


@settings(max_examples=15, deadline=None, derandomize=True)
@given(LEVELS, LEVELS, st.integers(1, 160))
def test_any_picture_has_a_histogram(thing, background, width):
    shades = histogram(photograph(thing, background).resize((width, 3)))
    assert shades.min() >= 0 and shades.sum() == pytest.approx(1)


@pytest.fixture(scope="module")
def model():
    """Image vectors that are noise, and colour terms whose text vectors are those of the names."""
    random, colours = np.random.default_rng(0), np.eye(len(BASIC_COLOURS), 16)
    worn = ["green", *["black", "blue", "red"] * 6]
    things = random.choice(["mug", "vase", "bowl"], len(worn))
    captions = [f"Used {thing} in {c}." for thing, c in zip(things, worn, strict=True)]
    [(template, rows)] = find_templates(captions, inflects=False)
    features = Features(
        random.normal(0, 1e-3, (len(rows), 16)),
        colours[[BASIC_COLOURS.index(worn[at]) for at in rows]],
        np.array([histogram(photograph(PAINTS[worn[at]], "white")) for at in rows]),
        list(map(str, rows)),
    )
    return fit_template(template, features, colours)


@pytest.mark.parametrize("colour", PAINTS)
def test_pixels_choose_a_colour_that_the_vector_cannot_even_from_one_example(model, colour):
    chances = model.probabilities(np.zeros(16), photograph(PAINTS[colour], "#c89858"))
    assert model.template.terms[1][chances[1].argmax()].strip() == colour


def test_a_classifier_of_another_palette_still_reads_vectors(model):
    older = replace(model, colour_terms=None, usual_colours=np.zeros(216))
    seen = older.probabilities(np.zeros(16), photograph("red", "white"))
    assert np.allclose(np.hstack(seen), np.hstack(model.probabilities(np.zeros(16), None)))


@pytest.mark.parametrize(
    ("right", "wrong", "limit"),
    [
        ([0.99] * 50, [0.6, 0.8, 0.85, 0.94, 0.95], 0.94),  # confident mistakes
        ([0.8] * 20, [0.55] * 7 + [0.85] * 3, 0.85),
        ([0.8] * 20, [0.55] * 9, 0.8),
        ([0.6, 0.99], [], 0.9),
        ([], [1.0] * 9, 0.97),
    ],
)
def test_the_limit_for_flagging_follows_how_sure_the_held_out_mistakes_were(right, wrong, limit):
    chances = np.array([[p, 1 - p] for p in right + wrong])
    said = np.eye(2)[[0] * len(right) + [1] * len(wrong)]
    assert flagging_limit([(chances, said), (said, said)]) == pytest.approx(limit)
