"""Caption, edit, apply and run again: no one's text is lost, and none lands on another picture."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import toy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import PngImagePlugin
from processes import environment
from programs import needs_libreoffice

from cutline.captioner import Captioner
from cutline.errors import FormatError
from cutline.formats import ReadOptions, WriteOptions, read_captions, read_examples
from cutline.formats.results.forms import FORMS, Draft
from cutline.jobs.journal import Journal
from cutline.jobs.run import Destination, FolderRun, apply_review


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "p").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def caption(run, library, folder):
    return lambda *more: run("caption", ".", "--library", library.path, *more)


def put(name, colour):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    toy.picture(colour, "ball", 99).save(name)
    return Path(name)


def rows_of(table):
    with Path(table).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def edit(table, change, without=()):
    rows = [
        {k: v for k, v in (row | change(row)).items() if k not in without} for row in rows_of(table)
    ]
    with Path(table).open("w", encoding="utf-8", newline="") as file:
        (writer := csv.DictWriter(file, rows[0])).writeheader()
        writer.writerows(rows)


def approve(table, without=()):
    edit(table, lambda _: {"approved": "x"}, without)


def colours():
    """The colour that each text sidecar names."""
    return {path.as_posix(): path.read_text().split()[1] for path in Path().rglob("*.txt")}


@pytest.mark.parametrize("without", [(), ("cutline_image",)])
def test_a_folder_named_like_the_table_does_not_take_its_captions(caption, run, without):
    put("IMG_1.png", "red"), put("holiday/IMG_1.png", "blue")
    caption("--output", "holiday.csv")
    approve("holiday.csv", without)
    assert run("apply", "holiday.csv").status == 0
    assert colours() == {"IMG_1.txt": "red", "holiday/IMG_1.txt": "blue"}


def test_a_name_that_fits_two_pictures_is_refused(run, folder):
    put("IMG_1.png", "red"), put("holiday/IMG_1.png", "blue")
    Path("holiday.csv").write_text("image,caption\nIMG_1.png,A blue ball\n")
    assert "choose with --images" in run("apply", "holiday.csv").err
    assert run("apply", "holiday.csv", "--images", "holiday").status == 0
    assert colours() == {"holiday/IMG_1.txt": "blue"}


@pytest.mark.parametrize("start", ["", "{}/", "C:\\Photos\\", "/gone/away/p/"])
def test_a_deleted_pictures_caption_does_not_go_to_a_namesake(run, folder, start):
    put("IMG_1.png", "red"), put("b.png", "blue")
    name = f"{start.format(folder)}2019/IMG_1.png"
    Path("t.csv").write_text(f"image,caption\n{name},A green ball\nb.png,A blue ball\n")
    status, _, err = run("apply", "t.csv")
    assert (status, colours()) == (1, {"b.txt": "blue"})
    assert f"{name}: listed image is missing" in err


@pytest.mark.parametrize(
    ("name", "more"), [("D:\\p\\2019\\a.png", []), ("D:\\x\\a.png", ["--images", "2019"])]
)
def test_another_machines_path_still_applies(run, folder, name, more):
    put("2019/a.png", "red")
    Path("t.csv").write_text(f"image,caption\n{name},A red ball\n")
    assert (run("apply", "t.csv", *more).status, colours()) == (0, {"2019/a.txt": "red"})


def test_rows_follow_their_pictures_by_content(caption, run):
    for name, colour in zip("abcd", toy.COLOURS, strict=True):
        put(f"{name}.png", colour)
    caption("--output", "r.csv")
    approve("r.csv")
    Path("old").mkdir()
    Path("a.png").rename("old/a.png")
    Path("b.png").rename("a.png")
    (info := PngImagePlugin.PngInfo()).add_text("Author", "The studio")
    toy.picture("blue", "ball", 99).save("c.png", pnginfo=info)
    toy.picture("red", "box").save("d.png")
    status, _, err = run("apply", "r.csv")
    assert (status, colours()) == (1, {"old/a.txt": "red", "a.txt": "green", "c.txt": "blue"})
    assert "d.png is now another picture" in err


@pytest.mark.parametrize(
    "change", [{"notes": "Ask Nan"}, {"keywords": "mill"}, {"approved": "no"}, {"error": "mine"}]
)
def test_a_table_that_a_person_worked_on_is_not_replaced(caption, change):
    put("a.png", "red")
    caption("--output", "r.csv")
    edit("r.csv", lambda _: {})
    assert caption("--output", "r.csv").status == 0
    edit("r.csv", lambda _: change)
    before = Path("r.csv").read_bytes()
    assert (caption("--output", "r.csv").status, Path("r.csv").read_bytes()) == (2, before)


@pytest.mark.parametrize("form", ["jsonl", "hf", "coco", "coco-annotations"])
def test_a_field_added_to_json_is_not_replaced(caption, form):
    put("a.png", "red")
    caption("--output", "r.json", "--format", form)
    text = Path("r.json").read_text()
    Path("r.json").write_text(text.replace('"', '"note": 1, "', 1))
    assert caption("--output", "r.json", "--format", form).status == 2


def test_a_table_from_the_first_release_is_replaced_and_a_spare_kept(caption):
    put("a.png", "red")
    caption("--output", "r.csv")
    old = {"keywords": "mill", "cutline_draft": rows_of("r.csv")[0]["cutline_draft"].split()[0]}
    edit("r.csv", lambda _: old, without=["cutline_image"])
    assert caption("--output", "r.csv").status == 0
    assert rows_of("r.csv.bak")[0]["keywords"] == "mill"


@pytest.mark.parametrize("form", FORMS)
def test_a_second_run_loses_no_row_and_encodes_nothing(caption, monkeypatch, form):
    put("1.png", "red"), put("2.png", "blue")
    output = "r.jsonl" if form in ("jsonl", "hf") else "r.json" if "coco" in form else "r.csv"
    command = ("--write", "xmp", "--include-flagged", "--output", output, "--format", form)
    caption(*command)
    first = Path(output).read_bytes()
    monkeypatch.setattr(Captioner, "caption_many", None)
    assert (caption(*command).status, Path(output).read_bytes()) == (0, first)
    assert len(read_captions(output)) == 2


def test_two_runs_do_not_share_an_output(caption):
    put("a.png", "red")
    with Journal(Path("r.csv"), "the first run").locked():
        status, _, err = caption("--output", "r.csv")
    assert (status, "another run is writing r.csv" in err) == (2, True)
    assert (caption("--output", "r.csv").status, len(rows_of("r.csv"))) == (0, 1)


@pytest.mark.parametrize("more", [[], ["--write", "xmp", "--include-flagged"]])
def test_a_forgotten_caption_is_not_resumed(caption, library, tmp_path, monkeypatch, more):
    example = shutil.copy(put("a.png", "red"), tmp_path / "photos/private.png")
    example.with_suffix(".txt").write_text("The quillfeather ball.")
    library.learn(tmp_path / "photos")
    put("b.png", "blue")
    caption_many = Captioner.caption_many

    def killed(self, images):
        yield from caption_many(self, images[:1])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Captioner, "caption_many", killed)
        caption("--output", "r.csv", *more)
    assert "quillfeather" in next(Path().glob("*.resume")).read_text()
    library.forget(example)
    caption("--output", "r.csv", *more)
    assert [row["image"] for row in rows_of("r.csv")] == ["a.png", "b.png"]
    assert "quillfeather" not in Path("r.csv").read_text()


def test_copied_drafts_are_known_until_edited_or_approved(caption, run, tmp_path):
    for name, colour in zip("abc", toy.COLOURS, strict=False):
        put(f"{name}.png", colour)
    caption("--write", "txt")
    Path("t.csv").write_text(f"image,caption\nb.png,{Path('b.txt').read_text()}")
    run("apply", "t.csv")
    (copies := tmp_path / "set").mkdir()
    for path in Path().glob("[abc].*"):
        shutil.copyfile(path, copies / f"copy-{path}")
    (copies / "copy-c.txt").write_text("Mine")
    shutil.copyfile("a.txt", put(copies / "other.png", "yellow").with_suffix(".txt"))
    assert [r.image.stem for r in read_examples(copies)] == ["copy-b", "copy-c", "other"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_drafts_saved_by_redirection_are_not_learnt(folder, library):
    put("a.png", "red")
    with Path("out.txt").open("w") as file:
        command = [sys.executable, toy.__file__, "caption", ".", "--library", library.path]
        subprocess.run(command, stdout=file, check=True, env=environment())
    assert "red ball" in Path("out.txt").read_text()
    assert list(read_examples("out.txt")) == []


@needs_libreoffice
def test_a_table_survives_libreoffice(folder, tmp_path):
    texts = {put("0012.png", "red"): '=1+1, "said" 犬', put("é.png", "blue"): "Unreviewed"}
    run = FolderRun([Path()], Destination(file=Path("r.csv")), print)
    list(run.results(lambda images: (Draft(image, texts[image]) for image in images), ""))
    Path("r.csv").write_bytes(Path("r.csv").read_bytes().replace('犬",'.encode(), '犬",x'.encode()))
    office = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    options = "Text - txt - csv (StarCalc):44,34,76"
    command = [f"--infilter={options}", "--convert-to", f"csv:{options}", "--outdir", "saved"]
    subprocess.run([*office, *command, "r.csv"], check=True, capture_output=True)
    [record] = read_examples(Path("saved/r.csv").replace("r.csv"))
    assert (record.image.name, record.captions) == ("0012.png", ('=1+1, "said" 犬',))


PLACES = ["a.png", "b.png", "r/a.png", "r/b.png"]
PLACE = st.sampled_from(PLACES)
STEPS = st.one_of(
    st.tuples(st.sampled_from(["caption", "recaption", "apply"]), st.none(), st.none()),
    st.tuples(st.sampled_from(["edit row", "add note", "write", "delete"]), PLACE, st.none()),
    st.tuples(st.just("swap"), PLACE, PLACE),
)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["txt", "xmp"]), st.lists(STEPS, min_size=4, max_size=10))
def test_no_sequence_loses_a_persons_text_or_misplaces_a_caption(
    tmp_path_factory, monkeypatch, kind, steps
):
    monkeypatch.chdir(tmp_path_factory.mktemp("sequence"))
    owners = {put(n, c).read_bytes(): c for n, c in zip(PLACES, toy.COLOURS, strict=True)}
    table, in_table, in_sidecars = Path("r.csv"), set(), {}

    def colour(image):
        return owners[Path(image).read_bytes()]

    def sidecar(name):
        return Path(name).with_suffix(".txt") if kind == "txt" else Path(f"{name}.xmp")

    def move(old, new):  # as a photo manager does, with the sidecar
        for source, target in ((Path(old), new), (sidecar(old), sidecar(new))):
            if source.exists():
                source.rename(target)

    def caption(overwrite):
        to = Destination(file=table, sidecars=WriteOptions(kind, overwrite))
        before = {row["image"] for row in rows_of(table)} if table.exists() else set()
        drafts = FolderRun([Path()], to, print).results(
            lambda images: (Draft(p, f"{colour(p)} draft", keywords=["k"]) for p in images), ""
        )
        list(drafts)
        assert {n for n in before if Path(n).exists()} <= {row["image"] for row in rows_of(table)}

    caption(None)
    for number, (step, name, other) in enumerate([*steps, ("apply", None, None)]):
        row = next((row for row in rows_of(table) if row["image"] == name), None)
        try:
            if step in ("caption", "recaption"):
                caption("machine" if step == "recaption" else None)
            elif step == "apply":
                apply_review(table, WriteOptions(kind, "machine"), ReadOptions(), False, print)
            elif step in ("edit row", "add note") and row:
                column = "caption" if step == "edit row" else "keywords"
                text = f"{row[column]} +{number}"
                edit(table, lambda r, row=row, new={column: text}: new if r == row else {})
                in_table.add(f"+{number}")
            elif step == "write" and Path(name).exists():
                text = in_sidecars[colour(name)] = f"{colour(name)} by hand {number}"
                sidecar(name).write_text(text if kind == "txt" else PACKET % text)
            elif step == "delete" and Path(name).exists():
                in_sidecars.pop(colour(name), None)
                Path(name).unlink(), sidecar(name).unlink(missing_ok=True)
            elif step == "swap" and name != other:
                move(name, "spare.png"), move(other, name), move("spare.png", other)
        except FormatError:
            assert in_table or not owners.keys() & {p.read_bytes() for p in Path().rglob("*.png")}
        assert all(mark in table.read_text() for mark in in_table)
        for name in filter(lambda name: Path(name).exists(), PLACES):
            content = sidecar(name).read_text()
            assert in_sidecars.get(colour(name), "") in content
            assert [c for c in toy.COLOURS if f"{c} " in content] == [colour(name)]


PACKET = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" dc:description="%s"/></rdf:RDF>"""
