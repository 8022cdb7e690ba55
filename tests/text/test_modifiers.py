import pytest

from cutline.text.modifiers import beginnings, without_modifiers, without_phrases, without_word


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


@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        ("A red apple on a table.", "red", "An apple on a table."),
        ("A cat sitting on a sofa near a window.", "sofa", "A cat near a window."),
        ("A cup of coffee on a table with a spoon.", "spoon.", "A cup of coffee on a table."),
        ("A man in front of a house.", "house.", "A man."),
        ("A plate with a fork and a knife.", "fork", "A plate with a knife."),
        ("A plate with a fork and a knife.", "knife.", "A plate with a fork."),
        ("A dog on a beach. Gulls fly above it.", "Gulls", "A dog on a beach."),
        ("A dog on a beach.", "dog", ""),
        (
            'A sign on a pole marked "NO DOGS ON GRASS".',
            "pole",
            'A sign marked "NO DOGS ON GRASS".',
        ),
        ('A wall with a sign, "KEEP OFF THE GRASS".', "sign,", "A wall."),
        ("A farmer pours milk into a bucket.", "milk", "A farmer."),
        ("A cow in a barn while a man holds its head.", "head.", "A cow in a barn."),
        ("a red apple on a table", "red", "an apple on a table"),
        ("A dog on a sunny beach!", "sunny", "A dog on a beach!"),
    ],
)
def test_a_doubtful_word_goes_with_its_phrase(text, word, expected):
    assert without_word(text, text.split().index(word)) == expected


def test_beginnings_end_with_a_sentence_and_then_before_each_phrase():
    assert list(beginnings("A cup of tea on a tray, which is red. It steams.")) == [
        "A cup of tea on a tray, which is red.",
        "A cup of tea on a tray,",
        "A cup of tea on a tray",
        "A cup of tea",
    ]
