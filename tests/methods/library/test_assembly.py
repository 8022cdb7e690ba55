import random
import re

import pytest
import toy

from cutline import Captioner, Library
from cutline.methods.library.assembly import Assembly, Expectation
from cutline.methods.library.pieces import pieces_of
from cutline.methods.query import Batch
from cutline.text.sentences import sentences
from cutline.text.words import words

SCANS = {"red": "Axial CT", "green": "Coronal CT", "blue": "Axial MR", "yellow": "Coronal MR"}
ORGANS = {"ball": "liver", "box": "kidney", "kite": "brain"}
AGREED = {"ball": "cyst", "box": "stone", "kite": "mass"}
FLUFF = words("smooth rough pale dark faint dense coarse fine wavy thin thick round flat deep")
TISSUES = words("wall rim vessel duct nerve muscle fold septum ridge margin capsule layer")


def report(colour, thing, seed):
    """What the pictures of a kind agree on, among one patient's facts and stray remarks."""
    pick = random.Random(f"{colour}{thing}{seed}").choice
    said = [
        f"(A) {SCANS[colour]} image of a {40 + seed}-year-old patient shows a {seed + 2} cm "
        f"{AGREED[thing]} in the {pick(['left', 'right'])} {ORGANS[thing]}, "
        f"which has a {pick(FLUFF)} {pick(TISSUES)}.",
        "There is a small amount of fluid." if seed % 2 else "",
        f"A {pick(FLUFF)} {pick(TISSUES)} was seen on 3 May 2019 (arrow).",
    ]
    return " ".join(filter(None, said))


def learnt(folder, caption, each):
    library = Library.open(folder / "library", create=True, encoder=toy.Toy())
    library.learn(toy.write_folder(folder / "scans", each, caption))
    return library


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    with learnt(tmp_path_factory.mktemp("scans"), report, 6) as library:
        yield library


def ask(library, colour="red", thing="ball", **settings):
    captioner = Captioner.load(library, **settings)
    [picture] = captioner.encode([toy.picture(colour, thing, 50)])
    return captioner.caption_encoded([picture])[0]


@pytest.mark.parametrize("colour", toy.COLOURS)
@pytest.mark.parametrize("thing", toy.THINGS)
def test_it_says_what_the_neighbours_agree_on_and_none_of_their_facts(scans, colour, thing):
    caption = ask(scans, colour, thing)
    said = set(words(caption.text))
    assert {*words(SCANS[colour]), ORGANS[thing], AGREED[thing]} <= said
    for candidate in caption.evidence.candidates:
        assert not re.search(r"\d|left|right|May|\(A\)", candidate.text)
        assert not {"ct", "mr"} <= set(words(candidate.text))
        assert not {"axial", "coronal"} <= set(words(candidate.text))


def test_the_evidence_names_the_source_of_each_piece(scans):
    captions = [ask(scans, colour, thing) for colour in toy.COLOURS for thing in toy.THINGS]
    built = [c for c in captions if c.evidence.candidates[0].origin == "assembled"]
    assert built
    originals = {example.key: set(words(example.captions[0])) for example in scans}
    for caption in built:
        assert caption.needs_review
        for piece, key in caption.evidence.candidates[0].pieces:
            assert piece.lower() in caption.text.lower()
            assert set(words(piece)) <= originals[key] | {"there", "is", "and"}
            assert any(
                note.startswith("From ") and piece in note for note in caption.evidence.notes
            )


def test_limits_and_required_and_banned_words_hold(scans):
    assert len(words(ask(scans, max_words=14).text)) <= 14
    assert "fluid" in words(ask(scans, require="fluid").text)
    banned = set(words(ask(scans, ban=("fluid", "patient")).text))
    assert "cyst" in banned
    assert not {"fluid", "patient"} & banned


@pytest.mark.parametrize(
    ("later", "taken"),
    [
        ("There is a small amount of fluid.", True),
        ("There is no cyst near the wall.", False),
        ("The MR signal is low.", False),
        ("The coronal view is normal.", False),
        ("The image is from MR. The capsule is thick.", False),
    ],
)
def test_a_draft_refuses_what_contradicts_it(scans, later, taken):
    picture = next(Captioner(scans).encode([toy.picture("red", "ball", 50)]))
    [query] = Batch(scans.view(), [picture]).queries()
    first = pieces_of("There is a cyst on axial CT.", query.language)[-1]
    assert Assembly(query, first).accepts(pieces_of(later, query.language)[-1]) is taken


def test_short_captions_are_never_assembled(library):
    assert {c.origin for c in ask(library).evidence.candidates} <= {"neighbour", "search"}


def test_six_hundred_words_are_answered_at_that_length(tmp_path):
    def long_report(colour, thing, seed):
        pick = random.Random(f"{colour}{thing}{seed}").choice
        kinds = [f"{a}{b}ic" for a in FLUFF for b in TISSUES]
        remarks = (f"There is a {pick(kinds)} {pick(kinds)}ity." for _ in range(115))
        return " ".join([report(colour, thing, seed), *remarks])

    with learnt(tmp_path, long_report, 1) as library:
        caption = ask(library)
    assert 400 <= len(words(caption.text)) <= 900
    assert sentences(caption.text)[-1].endswith(".")


def test_expected_overlap_counts_a_repeated_word_by_its_own_chance():
    expected = Expectation({("the", 0): 1.0, ("the", 1): 0.5, ("cyst", 0): 0.25}, 4, [])
    assert expected.overlap("The cyst, the the") == pytest.approx(2 * 1.75 / 8)
    assert expected.matches(["the", "cyst"], {"the": 1}) == 0.75
