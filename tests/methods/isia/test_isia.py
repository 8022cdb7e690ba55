import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

from cutline import Captioner, Library
from cutline.cli.explain import explain
from cutline.encoders import Picture, unit
from cutline.errors import CutlineError, LibraryError
from cutline.methods import Batch, Settings
from cutline.methods.isia.beam import Beam
from cutline.methods.isia.method import generated, nearest_images
from cutline.methods.isia.model import Band, Isia
from cutline.store.corpus import Corpus
from cutline.text.vocabulary import END, UNKNOWN
from cutline.text.words import words

torch = pytest.importorskip("torch")
from cutline.methods.isia import train as fitting  # noqa: E402

QUICK = {"width": 48, "epochs": 30, "learning_rate": 0.02, "batch_tokens": 40, "min_count": 3}
ENDINGS = {
    "ball": "",
    "box": " stands on the floor of a room",
    "kite": " flies high over the wide field while the wind blows from the sea",
}


def by_length(colour, thing, seed):
    """A ball's caption is short and a kite's long. Each has a word that no other uses."""
    rare = "".join(chr(ord("a") + int(digit)) for digit in str(seed)) + colour[0] + thing
    return f"A {colour} zz{rare} {thing}{ENDINGS[thing]}."


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("isia")
    with Library.open(folder / "library", create=True, encoder=toy.BlindToy()) as library:
        library.learn(toy.write_folder(folder / "photos", 8, by_length))
        library.train("isia", limits="4,11,100", **QUICK)
        yield library


def caption(library, colour, thing, **settings):
    return Captioner.load(library, "isia", **settings).caption(toy.picture(colour, thing, 50))


@pytest.mark.parametrize(
    ("thing", "band"), [("ball", "1 of 3: 1-4"), ("box", "2 of 3: 5-11"), ("kite", "3 of 3: 12 or")]
)
def test_the_svm_picks_the_band_and_its_lstm_sees_the_picture(trained, thing, band):
    for colour in ("red", "blue"):
        result = caption(trained, colour, thing, isia_supplement=False)
        assert result.text == f"a {colour} {thing}{ENDINGS[thing]}"
        assert result.evidence.notes[0].startswith(f"Band {band}")


def test_unk_stays_on_request(trained):
    result = caption(trained, "red", "ball", isia_supplement=False, isia_remove_unk=False)
    assert result.text == "a red <unk> ball"


def test_an_lstm_that_prefers_unk_to_every_word_still_says_something(trained):
    corpus = Corpus.read(trained.store)
    models = corpus.view.part(Isia)
    keen = 100 * (np.arange(len(models.vocabulary)) == UNKNOWN).astype(np.float32)
    bands = tuple(replace(b, weights=b.weights | {"say.bias": keen}) for b in models.bands)
    view = corpus.view.with_parts(replace(models, bands=bands))
    [written] = generated(Batch(view, [Picture(corpus.vectors(corpus.examples[:1])[0])]))
    assert written.text
    assert "<unk>" not in written.text


@pytest.mark.parametrize("scaled", [True, False])
def test_a_near_caption_is_appended_named_and_flagged(trained, scaled):
    result = caption(trained, "red", "box", isia_threshold=99.0, isia_scaled=scaled, review_below=0)
    [whole], (written, borrowed) = result.evidence.candidates, result.alternatives
    assert result.text == whole.text == f"{written}. {borrowed}"
    assert "red-box" in result.evidence.neighbours[0].key
    assert not result.evidence.weights and "Decision matrix" not in explain(result)
    assert result.needs_review
    assert any(
        note.startswith("Appended from red-box") and "distance" in note and borrowed in note
        for note in result.evidence.notes
    )


def test_a_far_caption_is_not_appended(trained):
    result = caption(trained, "red", "ball", isia_threshold=1e-6)
    assert result.text == "a red ball"
    assert any(note.startswith("Nothing appended") for note in result.evidence.notes)


@pytest.mark.parametrize("scaled", [True, False])
def test_the_nearest_image_is_exact_and_never_a_hidden_one(trained, scaled):
    whole = Corpus.read(trained.store)
    corpus = whole.without(whole.examples[::2])
    asked = unit(
        whole.vectors(whole.examples[:20]) + np.random.default_rng(0).normal(0, 0.1, (20, 32))
    )
    batch = Batch(corpus.view, list(map(Picture, asked)), Settings(isia_scaled=scaled))
    place = corpus.view.part(Isia).features.scaled if scaled else np.asarray
    apart = np.linalg.norm(place(asked)[:, None] - place(corpus.vectors(corpus.examples)), axis=2)
    found = nearest_images(batch)
    assert [near.hit.key for near in found] == [corpus.examples[at].key for at in apart.argmin(1)]
    assert [near.distance for near in found] == pytest.approx(apart.min(1), abs=1e-4)


def test_the_runtime_gives_a_caption_the_likelihood_that_torch_does():
    torch.manual_seed(0)
    network = fitting.BandNetwork(6, 9, 16, "cpu").eval()
    band = Band(5, {name: 4 * value.numpy() for name, value in network.state_dict().items()})
    band.weights["say.bias"][END] = 3  # so that it ends by itself
    network.load_state_dict({name: torch.tensor(value) for name, value in band.weights.items()})
    image = np.random.default_rng(0).normal(size=(1, 6)).astype(np.float32)
    [written] = band.write(image, Beam(3), "cpu")
    ids = list(written.tokens)
    loss, _ = network.loss([(ids, image[0])])
    assert written.logprob / (len(ids) + 1) == pytest.approx(-loss.item(), abs=0.05)


def test_captioning_needs_neither_torch_nor_scikit_learn(trained, tmp_path):
    toy.picture("green", "ball", 50).save(tmp_path / "new.png")
    script = (
        "import runpy, sys; sys.modules.update(torch=None, sklearn=None); sys.argv.pop(0); "
        "runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    arguments = ["caption", tmp_path / "new.png", "--library", trained.path, "--method", "isia"]
    arguments += ["--explain", "--format", "jsonl", "--set", "isia_supplement=false"]
    done = subprocess.run(
        [sys.executable, "-c", script, toy.__file__, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    line = json.loads(done.stdout)
    assert line["caption"] == "a green ball"
    assert line["evidence"]["notes"][:2] == ["Band 1 of 3: 1-4 words.", 'Generated: "a green ball"']


def test_the_command_trains_one_band_and_says_what_it_clipped(library, run):
    with pytest.raises(LibraryError, match="cutline train --method isia"):
        caption(library, "red", "ball")
    settings = [part for s in ("limits=3", "epochs=2", "width=8") for part in ("--set", s)]
    done = run("train", "--library", library.path, "--method", "isia", *settings)
    assert done.status == 0
    assert "20 were clipped to 3 words" in done.err
    assert len(words(caption(library, "red", "ball", isia_supplement=False).text)) <= 3
    assert not list(library.store.checkpoints.iterdir())
    assert library.forget("red-ball-0.png").untrained == ("isia",)


def test_too_small_a_library_is_refused(tmp_path):
    with Library.open(tmp_path / "small", create=True, encoder=toy.Toy()) as library:
        toy.picture("red", "ball").save(tmp_path / "one.png")
        library.add(tmp_path / "one.png", "A red ball.")
        with pytest.raises(LibraryError, match="10 captioned images"):
            library.train("isia")


@pytest.mark.parametrize("limits", ["30,13", "0,5", "13;30", "13,13", "-4", "13,"])
def test_bad_limits_are_refused(limits):
    with pytest.raises(CutlineError, match="rising numbers"):
        replace(fitting.Options(), limits=limits)


@given(st.lists(st.integers(1, 600), min_size=1, max_size=40), st.integers(1, 5))
def test_no_band_is_empty_and_only_the_last_clips(lengths, bands):
    limits = fitting.band_limits(lengths, fitting.Options(bands=bands))
    chosen = fitting.band_of(lengths, limits)
    assert set(chosen) == set(range(len(limits)))
    assert len(limits) <= bands
    assert all(n <= limits[b] or b == len(limits) - 1 for n, b in zip(lengths, chosen, strict=True))


def test_bands_are_thirds_or_the_papers():
    assert fitting.band_limits(range(1, 91), fitting.Options()) == [30, 60, 100]
    assert fitting.band_of([13, 14, 30, 31, 606], [13, 30, 100]).tolist() == [0, 1, 1, 2, 2]


@pytest.mark.parametrize("bands", [1, 2, 3])
def test_the_stored_svm_separates_what_can_be_separated(bands):
    labels = np.arange(60) % bands
    vectors = 3 * np.eye(4)[labels] + np.random.default_rng(0).normal(0, 0.2, (60, 4))
    assert (fitting.fit_svm(vectors, labels, bands, 1).predict(vectors) == labels).all()


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(-5, 5)), min_size=1, max_size=20))
def test_no_threshold_gains_more_than_the_tuned_one(cases):
    distances, gains = np.array(cases, float).T
    best = gains[distances < fitting.best_threshold(distances, gains)].sum()
    assert best == max(gains[distances < limit].sum() for limit in range(11))
