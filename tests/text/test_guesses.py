import pytest

from cutline.text.guesses import guesses


@pytest.mark.parametrize(
    "text",
    [
        "A man in a T-shirt walks a German shepherd past an SUV.",
        "A CT scan of a chest. The lungs are dark.",
        "X-ray of a dog's leg.",
        "A 3D rendering of the Moon.",
    ],
)
def test_kinds_of_thing_are_no_guess(text):
    assert guesses(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "A map of Portugal.",
        "A bridge in Paris. It is old.",
        "A bus numbered 42.",
        'A sign with "open" on it.',
        "A sign that says no dogs.",
        "A mug with the word coffee.",
        "A German soldier stands by a wall.",
    ],
)
def test_names_numbers_and_quotations_are(text):
    assert guesses(text)
