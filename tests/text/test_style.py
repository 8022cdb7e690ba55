import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.text.style import Style

SUBJECTS = ["a red mug on a shelf", "two dogs in the snow", "a bowl of green apples"] * 7


@pytest.mark.parametrize(
    "dress",
    [
        lambda text: text,
        lambda text: text.upper() + ".",
        lambda text: text.capitalize(),
        lambda text: text.capitalize() + "!",
        lambda text: f"Archive photo: {text}.",
        lambda text: f"Archive photo: {text.capitalize()}.",
        lambda text: f"Studio shot — {text}",
        lambda text: f"ARCHIVE: {text.capitalize()}.",
        lambda text: f"{text.capitalize()} (studio shot)",
        lambda text: f"{text.capitalize()}. Archive print.",
    ],
)
def test_a_house_style_is_learnt_from_twenty_captions(dress):
    style = Style.learn(map(dress, SUBJECTS))
    wanted = dress("a cat on a sofa")
    for given_as in ("a cat on a sofa", "A CAT ON A SOFA.", "A cat on a sofa .", wanted):
        assert style.apply(given_as) == wanted
    assert style.apply(wanted.lower()) == wanted
    assert Style.from_json(style.to_json()) == style


def test_title_case():
    style = Style.learn(["A Red Mug on a Shelf", "Two Dogs in the Snow"])
    assert style.apply("a man's dog by the tv.") == "A Man's Dog by the TV"


def test_terms_and_lengths():
    style = Style.learn(["Axial FLAIR shows a mass. It is on an eReader.", "A mass. Use FLAIR."])
    assert style.apply("flair on an ereader. a mass") == "FLAIR on an eReader. A mass."
    assert (style.median_words, style.median_sentences) == (7, 2)


def test_a_list_of_tags_is_a_style():
    style = Style.learn(["dog, running, beach", "red mug, shelf", "cat, sofa, indoors"])
    dressed = style.apply("A grey plush sloth is sitting on a wooden bench in a park.")
    assert dressed == "grey plush sloth, sitting, wooden bench, park" == style.apply(dressed)
    assert not Style.learn(["a dog, running", "a mug on a shelf"]).tags


def test_a_name_is_never_a_prefix_or_suffix():
    style = Style.learn(f"Tom Quill: {text} (Elmsford)" for text in SUBJECTS)
    assert (style.prefix, style.suffix) == ("", "")


@pytest.mark.parametrize(
    ("text", "dressed"),
    [
        ("a dog , a cat and a man 's hat .", "A dog, a cat and a man's hat."),
        ("A Man Riding A Horse", "A man riding a horse."),
        ("a HUGE pizza", "A huge pizza."),
        ("is it a ct scan?", "Is it a CT scan?"),
        ("猫が寝ている。", "猫が寝ている。"),
        ("قطة نائمة", "قطة نائمة."),
        (" . ", ""),
    ],
)
def test_default(text, dressed):
    assert Style.learn([]).apply(text) == dressed


PIECES = [
    "a",
    "A",
    "dog",
    "DOG",
    "Dog",
    "HORSE",
    "tv",
    "Quill",
    "of",
    "Fig.",
    "2",
    ".",
    ",",
    "!",
    "猫",
]


@given(
    st.lists(st.sampled_from(PIECES), max_size=8).map(" ".join),
    st.builds(
        Style,
        casing=st.sampled_from(["sentence", "lower", "upper", "title"]),
        closing=st.sampled_from([".", ""]),
        prefix=st.sampled_from(["", "Archive photo: "]),
        suffix=st.sampled_from(["", " (studio)"]),
    ),
)
def test_idempotent(text, style):
    once = style.apply(text)
    assert style.apply(once) == once
