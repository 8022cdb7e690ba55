import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pages import line, page

from cutline.reading.kinds import Kind
from cutline.reading.secrets import is_secret
from cutline.reading.wording import composed, extended

KINDS = [Kind(name, name, 1) for name in ("screenshot", "document", "chart", "diagram", "receipt")]


def everything_said(*lines):
    found = page(*lines)
    choices = [*extended("A sign.", found), *(w for kind in KINDS for w in composed(kind, found))]
    return " ".join(wording.text for wording in choices)


@pytest.mark.parametrize(
    "text",
    [
        "Password: sunflower",
        "PASSWORD sunflower",
        "The password is open sesame",
        "WLAN-Passwort Sonnenblume",
        "Contraseña: girasol",
        "密码：向日葵",
        "Ｐａｓｓｗｏｒｄ: sunflower",
        "DB_PASSWORD sunflower",
        "WiFi sunflower",
        "Door code 4821",
        "PIN 2024",
        "Key: sunflower",
        "hunter2",
        "Summer2024",
        "Summer-2024!",
        "Tr0ub4dor&3",
        "p@ssword",
        "xKqPzmWvTnbR",
        "QWER-TYUI-OPAS-DFGH",
        "Visa 4111 1111 1111 1111",
        "Card 2019 2020 2021 2022",
        "GB82 WEST 1234 5698 7654 32",
        "Sort 12-34-56",
        "Call (020) 7946 0958",
        "someone@example.org",
        "https://example.org/reset",
    ],
)
def test_a_secret_is_known(text):
    assert is_secret(text)


@pytest.mark.parametrize(
    "text",
    [
        "Reset your password",
        "Settings API keys",
        "Key findings",
        "Revenue by quarter, 2024",
        "Rainfall 1990-2020",
        "Music of the 1980s",
        "COVID-19 cases per 100,000",
        "125th Street",
        "Route 66",
        "Mountain pass closed",
        "Präsentationstechniken",
    ],
)
def test_a_title_is_not(text):
    assert not is_secret(text)


@pytest.mark.parametrize(
    "place",
    [(260, 200), (40, 230), (400, 235), (40, 500)],
    ids=["beside", "below", "aside", "column"],
)
def test_a_plain_word_is_secret_where_a_passwords_value_stands(place):
    def said(label):
        lines = line("Guest Network", 40, 20, 40), line(label, 40, 200, 26)
        return everything_said(*lines, line("Sunflower Meadow", *place, 26))

    assert "Sunflower" in said("Location")
    assert "Sunflower" not in said("Password") and "Guest Network" in said("Password")


def test_a_windows_title_hides_what_is_near_it_but_heads_no_column():
    near, far = line("Sunflower Meadow", 20, 40), line("Export settings", 20, 300)
    said = everything_said(line("Passwords - Notes", 20, 5), near, far)
    assert "Export settings" in said and "Sunflower" not in said and "Notes" not in said


def test_no_word_of_a_recovery_phrase_is_quoted():
    seed = ["walnut", "harbour", "velvet", "copper", "meadow", "lantern"]
    grid = [line(word, 60 + 250 * (n % 3), 300 + 90 * (n // 3), 30) for n, word in enumerate(seed)]
    said = everything_said(line("Your recovery phrase", 20, 20, 32), *grid)
    assert "Your recovery phrase" in said and not any(word in said for word in seed)


def test_a_number_broken_over_a_signs_lines_is_not_quoted():
    lines = line("Gift voucher for you 4111", 40, 40, 40), line("2222", 40, 90, 40)
    assert not list(extended("A sign.", page(*lines)))


@given(
    st.text(string.ascii_letters + string.digits, min_size=6, max_size=40).map("k{}7".format),
    st.sampled_from(["{}", "Use {} to enter", "Welcome {}"]),
    st.integers(0, 500),
    st.integers(12, 60),
)
def test_a_key_is_never_quoted_wherever_it_stands(key, form, top, size):
    lines = line("Project overview", 20, 10, 24), line(form.format(key), 20, top, size)
    assert key not in everything_said(*lines)
