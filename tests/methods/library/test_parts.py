"""Each part of the method, on a library made so that the answer depends on that part."""

from dataclasses import replace
from itertools import count, product
from types import SimpleNamespace

import numpy as np
import pytest
import toy

from cutline import Captioner, Library, Settings
from cutline.encoders import Picture, unit
from cutline.formats import Record
from cutline.language.fit import fit_language
from cutline.methods import Batch, find_method
from cutline.methods.calibration import Calibration
from cutline.methods.library import pools
from cutline.methods.library.fit import Fold, fit_calibration
from cutline.store.corpus import Corpus
from cutline.tagging.concepts import Concepts
from cutline.text.vocabulary import Vocabulary
from cutline.writer.small import SmallModel

METHOD = "library"

DIMENSIONS = 80  # the toy's, then a direction of its own for each example, then one for a query
BOX, BALL, KITE = "A red box on a table.", "A red ball on a table.", "A green kite by a wall."
SUBJECTS = ("red box", "green ball", "blue kite")


class WideToy(toy.Toy):
    def encode_text(self, texts):
        return np.pad(super().encode_text(texts), ((0, 0), (0, DIMENSIONS - toy.DIMENSIONS)))


def named(words):
    """What these words add to a text's vector."""
    return WideToy().encode_text(words) - WideToy().encode_text([""])


def seen(subject, cosine=1.0, example=None):
    """A picture's vector, at this cosine to the subject's and otherwise like no other."""
    vector = cosine * unit(named([subject])[0] + np.eye(DIMENSIONS)[15])
    vector[-1 if example is None else toy.DIMENSIONS + example] = np.sqrt(1 - cosine**2)
    return vector.astype(np.float32)


RED_BOX = seen("red box")


def library_of(folder, examples):
    library = Library.open(folder, create=True, encoder=WideToy())
    library.configure("concept_hidden=8", "concept_words=8")  # quicker to fit
    library.add_records(
        Record(f"image {at}", (text,), vector=vector) for at, (vector, text) in enumerate(examples)
    )
    return library


def detector(chances):
    """Layers that give every picture these probabilities."""
    chances = np.array(list(chances))
    return {
        "mean": np.zeros(DIMENSIONS),
        "hidden": np.zeros((DIMENSIONS, 1)),
        "hidden_bias": np.zeros(1),
        "output": np.zeros((1, len(chances))),
        "output_bias": np.log(chances / (1 - chances)),
    }


@pytest.fixture
def made(tmp_path):
    """Make a view from [(cosine to RED_BOX, caption)], other parts, and {noun: probability}."""
    numbers, opened = count(), []

    def made(images, *parts, detected=None, starter=False):
        examples = [(seen("red box", cosine, at), text) for at, (cosine, text) in enumerate(images)]
        opened.append(library_of(tmp_path / str(next(numbers)), examples))
        opened[-1].store.db.set("starter", starter)
        corpus, nouns = Corpus.read(opened[-1].store), detected or {"box": 0.01}
        concepts = Concepts(tuple(nouns), ("NOUN",) * len(nouns), {}, detector(nouns.values()))
        language = fit_language(corpus, len(images))
        if (
            not language.has_style
        ):  # so few captions would speak only for their near near_duplicates
            language = replace(language, captions=5)
        return corpus.view.with_parts(language, concepts, *parts)

    yield made
    for library in opened:
        library.close()


def writer(script):
    """A writer of {caption: probability}."""
    chances = {text: np.array([chance]) for text, chance in script.items()}
    return SmallModel(Vocabulary(), chances, np.zeros(DIMENSIONS), 1.0, np.zeros((0, 0)))


@pytest.fixture(autouse=True)
def scripted(monkeypatch):
    """A writer's script stands in for its network and the search."""

    def on(model, device):
        logprobs = {f"{text.capitalize()}.": np.log(p) for text, [p] in model.arrays.items()}
        return SimpleNamespace(look=lambda pictures, tags: [logprobs] * len(pictures))

    monkeypatch.setattr(SmallModel, "on", on)
    monkeypatch.setattr(pools, "BeamSearch", lambda drafts, *_: drafts)
    monkeypatch.setattr(pools, "search_together", list)


def caption(view, starter=None, **settings):
    batch = Batch(view, [Picture(RED_BOX)], Settings(**settings), starter=starter)
    return find_method(METHOD).caption(batch)[0]


def proposed(result, origin=None):
    return {c.text for c in result.evidence.candidates if origin in (None, c.origin)}


def assert_prefers(view, criterion, better, worse):
    """By closeness, because a criterion that says nothing leaves the choice to a tie."""
    ranked = caption(view, weights={criterion: 1}).evidence.candidates
    closeness = {candidate.text: candidate.closeness for candidate in ranked}
    assert closeness[better] > closeness[worse]


# The criteria


def test_searched_prefers_the_words_of_captions_that_fit_the_picture(made):
    view = made([(0.9, KITE), (0.7, BOX), (0.7, "A red box in a room.")])
    assert_prefers(view, "searched", BOX, KITE)


def test_neighbours_prefers_what_similar_pictures_agree_on(made):
    view = made([(0.9, BOX), (0.89, KITE), (0.89, "A green kite by a tall wall.")])
    assert_prefers(view, "neighbours", KITE, BOX)


def test_likeness_prefers_the_caption_whose_vector_is_nearer(made):
    assert_prefers(made([(0.9, BALL), (0.7, BOX)]), "likeness", BOX, BALL)


def test_likeness_neither_favours_a_draft_nor_counts_against_it(made):
    view = made([(0.9, BOX), (0.8, KITE)], writer({"a red ball": 1}))
    assert_prefers(view, "likeness", BOX, "A red ball.")
    assert_prefers(view, "likeness", "A red ball.", KITE)


def test_source_prefers_the_caption_of_the_nearer_picture(made):
    assert_prefers(made([(0.9, KITE), (0.89, BOX), (0.89, BALL)]), "source", KITE, BOX)


def test_grounded_prefers_saying_only_what_was_detected_and_coverage_saying_all(made):
    less, more = "A cat on a sofa.", "A cat and a dog on a sofa by a window."
    view = made([(0.9, less), (0.9, more)], detected={"cat": 0.9, "sofa": 0.9, "dog": 0.9})
    assert_prefers(view, "grounded", less, more)
    assert_prefers(view, "coverage", more, less)


def test_length_prefers_the_usual_and_brevity_the_least(made):
    short, long = "A box.", "A red box on a table in a room with a lamp by a tall window."
    view = made([(0.9, text) for text in (short, long, BOX, BALL, KITE)])
    assert_prefers(view, "length", BOX, short)
    assert_prefers(view, "length", BOX, long)
    assert_prefers(view, "brevity", short, BOX)


def test_drafts_prefers_the_caption_that_the_writer_agrees_with(made):
    view = made([(0.9, BOX), (0.8, KITE)], writer({"a green kite": 0.5, "a kite by a wall": 0.5}))
    assert_prefers(view, "drafts", KITE, BOX)


def test_likelihood_prefers_the_more_probable_draft(made):
    view = made([(0.9, BOX)], writer({"a red box": 0.2, "a red ball": 0.8}))
    assert_prefers(view, "likelihood", "A red ball.", "A red box.")


# Which captions compete


def test_a_near_duplicate_answers_alone(made):
    others = [(0.9, BOX), (0.9, BALL)]
    assert proposed(caption(made([(0.96, KITE), *others]))) == {KITE}
    assert proposed(caption(made([(0.92, KITE), *others]))) == {KITE, BOX, BALL}


def test_a_twin_gives_way_to_a_much_nearer_one(made):
    assert proposed(caption(made([(0.99, KITE), (0.98, BALL), (0.94, BOX)]))) == {KITE, BALL}


@pytest.mark.parametrize("broken", ["A red red box.", "A red box on the", "No image to describe."])
def test_an_unsound_caption_never_competes(made, broken):
    assert proposed(caption(made([(0.9, broken), (0.8, BALL), (0.7, KITE)]))) == {BALL, KITE}


def test_a_draft_that_breaks_off_never_competes(made):
    view = made([(0.9, BOX)], writer({"a red box on the": 0.7, "a red box": 0.3}))
    assert proposed(caption(view), "writer") == {"A red box."}


def test_a_draft_that_echoes_itself_never_competes(made):
    view = made([(0.9, BOX)], writer({"a red ball with balls": 0.7, "a red box": 0.3}))
    assert proposed(caption(view), "writer") == {"A red box."}


def test_a_detected_concept_is_a_keyword_only_with_a_second_witness(made):
    images = [(0.9, "A red box."), (0.8, "A red box with a ribbon.")]
    result = caption(made(images, detected={"ribbon": 0.9, "zebra": 0.9}), weights={"source": 1})
    assert result.text == "A red box." and "zebra" in result.evidence.concepts
    assert set(result.keywords) == {"box", "ribbon"}


# The starter


@pytest.mark.parametrize(
    ("own", "is_out_of_distribution"),
    [((0.7, BOX), False), ((0.5, BOX), True), ((0.7, KITE), True), ((0.9, KITE), False)],
    ids=["near and fitting", "no image is near", "no caption fits", "very near"],
)
def test_a_picture_unlike_the_librarys_is_flagged(made, own, is_out_of_distribution):
    starter = made([(0.9, "A red box in a room.")], starter=True)
    result = caption(made([own], Calibration(usual_gap=0.0)), starter)
    assert (
        "This picture is unlike the library's." in result.evidence.notes
    ) == is_out_of_distribution
    assert result.needs_review or not is_out_of_distribution


# What is fitted to held-out pictures


def test_the_weights_for_drafts_follow_whether_the_writer_was_right(made):
    view = made([(0.9, BALL), (0.8, KITE)], writer({"a red box": 1}))

    def chosen(truth):
        fold = Fold(view, np.tile(RED_BOX, (30, 1)), [[truth]] * 30)
        return caption(view.with_parts(fit_calibration([fold], None))).text

    assert [chosen("A red box."), chosen(BALL)] == ["A red box.", BALL]


def fitted(folder, cosine, describe=lambda subject, _: f"A {subject}."):
    """Eight pictures of each subject, at this cosine to each other."""
    examples = [
        (seen(subject, np.sqrt(cosine), at), describe(subject, at))
        for at, (_, subject) in enumerate(product(range(8), SUBJECTS))
    ]
    library = library_of(folder, examples)
    library.refit()
    return library


def asked(library, vector):
    return Captioner.load(library, METHOD).caption_encoded([Picture(vector)])[0]


def test_the_weights_learn_whether_to_trust_the_text_vectors(tmp_path):
    def trust_in_text(name, described):
        # Pictures are near by a backdrop, which cuts across their subjects.
        examples = [
            (unit(seen(subject, 0.8, at) + 1.2 * np.eye(DIMENSIONS)[16 + backdrop]), text)
            for at, (backdrop, subject) in enumerate(product(range(8), SUBJECTS))
            for text in [f"A {described(subject, backdrop)}."]
        ]
        with library_of(tmp_path / name, examples) as library:
            library.refit()
            picture = unit(seen("red box", 0.8) + 1.2 * np.eye(DIMENSIONS)[17])
            weights = asked(library, picture).evidence.weights
        return weights["searched"] + weights["likeness"]

    by_subject = trust_in_text("subject", lambda subject, _: subject)
    by_backdrop = trust_in_text("backdrop", lambda _, backdrop: SUBJECTS[backdrop % 3])
    assert by_subject > by_backdrop + 0.2


def test_confidence_follows_how_often_held_out_captions_were_right(tmp_path):
    def unguessable(subject, at):
        first, second, third = (f"{stem}{chr(97 + at)}o" for stem in ("bl", "gr", "sn"))
        return f"A {subject} with a {first}, a {second} and a {third}."

    with fitted(tmp_path / "right", 0.5) as library:  # far, yet always right
        assert asked(library, seen("red box", np.sqrt(0.5))).confidence > 0.95
    with fitted(tmp_path / "wrong", 0.9, unguessable) as library:  # near, yet always wrong
        assert asked(library, seen("red box", np.sqrt(0.9))).confidence < 0.2


def test_what_counts_as_a_stranger_or_a_twin_depends_on_the_library(tmp_path):
    def noted(library, vector):
        return " ".join(asked(library, vector).evidence.notes)

    with fitted(tmp_path / "tight", 0.97) as tight, fitted(tmp_path / "loose", 0.5) as loose:
        assert "unlike the library" in noted(tight, seen("red box", 0.8))
        assert not noted(loose, seen("red box", 0.8))  # though its neighbours are farther
        assert not noted(tight, seen("red box", 0.97))  # a cosine of 0.955 is nothing special here
        assert "far more like" in noted(tight, seen("red box", 0.99, example=0))
        assert "far more like" in noted(loose, seen("red box", 0.9, example=0))
