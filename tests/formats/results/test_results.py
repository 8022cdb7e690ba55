import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from awkward import picture
from hypothesis import given
from hypothesis import strategies as st

from cutline.errors import FormatError
from cutline.formats import ReadOptions, Report, read_captions, read_examples
from cutline.formats.results.forms import FORMS, Draft, Output
from cutline.formats.sets import tables
from cutline.jobs.journal import Journal, check_destination

CAPTIONS = ['=1+1, "said" the café', "犬\u2028two"]
NAMES = {"hf": "metadata.jsonl", "csv": "r.csv", "imageclef2025": "r.csv", "jsonl": "r.jsonl"}
NAMES |= {"coco": "r.json", "coco-annotations": "r.json", "text": "r.txt", "imageclef2017": "r.txt"}


@pytest.fixture
def drafts(tmp_path):
    images = [tmp_path / "000000000009.jpg", tmp_path / "000000000042.jpg"]
    for image in images:
        picture().save(image)
    return [Draft(image, text, 0.5) for image, text in zip(images, CAPTIONS, strict=True)]


def save(drafts, form):
    path, images = drafts[0].image.with_name(NAMES[form]), [draft.image for draft in drafts]
    journal = Journal(path, "")
    journal.resume(images)
    for draft in drafts:
        journal.add(draft)
    journal.finish(Output.plan(form, images, path.parent))
    return path


@pytest.mark.parametrize("form", FORMS)
def test_every_form_can_be_scored_and_is_learnt_only_where_edited(drafts, form):
    path = save([*drafts, Draft(drafts[0].image.with_stem("7"), error="broken")], form)
    failed = [[""]] if form == "csv" else []  # its row has an empty caption, which scores 0
    assert list(read_captions(path).values()) == [[CAPTIONS[0]], ["犬 two"], *failed]
    assert list(read_examples(path)) == []
    check_destination(path, [])
    path.write_bytes(path.read_bytes().replace(b"said", b"wrote"))
    report = Report()
    [record] = read_examples(path, report=report)
    assert (record.image, record.captions) == (drafts[0].image, ('=1+1, "wrote" the café',))
    assert not report.failures
    with pytest.raises(FormatError, match="more than Cutline's unedited drafts"):
        check_destination(path, [])


@pytest.mark.parametrize(("tick", "approved"), [("x", 1), ("WAHR", 1), ("no", 0), ("maybe", 0)])
def test_spreadsheet_ticks(drafts, tick, approved):
    path = save(drafts, "csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows[1][1] == "'" + CAPTIONS[0]
    rows[1][2] = tick
    with path.open("w", encoding="utf-16", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    assert [record.captions for record in read_examples(path)] == [(CAPTIONS[0],)] * approved


def test_drafts_stay_drafts_when_their_column_is_deleted(drafts):
    path = drafts[0].image.with_name("r.csv")
    path.write_text(f"image,caption,needs_review\n{drafts[0].image.name},Unseen,FALSE\n")
    assert list(read_examples(path)) == []


def test_a_sidecar_counts_over_a_draft_in_the_folders_table(drafts):
    save(drafts, "hf")
    drafts[0].image.with_suffix(".txt").write_text("Mine")
    assert [record.captions for record in read_examples(drafts[0].image.parent)] == [("Mine",)]


@given(st.text("=+-@'\",;\t\r\n aé", min_size=1).filter(str.strip))
def test_any_caption_survives_csv_and_is_no_formula(caption):
    text = "".join(Output("csv").render([Draft(Path("a.jpg"), caption)]))
    assert not list(csv.reader(io.StringIO(text, newline="")))[1][1].startswith(tuple("=+-@\t\r"))
    layout = tables.Layout.find(text, ReadOptions())
    [entry] = tables.from_delimited(text, layout, "", ReadOptions(), Report())
    assert entry.captions == (caption.strip(),)


def test_pycocotools_reads_both_coco_forms(drafts):
    from pycocotools.coco import COCO

    annotations = COCO(save(drafts, "coco-annotations"))
    results = save(drafts, "coco")
    assert json.loads(results.read_bytes())[0] == {"image_id": 9, "caption": CAPTIONS[0]}
    loaded = annotations.loadRes(str(results))
    assert [loaded.imgToAnns[n][0]["caption"] for n in (9, 42)] == CAPTIONS


def test_datasets_reads_the_imagefolder(drafts, tmp_path_factory):
    script = """
import json, sys, datasets
rows = datasets.load_dataset("imagefolder", data_dir=sys.argv[1], split="train")
print(json.dumps([[row["text"], row["image"].size] for row in rows]))
"""
    offline = {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path_factory.mktemp("hf")),
        "USE_TORCH": "0",
    }
    command = [sys.executable, "-c", script, save(drafts, "hf").parent]
    rows = json.loads(subprocess.check_output(command, env=os.environ | offline))
    assert rows == [[caption, [96, 64]] for caption in CAPTIONS]


def test_imageclef_submissions():
    def text(form):
        return "".join(Output(form).render([Draft(Path("x/CT_1.2.jpg"), "Axial CT,\tno mass")]))

    assert text("imageclef2017") == "CT_1.2\tAxial CT, no mass\n"
    assert text("imageclef2025") == 'ID,Caption\nCT_1.2,"Axial CT, no mass"\n'


def test_images_that_a_form_cannot_name(tmp_path):
    twins = [tmp_path / "a/15.jpg", tmp_path / "b/15.jpg"]
    output = Output.plan("coco", twins, tmp_path)
    rows = json.loads("".join(output.render(Draft(image, "x") for image in twins)))
    assert [(row["image_id"], row["file_name"]) for row in rows] == [
        (1, "a/15.jpg"),
        (2, "b/15.jpg"),
    ]
    with pytest.raises(FormatError, match="2 images would have the id 15"):
        Output.plan("imageclef2025", twins)
    with pytest.raises(FormatError, match="outside"):
        Output.plan("hf", twins, tmp_path / "a")


def test_the_destination_is_never_an_input(drafts, tmp_path):
    image = drafts[0].image
    (link := tmp_path / "link.csv").symlink_to(image)
    (library := tmp_path / "library").mkdir()
    for path in (image, link, image.with_suffix(".txt"), library / "x.db", tmp_path / "no/x.csv"):
        with pytest.raises(FormatError, match="--output"):
            check_destination(path, [image, library], overwrite_all=True)


def test_the_journal_resumes_only_the_same_job(drafts, tmp_path):
    path, images = tmp_path / "r.jsonl", [draft.image for draft in drafts]
    journal = Journal(path, "job")
    assert journal.resume(images) == set()
    for draft in drafts:
        journal.add(draft)
    with next(tmp_path.glob("*.resume")).open("a") as file:
        file.write('[{"image": "cut sho')
    assert Journal(path, "job").resume(images) == set(images)
    os.utime(images[1], (0, 0))
    assert Journal(path, "job").resume(images) == {images[0]}
    assert [draft.caption for draft in journal.drafts()] == CAPTIONS[:1]
    assert Journal(path, "another job").resume(images) == set()
    assert not path.exists()
