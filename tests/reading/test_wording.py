import pytest
from hypothesis import given
from hypothesis import strategies as st
from pages import line, page

from cutline.reading import documents
from cutline.reading.kinds import Kind
from cutline.reading.page import Box
from cutline.reading.phrases import MOST_WORDS
from cutline.reading.spelling import rejoined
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
        'A screenshot headed "Export settings" shows items such as "Paper size" and '
        '"Include comments".',
        'A screenshot headed "Export settings" shows the text "Paper size".',
        'A screenshot headed "Export settings".',
    ]


def test_what_is_outlined_outlasts_the_other_labels():
    found = said("screenshot", *FORM, outlines=(Box(590, 540, 700, 590),))
    assert found[0].endswith('and "Include comments", with "Cancel" outlined in red.')
    assert found[2] == 'A screenshot headed "Export settings" shows "Cancel" outlined in red.'


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Export settings", 'the "Export settings" dialog box'),
        ("The export has failed", 'a dialog box titled "The export has failed"'),
    ],
)
def test_a_window_is_called_by_its_title_if_that_is_a_name(title, expected):
    kind = Kind("screenshot", "screenshot of a dialog box", 1)
    *_, last = composed(kind, page(line(title, 20, 10), *FORM[2:]))
    assert last.text == f"A screenshot of {expected}."


def test_a_window_is_told_by_its_fields_before_larger_labels():
    texts = "Host name:", "Time limit:", "Retry count:"
    fields = (line(text, 200, 200 + 50 * n) for n, text in enumerate(texts))
    assert said("screenshot", *FORM[:2], *fields, line("Side panel", 20, 400, 18))[0].endswith(
        'has fields such as "Host name", "Time limit" and "Retry count".'
    )


@pytest.mark.parametrize("top", ["Shop > Garden > Tools", "Ash, B. Elm, C. Fir, D. Oak"])
def test_a_trail_of_links_or_a_list_of_authors_is_no_title(top):
    assert said("screenshot", line(top, 20, 10), *FORM[2:])[0].startswith("A screenshot shows")


def test_a_title_bar_may_have_a_tab_right_under_it():
    found = said("screenshot", line("Budget - Sheets", 20, 5), line("Data", 22, 27), *FORM[2:])
    assert found[-1] == 'A screenshot titled "Budget - Sheets".'


@pytest.mark.parametrize("scrap", ["21 min. ago", "office. Call me now", "Specifica- tion"])
def test_a_scrap_is_no_label(scrap):
    assert said("screenshot", line(scrap, 20, 400)) == []


def test_a_chart_is_told_by_its_title_and_axes():
    assert said("chart", *AXES)[0] == 'A chart shows "Depth of snow" against "Week".'
    assert said("chart", line("Winter, 2024", 300, 5, 22), *AXES)[0] == (
        'A chart titled "Winter, 2024" shows "Depth of snow" against "Week".'
    )


def test_an_untitled_chart_also_has_its_legend_entry_by_entry():
    legend = line("north slope", 600, 100), line("south slope", 600, 121)
    assert said("chart", *AXES, *legend)[0].endswith(
        'against "Week" with labels such as "north slope" and "south slope".'
    )


def test_a_slices_label_is_no_title_and_a_note_is_no_axis():
    slices = line("Willow 30%", 340, 20), line("Poplar 70%", 500, 300), line("70", 520, 330)
    note = line("Counted in the woods along the river in spring", 10, 520, 26)
    assert (
        said("chart", *slices, note)[0]
        == 'A chart has labels such as "Willow 30%" and "Poplar 70%".'
    )


def test_a_legends_name_is_no_title():
    assert "titled" not in said("chart", line("Station", 700, 5), *AXES)[0]


def test_a_legends_first_entry_and_a_menus_are_no_titles():
    entries = line("Training data", 330, 5), line("Test data", 330, 27)
    assert "titled" not in said("chart", *entries, *AXES)[0]
    assert said("screenshot", *entries)[0].startswith("A screenshot shows")


def test_a_title_may_have_a_logo_beside_it_and_run_over_three_lines():
    texts = "Snow lay deeper on the northern slopes", "than on the southern ones in every week"
    title = [line(text, 5, 5 + 28 * n, 22) for n, text in enumerate((*texts, "of the winter"))]
    assert said("chart", *title, line("Snow Desk", 700, 10, 12), *AXES)[0] == (
        f'A chart titled "{" ".join(texts)} of the winter".'
    )


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        (("2020", "2021", "2022*"), "from 2020 to 2022"),
        (("2019/20", "2020/21", "2021/22", "2O22/23"), "over time"),
        (("North", "South"), 'with labels such as "North" and "South"'),
        (("Oak", "Elm", "Ash", "Fir"), 'for categories such as "Oak", "Elm" and "Ash"'),
    ],
)
def test_a_chart_with_one_named_axis_is_told_by_its_marks_and_not_its_footer(marks, expected):
    level = (line(mark, 100 + 150 * n, 530) for n, mark in enumerate(marks))
    footer = line("Source: Snow Desk", 340, 555), line("More information", 20, 580)
    assert said("chart", *AXES[:6], *level, *footer)[0] == (
        f'A chart shows "Depth of snow" {expected}.'
    )


def test_a_subtitle_is_no_part_of_the_title():
    top = line("Snow in spring", 5, 5, 24), line("Centimetres at the end of March", 5, 36, 22)
    assert said("chart", *top, *AXES[2:-1])[0] == (
        'A chart titled "Snow in spring" shows "Centimetres at the end of March".'
    )


def test_a_line_after_a_title_that_left_room_is_its_subtitle():
    top = line("Snow in the spring", 5, 5, 24), line("Centimetres, 2024", 5, 36, 24)
    assert said("chart", *top, *AXES[2:-1])[-1] == 'A chart titled "Snow in the spring".'


def test_an_axis_may_be_named_under_each_panel():
    panels = line("Week", 130, 570), line("Week", 630, 570)
    assert said("chart", *AXES[:-1], *panels)[0].endswith('against "Week".')


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        ("Mean numbe r of un its", "Mean number of units"),
        ("Num be r of days", "Number of days"),
        ("Rain fall in to", "Rain fall in to"),
    ],
)
def test_only_pieces_of_words_are_rejoined(read, expected):
    text, confidences = rejoined(read, [1.0] * len(read.split()))
    assert (text, len(confidences)) == (expected, len(expected.split()))


def test_a_form_is_told_by_what_it_calls_itself_and_by_its_fields():
    texts = "Full name:", "Home town:", "Travel purpose:", "Budget holder:"
    fields = (line(text, 20, 200 + 50 * n) for n, text in enumerate(texts))
    top = line("Northern Office", 20, 10, 24), line("Travel Request Form", 320, 90)
    assert said("document", *top, *fields)[0] == (
        'A document headed "Travel Request Form" has fields such as "Full name", "Home town" and '
        '"Travel purpose".'
    )


def test_academic_writing_is_known_by_its_citations_and_its_columns_by_their_lines():
    def sheet(text, *lefts):
        return page(*(line(text, left, 20 * n, 12) for n in range(6) for left in lefts))

    cited = "it was as they say in [4] of the tide"
    assert documents.is_academic(sheet(cited, 20))
    assert not documents.is_academic(sheet("we met on the first day of the week", 20))
    assert documents.has_two_columns(sheet(cited, 20, 420))
    assert not documents.has_two_columns(sheet(cited, 20))


def test_a_list_of_references_is_named():
    lines = (line("[3] A. Ash, B. Elm, and C. Fir, Tides", 20, 40 * n) for n in range(6))
    assert said("document", *lines)[-1] == "A document with a list of references."


def test_an_article_is_told_by_its_section_and_what_it_holds():
    texts = "as in [3], and so on", "Figure 2: A map", "3.1 Tides of the delta", "as Eq. 4 has it"
    lines = (line(text, 20, 200 + 60 * n) for n, text in enumerate(texts))
    assert said("document", *lines)[0] == (
        'A document with a figure has the heading "3.1 Tides of the delta".'
    )


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        ({"Subtotal": "9.00", "TOTAL TAX": "0.90", "Total:": "$9.90", "Cash": "10.00"}, "$9.90"),
        ({"Total": "9.00", "Grand total": "9.90"}, None),
        ({"Total": "4111 1111.11"}, None),
    ],
)
def test_a_receipts_total_is_quoted_only_if_it_is_plain(rows, total):
    lines = [
        line(text, left, 200 + 40 * n)
        for n, row in enumerate(rows.items())
        for text, left in zip(row, (100, 400), strict=True)
    ]
    assert said("receipt", line("CORNER BAKERY", 100, 20), *lines)[0] == (
        'A receipt from "CORNER BAKERY"' + (f' shows a total of "{total}".' if total else ".")
    )


def test_large_letters_in_a_crowded_window_do_not_outrank_its_title():
    rows = [line("Invoice", 20, 60 + 22 * n) for n in range(22)]
    found = said("screenshot", line("Inbox - Mail", 300, 5), line("Big Sale", 400, 300, 40), *rows)
    assert found[-1] == 'A screenshot titled "Inbox - Mail".'


def test_one_word_is_a_windows_title_beside_its_close_button():
    assert "titled" not in said("screenshot", line("Printers", 5, 5), *FORM[2:])[0]
    found = said("screenshot", line("Printers", 5, 5), line("X", 770, 5), *FORM[2:])
    assert found[-1] == 'A screenshot titled "Printers".'


def test_a_typed_page_is_told_by_its_centred_capitals():
    lines = line("Attachment", 20, 10), line("REQUEST FOR PAYMENT", 310, 40), line("Name", 20, 200)
    assert said("document", *lines)[-1] == 'A document headed "REQUEST FOR PAYMENT".'


def test_running_text_is_told_by_the_pairs_of_words_that_it_repeats():
    texts = (
        "and so the river delta was mapped in the year that",
        "it had its first tidal gauge, and by then it was",
        "to be the river delta that they all had in mind",
    )
    lines = [line(text, 20, 20 + 21 * n) for n, text in enumerate(texts * 4)]
    assert said("document", *lines)[0] == ('A document mentions "river delta" and "first tidal".')


def test_a_word_that_may_be_misread_or_cropped_is_not_quoted():
    assert said("screenshot", line("Test adhesive", 20, 20, confidence=0.95))
    assert not said("screenshot", line("Test adiesive", 20, 20, confidence=0.95))
    assert said("screenshot", line("Commit templ", 600, 20))
    assert not said("screenshot", line("Commit templ", 705, 20))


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
    lines = [
        line(text, 20, 100 + 21 * n)
        for n, text in enumerate((*texts, "a far better day than this one."))
    ]
    assert said("document", line("Minutes", 20, 20, 30), *lines) == ['A document headed "Minutes".']


@pytest.mark.parametrize(
    ("read", "quoted"),
    [
        ("× Add a printer", '"Add a printer".'),
        ("% of households", '"% of households".'),
        ("Printer properties...", '"Printer properties".'),
        ("Delete this folder?", '"Delete this folder?"'),
        ('Open "Notes" again', '“Open "Notes" again”.'),
        ("Use <b>bold</b> and {braces}", '"Use <b>bold</b> and {braces}".'),
    ],
)
def test_a_quotation_is_exact_but_for_icons(read, quoted):
    assert said("screenshot", line(read, 20, 20))[0].endswith(quoted)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("A red sign with white lettering stands on a wall.", "A red sign on a wall reads {}."),
        ("A red sign with white lettering.", "A red sign reads {} in white lettering."),
        ("A sign is mounted above a door.", "A sign mounted above a door reads {}."),
        ("Two signs hang from a pole.", "Two signs hanging from a pole read {}."),
        ("A sign with a bolt.", "A sign with a bolt reads {}."),
        ("A sign is seen from the side.", "A sign reads {}."),
        ("A sign says no dogs here.", "A sign reads {}."),
        ("A man stands by a sign.", "A man stands by a sign reading {}."),
        ("A man holds a sign with red letters.", "A man holds a sign reading {}."),
        ("Two men hold signs.", "Two men hold signs reading {}."),
        ("A stop sign stands.", "A stop sign stands, with the words {}."),
        ("Two men sign a paper.", "Two men sign a paper, with the words {}."),
        ("A box with red letters on it.", "A box with red letters reading {}."),
        ("A patch with an emblem.", "A patch with an emblem shows the words {}."),
        ("A man wears a no dogs here badge.", None),
    ],
)
def test_a_signs_lines_join_the_sentence(sentence, expected):
    found = added(sentence, line("NO", 200, 100, 80), line("DOGS HERE", 120, 200, 50))
    assert found == (expected and expected.format('"NO DOGS HERE"'))


def test_a_sign_is_not_quoted_without_its_beginning():
    rest = line("LITTERING", 120, 200, 50)
    assert added("A sign.", line("N0.", 200, 100, 80, confidence=0.4), rest) is None
    small_print = line("by ordor", 150, 265, 30, confidence=0.4)
    assert added("A sign.", rest, small_print) == 'A sign reads "LITTERING".'


def test_a_pictogram_does_not_hide_a_signs_words():
    lines = line("CASTLE", 100, 100, 50), line("文", 150, 160, 60, confidence=0.7)
    found = added("A sign.", *lines, line("HARBOUR", 100, 240, 50))
    assert found == 'A sign reads "CASTLE" and "HARBOUR".'


@pytest.mark.parametrize("read", ["PECTOPAH", "Caxap", "KAΦE", "TABEPNA", "Kαλημρα", "HE KPT"])
def test_homoglyphs_are_not_quoted_even_beside_english(read):
    assert added("A sign.", line(read, 100, 100, 60)) is None
    both = added("A sign.", line(read, 100, 100, 60), line("Diner", 100, 400, 60))
    assert both == 'A sign reads "Diner".'


def test_letters_that_have_homoglyphs_are_quoted_in_english_words_and_on_english_pages():
    assert added("A sign.", line("TAXI", 100, 100, 60)) == 'A sign reads "TAXI".'
    assert '"HTTP"' in said("screenshot", line("HTTP", 20, 40, 40), *FORM[2:])[0]


def test_only_a_sign_that_is_the_subject_may_lose_its_setting():
    def choices(sentence):
        return [said.text for said in extended(sentence, page(line("EXIT", 100, 100, 60)))]

    assert choices("A green sign with white text stands on a post.") == [
        'A green sign on a post reads "EXIT".',
        'A green sign reads "EXIT" in white lettering.',
        'A green sign reads "EXIT".',
    ]
    assert choices("A man by a sign on a post.") == ['A man by a sign reading "EXIT" on a post.']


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
