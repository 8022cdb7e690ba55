import pytest

from cutline.text.modifiers import without_modifiers, without_phrases


@pytest.mark.parametrize(
    ("sentence", "plainer"),
    [
        (
            "An old man holds a red umbrella.",
            {1: "A man holds a red umbrella.", 5: "An old man holds an umbrella."},
        ),
        ("Three dogs run on a beach.", {0: "Several dogs run on a beach."}),
        ("A red and white bus waits at a stop.", {}),
        ("A woman in blue stands by a door.", {}),
        ("A man wears a hat and black gloves.", {6: "A man wears a hat and gloves."}),
        ("A man in a blue uniform.", {4: "A man in a uniform."}),
    ],
)
def test_a_modifier_goes_and_the_sentence_stays_whole(sentence, plainer):
    assert without_modifiers(sentence) == plainer


@pytest.mark.parametrize(
    ("sentence", "plainer"),
    [
        ("A man in a suit stands beside a flag.", ["A man stands beside a flag."]),
        ("A brown dog rides a surfboard on a choppy sea.", ["A brown dog rides a surfboard."]),
        ("A bedroom with a pink bedspread and a window.", ["A bedroom with a pink bedspread."]),
        ("A red electric guitar stands on a wooden floor.", []),
        ("A shiny gold and silver ring.", []),
        ("A bar chart with three horizontal bars.", []),
    ],
)
def test_a_phrase_goes_only_where_a_whole_caption_is_left(sentence, plainer):
    assert without_phrases(sentence) == plainer
