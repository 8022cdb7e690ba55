import pytest

from cutline.text.modifiers import without_modifiers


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
