import io
import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import toy
from lxml import html
from PIL import Image

from cutline import CutlineError, Library, Settings, score_captions
from cutline.encoders import registry
from cutline.evaluation import comparison, report
from cutline.evaluation.cases import held_out_cases
from cutline.evaluation.comparison import evaluate
from cutline.evaluation.leaks import find_leaks, without
from cutline.formats import Record
from cutline.methods import METHODS
from cutline.methods.library.fit import held_out_folds
from cutline.progress import quiet
from cutline.store.corpus import Corpus, fit_options, group_hash
from cutline.store.parts import StoredPart
from cutline.tagging.concepts import Concepts
from cutline.text.vocabulary import Vocabulary
from cutline.writer.small import SmallModel

SECRET = "A zebra known only to the test."


@pytest.fixture
def unseen(tmp_path):
    return toy.write_folder(tmp_path / "unseen", each=1, first_seed=5)


def test_each_image_is_encoded_once_and_scored_as_score_would(library, unseen):
    before = library.encoder.images_seen
    evaluation = evaluate(unseen, library, "nearest, mcdm,reuse")
    assert library.encoder.images_seen - before == 12
    assert list(evaluation.results) == ["nearest", "mcdm", "reuse"]
    assert evaluation.kept_out == 0
    for result in evaluation.results.values():
        assert result.scores.values == score_captions(result.captions, unseen).values
        assert result.distinct == len(set(result.captions.values())) / 12


def test_settings_can_be_compared(library, unseen):
    recipes = {"short": ("reuse", Settings(max_words=3)), "free": ("reuse", Settings())}
    results = evaluate(unseen, library, recipes).results
    longest = {n: max(len(c.split()) for c in r.captions.values()) for n, r in results.items()}
    assert longest == {"short": 3, "free": 6}


def shrunk(path):
    file = io.BytesIO()
    Image.open(path).resize((80, 80)).save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()


@pytest.mark.parametrize(
    ("leak", "reason"),
    [
        (lambda p: [Record(str(p), (SECRET,), p)], "1 test images"),
        (lambda p: [Record("bytes", (SECRET,), p.read_bytes())], "1 copies"),
        (lambda p: [Record(f"small {n}", (SECRET,), shrunk(p)) for n in range(25)], "25 copies"),
        (
            lambda p: [Record("v", (SECRET,), vector=toy.Toy().encode([Image.open(p)])[0])],
            "1 copies",
        ),
        (lambda p: [Record("words", (SECRET.lower(),))], "1 their captions alone"),
        (
            lambda p: [Record("a", (SECRET,), p, group="g"), Record("b", ("Zebra.",), group="g")],
            "1 of the same group",
        ),
    ],
)
def test_a_test_image_never_answers_for_itself(library, unseen, leak, reason):
    image = unseen / "red-ball-5.png"
    image.with_suffix(".txt").write_text(SECRET)
    library.add_records(records := leak(image))
    revision = library.store.db.get("revision")
    evaluation = evaluate(unseen, library, ["nearest", "reuse"])
    assert evaluation.kept_out == len(records)
    assert reason in evaluation.notes[0]
    assert "zebra" not in str([r.captions for r in evaluation.results.values()]).lower()
    assert library.store.db.get("revision") == revision


def test_a_test_sets_groups_are_kept_out_of_the_fitted_parts_too(library, unseen, tmp_path):
    table = tmp_path / "test.csv"
    table.write_text("image,caption,group\nunseen/red-ball-5.png,A ball.,case 1\n")
    library.add(
        toy.write_folder(tmp_path / "x", 1, None, 8) / "red-box-8.png", SECRET, group="case 1"
    )
    library.refit()
    assert "zebra" in library.view().part(Concepts).words
    cases = evaluate(table, library, "nearest").cases
    with without(library, find_leaks(library.store, cases), [], quiet) as fair:
        assert len(fair) == 24
        assert "zebra" not in fair.view().part(Concepts).words
    assert not fair.path.exists()


def test_whole_groups_are_held_out(tmp_path):
    library = Library.open(tmp_path / "groups", create=True, encoder=toy.Toy())
    for path in toy.write_folder(tmp_path / "photos", 3, None).iterdir():
        subject = path.stem.rpartition("-")[0]
        library.add(path, f"The {subject}.", group=subject)
    evaluation = evaluate(library=library, methods="nearest", hold_out=0.25)
    assert len(evaluation.cases) == evaluation.kept_out == 9
    assert len({case.group for case in evaluation.cases}) == 3
    answers = set(evaluation.results["nearest"].captions.values())
    assert not answers & {case.references[0] for case in evaluation.cases}
    assert "groups:3" in evaluation.results["nearest"].scores.signature


def give_writer(library, spared):
    held_out = tuple(map(group_hash, spared))
    writer = SmallModel(Vocabulary(), {}, np.zeros(32), 1.0, np.zeros((0, 0)), held_out=held_out)
    library.store.parts.save({"Writer": StoredPart.of(writer, len(library))}, 0)


def test_a_corrected_example_is_not_held_out_from_the_writer_that_saw_it(library, tmp_path):
    examples = list(library)
    give_writer(library, examples[:6])
    (tmp_path / "photos" / examples[10].key).with_suffix(".txt").write_text("A corrected caption.")
    library.learn(tmp_path / "photos", refit=False)
    corpus = Corpus.read(library.store)
    assert "A corrected caption." in corpus.captions
    folds = held_out_folds(corpus, corpus.view.part(Concepts), fit_options(library.store))
    held = [captions for fold in folds for captions in fold.references]
    assert sorted(held) == sorted(example.captions for example in examples[:6])


def test_a_writer_stays_only_if_it_never_saw_what_is_kept_out(library):
    examples = list(library)
    give_writer(library, examples[:6])
    assert {c.key for c in held_out_cases(library.store, 0.5)} < {e.key for e in examples[:6]}
    for leaked, stays, said in ((5, True, "served to validate"), (6, False, "had seen 1")):
        notes = []
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Library, "refit", lambda *_: None)  # this writer has no weights to run
            with without(library, {examples[leaked]: "copies"}, notes, quiet) as fair:
                parts = fair.store.view().parts
        assert [part.seen for part in parts.values()] == ([23] if stays else [])
        assert said in notes[-1]


def test_isia_is_left_out_when_it_saw_the_test_images(library):
    with pytest.raises(CutlineError, match="cutline train --method isia"):
        evaluate(library=library, methods="isia")
    library.store.parts.save({"Isia": StoredPart(0, 24, b"")}, 0)
    evaluation = evaluate(library=library, methods="isia,nearest")
    assert list(evaluation.results) == ["nearest"]
    assert "isia had seen 5 of those, so it was left out" in evaluation.notes[1]


def test_ids_that_the_starter_learnt_from_are_reported(library, tmp_path, unseen, monkeypatch):
    names = sorted(path.name for path in unseen.glob("*.png"))[:3]
    images = [{"id": id, "file_name": name} for id, name in enumerate(names, 7)]
    notes = [{"image_id": image["id"], "caption": "A ball."} for image in images]
    (tmp_path / "unseen.json").write_text(json.dumps({"images": images, "annotations": notes}))
    with library.store.db.change():
        library.store.db.set("seen ids", {"trained": ["7", "8", "70"], "tuned": ["1"]})
    monkeypatch.setattr(comparison, "starter_for", lambda _: library.view())
    [note] = (
        n for n in evaluate(tmp_path / "unseen.json", library, "auto").notes if "starter" in n
    )
    assert "2 of the 3 test images" in note
    assert "trained on" in note


def test_the_report_keeps_captions_as_text(library, unseen):
    marked = "A <b>red</b> ball & <script>more</script>"
    for sidecar in unseen.glob("red-*.txt"):
        sidecar.write_text(marked)
    page = html.fromstring(report.html(evaluate(unseen, library, "nearest,kl")))
    assert len(page.xpath("//svg/rect")) == 2
    assert len(page.xpath("//figure/img[starts-with(@src, 'data:')]")) == 24
    assert page.xpath("//figure//li/text()").count(marked) == 6
    assert not page.xpath("//script")
    values = [
        float(t.split()[1].rstrip(",")) for t in page.xpath("//details[1]//figure//small/text()")
    ]
    assert min(values[:6]) >= max(values[6:])


def test_the_command_prints_saves_and_names_an_unreadable_image(run, library, unseen, tmp_path):
    (unseen / "red-box-5.png").write_bytes(b"not a picture")
    command = "eval", unseen, "--library", library.path, "--method", "kl,mcdm"
    files = "--save", tmp_path / "out", "--report", tmp_path / "r.html"
    status, out, err = run(*command, *files, "--format", "json", "--set", "shortlist=3")
    assert status == 1
    assert "red-box-5.png" in err
    printed = json.loads(out)
    assert list(printed) == ["kl", "mcdm"]
    assert printed["kl"]["images"] == 11
    saved = score_captions(tmp_path / "out" / "kl.json", unseen)
    assert saved.values["cider"] == printed["kl"]["cider"]
    assert "11 test images" in (tmp_path / "r.html").read_text()
    heading, first, *_ = run(*command).out.splitlines()
    assert heading.split()[:2] == ["method", "CIDEr"]
    assert first.split()[:2] == ["kl", f"{printed['kl']['cider']:.1f}"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["photos"], "all 24 of the library's examples"),
        (["photos", "--hold-out", "0.1"], "not both"),
        (["--hold-out", "20"], "below 1"),
        (["--method", "best"], "unknown method"),
        (["--report", "photos/red-box-0.txt"], ".html"),
        (["kl.json", "--method", "kl", "--save", "."], "overwrite"),
        (["absent.json"], "does not exist"),
    ],
)
def test_mistakes(run, library, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, out, err = run("eval", "--library", library.path, *arguments)
    assert (status, out) == (2, "")
    assert message in err


def test_the_reproduction_takes_karpathys_split(tmp_path, monkeypatch, capsys):
    images = []
    for seed, split in enumerate(["train", "val", "restval", "test"]):
        for path in toy.write_folder(tmp_path / "coco" / split, 1, first_seed=seed).glob("*.png"):
            sentences = [{"raw": path.with_suffix(".txt").read_text()}]
            named = {"filepath": split, "filename": path.name, "cocoid": len(images)}
            images.append(named | {"split": split, "sentences": sentences})
    (tmp_path / "dataset.json").write_text(json.dumps({"images": images}))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "VGG16", "blind-toy")
    monkeypatch.setattr(sys, "argv", ["", "dataset.json", "--images", "coco", "--only", "vgg16"])
    script = Path(__file__).parents[2] / "benchmarks" / "galandouz.py"
    known = set(METHODS)
    try:
        runpy.run_path(str(script), run_name="__main__")
    finally:
        for ablation in METHODS.keys() - known:
            del METHODS[ablation]
    out = capsys.readouterr().out
    assert "12 test images; a library of 24 images" in out
    assert all(row in out for row in ("| `kl` |", "*11.4*", "| without actions |"))
