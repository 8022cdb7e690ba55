import pytest
from hypothesis import given
from hypothesis import strategies as st
from pages import line, page

from cutline.reading.kinds import Kind
from cutline.reading.page import Box
from cutline.reading.phrases import MOST_WORDS
from cutline.reading.wording import composed, extended

FORM = (
    line("File Edit View Help", 0, 0),
    line("Export settings", 20, 40, 30),
    line("Paper size", 20, 200),
    line("Include comments", 20, 260),
    line("Cancel", 600, 550),
)
AXES = (
    line("Depth of", 5, 300, vertical=True),
    line("snow", 5, 254, vertical=True),
    *(line(str(10 * n), 50, 500 - 100 * n) for n in range(4)),
    *(line(str(n), 100 + 150 * n, 530) for n in range(4)),
    line("Week", 380, 570),
)


def said(name, *lines, **more):
    return [wording.text for wording in composed(Kind(name, name, 1), page(*lines, **more))]


def added(sentence, *lines):
    return next((wording.text for wording in extended(sentence, page(*lines))), None)


def test_a_window_is_told_by_its_heading_and_not_its_menu():
    assert said("screenshot", *FORM) == [
        'A screenshot headed "Export settings", with text such as "Paper size" and '
        '"Include comments".',
        'A screenshot headed "Export settings".',
    ]


def test_what_is_outlined_comes_first():
    assert said("screenshot", *FORM, outlines=(Box(590, 540, 700, 590),))[0] == (
        'A screenshot headed "Export settings", with "Cancel" outlined in red.'
    )


def test_a_chart_is_told_by_its_title_and_axes():
    assert said("chart", *AXES)[0] == 'A chart of "Depth of snow" against "Week".'
    assert said("chart", line("Winter, 2024", 300, 5, 22), *AXES)[0] == (
        'A chart titled "Winter, 2024", plotting "Depth of snow" against "Week".'
    )


def test_a_legends_name_is_no_title():
    assert "titled" not in said("chart", line("Station", 700, 5), *AXES)[0]


def test_a_receipt_is_told_by_its_shop_or_not_at_all():
    def receipt(shop, confidence=1.0):
        top = line("Team Lunch", 100, 0, 40), line("TAX INVOICE", 100, 80)
        rest = line("Mill Road", 100, 160), line("SOURDOUGH LOAF LARGE", 100, 200)
        return said("receipt", *top, line(shop, 100, 120, confidence=confidence), *rest)

    assert receipt("CORNER BAKERY") == ['A receipt from "CORNER BAKERY".']
    assert receipt("CORNER BAKERY (139386-X)") == ['A receipt from "CORNER BAKERY".']
    assert receipt("C0RNFR BAKFRY", 0.5) == []


def test_no_part_of_a_paragraph_is_quoted():
    texts = "The committee met on the", "first day and agreed that", "the rest should wait for"
    lines = [line(text, 20, 100 + 21 * n) for n, text in enumerate((*texts, "a better day."))]
    assert said("document", line("Minutes", 20, 20, 30), *lines) == ['A document headed "Minutes".']


@pytest.mark.parametrize(
    ("read", "quoted"),
    [
        ("× Add a printer", '"Add a printer".'),
        ("% of households", '"% of households".'),
        ("Printer properties...", '"Printer properties".'),
        ("Delete this folder?", '"Delete this folder?"'),
        ('Open "Notes" again', '“Open "Notes" again”.'),
        ("<b>Bold</b> and {braces}", '"<b>Bold</b> and {braces}".'),
    ],
)
def test_a_quotation_is_exact_but_for_icons(read, quoted):
    assert said("screenshot", line(read, 20, 20))[0].endswith(quoted)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("A red sign with white lettering stands.", 'A red sign reading "NO DOGS HERE" stands.'),
        ("A man stands by a sign.", 'A man stands by a sign reading "NO DOGS HERE".'),
        ("A stop sign stands.", 'A stop sign stands, with the words "NO DOGS HERE".'),
        ("Two men sign a paper.", 'Two men sign a paper, with the words "NO DOGS HERE".'),
        ("A sign says no dogs here.", None),
    ],
)
def test_a_signs_lines_join_the_sentence(sentence, expected):
    assert added(sentence, line("NO", 200, 100, 80), line("DOGS HERE", 120, 200, 50)) == expected


def test_a_sign_is_not_quoted_without_its_beginning():
    rest = line("LITTERING", 120, 200, 50)
    assert added("A sign.", line("N0.", 200, 100, 80, confidence=0.4), rest) is None
    small_print = line("by ordor", 150, 265, 30, confidence=0.4)
    assert added("A sign.", rest, small_print) == 'A sign reading "LITTERING".'


def test_small_print_in_a_scene_is_left_out():
    assert added("A street.", line("Open daily", 20, 20, 12)) is None


@given(
    st.lists(
        st.builds(
            line,
            st.lists(st.sampled_from(["Garden", "of", "tools", "7", "×", '"', "東京", "&"])).map(
                " ".join
            ),
            st.integers(0, 700),
            st.integers(0, 580),
            st.integers(8, 60),
            st.sampled_from([0.3, 1.0]),
            st.booleans(),
        ),
        max_size=12,
    ),
    st.sampled_from(["screenshot", "chart", "diagram", "document", "receipt"]),
)
def test_any_page_gives_short_quotations_of_its_own_words(lines, name):
    found = page(*lines)
    for wording in (*composed(Kind(name, name, 1), found), *extended("A sign.", found)):
        quoted = [word for phrase in wording.quoted for word in phrase.text.split()]
        assert 0 < len(quoted) <= MOST_WORDS and 0 < wording.confidence <= 1
        assert set(quoted) <= {word for each in lines for word in each.text.split()}
        assert all(phrase.text in wording.text for phrase in wording.quoted)
