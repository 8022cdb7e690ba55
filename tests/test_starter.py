"""The shipped starter, with the real encoder. It is also a stored library of format 1."""

from collections import Counter
from pathlib import Path

import pytest
import toy
from PIL import Image
from sklearn.datasets import load_sample_image

from cutline import Captioner, CutlineError, Library
from cutline.language import Language, generalised
from cutline.methods import METHODS
from cutline.text.words import words

BANK = Path(__file__).parents[1] / "starter" / "bank"
LINES = [
    [field.strip() for field in line.split("|")]
    for path in sorted(BANK.glob("*.txt"))
    for line in path.read_text("utf-8").splitlines()
]
CAPTIONS = [caption for _, *captions in LINES for caption in captions]


@pytest.fixture(scope="module")
def flower():
    image = Image.fromarray(load_sample_image("flower.jpg"))
    try:
        Library.starter().encoder.encode([image])
    except CutlineError as error:
        pytest.skip(f"needs SigLIP 2: {error}")
    return image


def test_the_starter_holds_the_bank_and_nothing_else():
    starter = Library.starter()
    info = starter.info()
    assert info["images"] == 0 and info["trained"] == [] and info["bytes"] <= 40e6
    assert sorted(text for example in starter for text in example.captions) == sorted(CAPTIONS)
    with pytest.raises(CutlineError, match="read-only"):
        starter.add(b"", "A caption.", key="new")


def test_the_bank_is_wide_and_varied():
    assert len({subject for subject, *_ in LINES}) >= 3000
    openings = Counter(tuple(words(caption)[:3]) for caption in CAPTIONS)
    assert openings.most_common(1)[0][1] <= 0.01 * len(CAPTIONS)


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"isia"}))
def test_every_method_knows_a_flower(flower, method):
    said = words(Captioner.load(method=method).caption(flower).text)
    assert {"flower", "flowers", "dahlia", "bloom", "petals"} & set(said)


def test_a_blank_picture_is_called_blank(flower):
    assert "blank" in Captioner.load().caption(Image.new("RGB", (300, 200))).text


def test_a_picture_unlike_a_library_goes_to_the_starter(flower, tmp_path):
    library = Library.open(tmp_path / "shapes", create=True)
    library.learn(toy.write_folder(tmp_path / "photos", each=1))
    captioner = Captioner.load(library)
    assert captioner.caption(flower).evidence.library == "starter"
    assert captioner.caption(toy.picture("red", "ball", 7)).evidence.library == "own"


def test_the_demo_captions_and_explains(flower, run):
    result = run("demo")
    assert result.status == 0 and result.out.count("Decision matrix") == 2


def test_a_landmark_keeps_its_capitals():
    language = Library.starter().view().part(Language)
    assert (
        generalised("The Forbidden City in Beijing.", language)[0]
        == "The Forbidden City in Beijing."
    )
