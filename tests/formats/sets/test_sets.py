import io
import json
import tarfile
import tracemalloc

import awkward
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from awkward import picture

from cutline.errors import FormatError
from cutline.formats import ReadOptions, Report, read_captions, read_examples

CLEAN = {"a.jpg": ("A café, at dusk",), "b.jpg": ('Two "big" dogs; one cat',)}
A, B = "A café, at dusk", 'Two "big" dogs; one cat'
QUOTED = '"Two ""big"" dogs; one cat"'
CSV = f'file_name,text\na.jpg,"{A}"\nb.jpg,{QUOTED}\n'
ROWS = [{"image": "a.jpg", "caption": A}, {"image": "b.jpg", "caption": B}]
JSONL = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)


@pytest.fixture
def folder(tmp_path):
    for name in CLEAN:
        picture().save(tmp_path / name)
    return tmp_path


def taken(source, report=None, **options):
    records = read_examples(source, ReadOptions(**options), report)
    return {record.image.name: record.captions for record in records}


def put(folder, name, content):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


SAME = {
    "clean.csv": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.csv": CSV.encode("utf-16"),
    "windows.CSV": CSV.replace("\n", "\r\n").encode("cp1252"),
    "mac.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": f"sep=;\nFile Name;Caption\na.jpg;{A}\nb.jpg;{QUOTED}\n",
    "title.csv": f"Captions,\nExported, by me\n\n{CSV}\n,\n",
    "breaks.csv": CSV.replace(", at", ",\r\nat"),
    "windows-paths.csv": CSV.replace("a.jpg", r"C:\Users\me\a.jpg").replace("b.jpg", r".\B.JPG"),
    "no-header.csv": CSV.partition("\n")[2],
    "odd-name.csv": CSV.replace("file_name", "Bild"),
    "pandas.csv": f",image,captions\n0,a.jpg,\"['{A}']\"\n1,b.jpg,{QUOTED}\n",
    "unicode-text.txt": f"image\tcaption\na.jpg\t{A}\nb.jpg\t{QUOTED}\n".encode("utf-16"),
    "pipes.csv": f"image_name| comment_number| comment\na.jpg| 0| {A}\nb.jpg| 0| {B}\n",
    "imageclef2025.csv": f'ID,Caption\na,"{A}"\nb,{QUOTED}\n',
    "imageclef2017.csv": f"a\t{A}\nb\t{B}\n",
    "flickr.token.txt": f"a.jpg#0\t{A}\nb.jpg#0\t{B}\ngone.jpg#0\tNot here\n",
    "flickr-from-excel.txt": f'a.jpg#0\t"{A}"\nb.jpg#0\t{QUOTED}\n',
    "flickr-commas.txt": f'a.jpg#0,"{A}"\nb.jpg#0,{QUOTED}\n',
    "half-an-emoji.json": json.dumps({"a.jpg": A + "\ud83d", "b.jpg": B}),
    "rows.jsonl": JSONL,
    "powershell.jsonl": (JSONL + "\r\n\r\n").encode("utf-16"),
    "rows-misnamed.json": JSONL,
    "array.json": json.dumps(ROWS),
    "mapping.json": json.dumps({"a.jpg": A, "b.jpg": {"caption": B}}),
}


@pytest.mark.parametrize("name", SAME)
def test_reads_as_the_clean_file(folder, name):
    report = Report()
    assert taken(put(folder, name, SAME[name]), report) == CLEAN
    assert not report.failures


def test_workbook_with_a_title_and_a_second_sheet(folder):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet()
    for row in (
        ["Caption"],
        [],
        ["Photo", "Description"],
        ["a.jpg", A],
        [],
        ["b.jpg", B + "_x000D_"],
    ):
        sheet.append(row)
    book.save(folder / "set.xlsx")
    assert taken(folder / "set.xlsx") == CLEAN


@pytest.mark.parametrize("caption", ["公園の犬", "كلب في الحديقة", "कुत्ता\u200d 🐕", "Собака"])
def test_any_script_survives(folder, caption):
    put(folder, "a.txt", caption)
    assert taken(folder) == {"a.jpg": (caption,)}


def test_other_encodings_can_be_named(folder):
    table = put(folder, "t.csv", "image,caption\na.jpg,公園の犬".encode("cp932"))
    assert taken(table, encoding="cp932") == {"a.jpg": ("公園の犬",)}


def test_named_columns_groups_and_scattered_rows(folder):
    table = put(folder, "t.csv", "p,Legende,case,text\na.jpg,x,7,no\nb.jpg,y,8,no\na.jpg,z,7,no")
    options = ReadOptions(image_column="p", caption_column="legende", group_column="case")
    found = [(r.key, r.captions, r.group) for r in read_examples(table, options)]
    assert found == [(str(folder / "a.jpg"), ("x", "z"), "7"), (str(folder / "b.jpg"), ("y",), "8")]
    with pytest.raises(FormatError, match=r"looked for nope among p, Legende.*--caption-column"):
        taken(table, caption_column="nope")


def test_a_header_without_captions_is_not_taken_for_data(folder):
    with pytest.raises(FormatError, match="no caption column"):
        taken(put(folder, "t.tsv", "file_name\tgroup\na.jpg\tone\n"))


def test_bad_rows_are_named_and_the_rest_read(folder):
    rows = f'a.jpg,fine\nb.jpg,one, two\ngone.jpg,x\nb.jpg,{"w" * 20_001}\nb.jpg,"open\n'
    report = Report()
    assert taken(put(folder, "t.csv", "image,caption\n" + rows), report) == {"a.jpg": ("fine",)}
    names = [name.removeprefix(f"{folder}/") for name, _ in report.failures]
    assert names == ["t.csv, line 3", "gone.jpg", "t.csv, line 6", "b.jpg"]
    assert "limit is 20,000" in report.failures[-1][1]


def test_a_name_never_falls_on_another_folders_picture(folder):
    rows = "b.jpg,kept\n2019/a.jpg,x\nC:\\one\\a.jpg,first\nC:\\two\\a.jpg,second"
    report = Report()
    found = taken(put(folder, "t.csv", "image,caption\n" + rows), report)
    assert found == {"b.jpg": ("kept",), "a.jpg": ("first",)}
    assert len(report.failures) == 2


def test_sidecars(folder):
    picture().save(folder / "c.d.jpg")
    put(folder, "a.TXT", "One\r\n\r\nTwo\u2028halves\r\n".encode("utf-8-sig"))
    put(folder, "c.d.caption", "Dotted")
    put(folder, "b.txt", "")
    put(folder, "c.txt", "Nobody's")
    report = Report()
    assert taken(folder, report) == {"a.jpg": ("One", "Two halves"), "c.d.jpg": ("Dotted",)}
    assert report.passed_over == {"no caption": 1}


def test_a_sidecar_that_fits_two_pictures_is_not_guessed(folder):
    picture(1).save(folder / "a.png")
    put(folder, "a.txt", "Which?")
    put(folder, "b.txt", "Clear")
    report = Report()
    assert taken(folder, report) == {"b.jpg": ("Clear",)}
    assert "both a.jpg and a.png" in report.failures[0][1]


def test_descriptions_in_exif_and_raw_but_not_boilerplate_or_dicom(tmp_path):
    texts = {"a.jpg": "Café Müller", "b.jpg": "OLYMPUS DIGITAL CAMERA   ", "c.jpg": "SONY DSC"}
    for name, text in (texts | {"d.png": "A digital camera on a desk"}).items():
        picture().save(tmp_path / name, exif=awkward.exif(ImageDescription=text.encode()))
    awkward.save_dng(picture(), tmp_path / "e.dng", description=b"From the RAW")
    awkward.save_dicom(np.ones((4, 4), np.uint16), tmp_path / "f.dcm")
    report = Report()
    assert taken(tmp_path, report) == {
        "a.jpg": ("Café Müller",),
        "d.png": ("A digital camera on a desk",),
        "e.dng": ("From the RAW",),
    }
    assert report.passed_over == {"a camera's text for a description": 2, "no caption": 1}


def test_errors_say_what_was_looked_for(folder, tmp_path_factory):
    with pytest.raises(FormatError, match=r"no caption: 2.*\.txt, \.caption and \.xmp"):
        taken(folder)
    elsewhere = put(tmp_path_factory.mktemp("other"), "t.csv", CSV)
    with pytest.raises(FormatError, match="--images"):
        taken(elsewhere)
    assert taken(elsewhere, images=folder) == CLEAN


@pytest.mark.parametrize("name", ["x.json", "x.parquet", "x.xlsx", "x.tar", "x.xls", "x.csv"])
def test_damaged_sets_are_refused_by_name(tmp_path, name):
    with pytest.raises(FormatError, match=name):
        taken(put(tmp_path, name, b"\xd0\xcf\x11\0\0junk"))


def test_oversized_text_is_refused_unread(tmp_path):
    with (tmp_path / "t.csv").open("wb") as sparse:
        sparse.truncate(2 * 1024**3)
    with pytest.raises(FormatError, match="over the limit of 1,024 MiB"):
        taken(tmp_path / "t.csv")


def test_imagefolder_leaves_held_out_splits(tmp_path):
    for split in ("train", "test"):
        put(tmp_path, f"{split}/metadata.csv", f"file_name,text\n{split}.jpg,In {split}")
        picture().save(tmp_path / split / f"{split}.jpg")
    assert taken(tmp_path) == {"train.jpg": ("In train",)}
    assert taken(tmp_path, split="test") == taken(tmp_path / "test") == {"test.jpg": ("In test",)}


def test_broken_json_is_named_as_such(tmp_path):
    with pytest.raises(FormatError, match=r"t\.json: is not JSON: .*line 1"):
        taken(put(tmp_path, "t.json", '{"images": [],}'))


@pytest.mark.parametrize("name", ["x.jpg", " x.jpg "])
def test_coco_finds_the_folder_of_its_name(tmp_path, name):
    images = [{"id": 7, "file_name": name}, {"id": 8, "file_name": "gone.jpg"}]
    notes = [{"image_id": n, "caption": text} for n, text in ((7, "a"), (8, "b"), (7, "c\rd"))]
    source = put(tmp_path, "val.json", json.dumps({"images": images, "annotations": notes}))
    assert read_captions(source) == {7: ["a", "c d"], 8: ["b"]}
    put(tmp_path, "val/x.jpg", b"")
    [record] = read_examples(source)
    assert (record.id, record.image) == (7, tmp_path / "val/x.jpg")


def test_karpathy_never_gives_test_by_accident(tmp_path):
    images = []
    for number, split in enumerate(["train", "restval", "val", "test"]):
        put(tmp_path, f"val2014/{split}.jpg", b"")
        place = {"filepath": "val2014", "filename": f"{split}.jpg"}
        images.append({**place, "cocoid": number, "split": split, "sentences": [{"raw": split}]})
    source = put(tmp_path, "dataset_coco.json", json.dumps({"images": images}))
    assert list(taken(source)) == ["train.jpg", "restval.jpg"]
    assert list(taken(source, split="val,test", images=tmp_path / "val2014")) == [
        "val.jpg",
        "test.jpg",
    ]
    assert read_captions(source, "test") == {3: ["test"]}
    with pytest.raises(FormatError, match="in split val: 1"):
        taken(source, split="tset")


def test_results_keep_repeats_and_refuse_damage(tmp_path):
    rows = [{"image_id": "5", "caption": "a"}, *[{"image_id": 6, "caption": "b"}] * 2]
    assert read_captions(put(tmp_path, "r.json", json.dumps(rows))) == {"5": ["a"], 6: ["b", "b"]}
    with pytest.raises(FormatError, match="line 3"):
        read_captions(put(tmp_path, "r.jsonl", JSONL + '\n{"image": "c.jp'))


def test_parquet_with_pictures_inside(tmp_path):
    rows = [{"image": {"bytes": b"pixels", "path": "a.jpg"}, "text": ["x", "y"]}]
    pq.write_table(pa.Table.from_pylist(rows), path := tmp_path / "train-00000.parquet")
    for source in (path, tmp_path):
        [record] = read_examples(source)
        assert (record.key, record.image, record.captions) == (
            f"{path}#a.jpg",
            b"pixels",
            ("x", "y"),
        )


@pytest.mark.parametrize("name", ["same.jpg", None])
def test_parquet_pictures_are_told_apart_by_their_bytes(tmp_path, name):
    pairs = [(b"1", "x"), (b"1", "y"), (b"2", "x"), (b"2", "y")]
    rows = [{"image": {"bytes": data, "path": name}, "text": text} for data, text in pairs]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "p.parquet")
    one, two = read_examples(tmp_path / "p.parquet")
    assert one.key != two.key
    assert one.captions == two.captions == ("x", "y")


@pytest.mark.parametrize("kind", [pa.int8(), pa.float16(), pa.float64()])
def test_vectors_of_any_numeric_type(tmp_path, kind):
    vectors = pa.array([[3, -4]]).cast(pa.list_(kind))
    table = pa.table({"id": [1], "embedding": vectors, "captions": [["x"]]})
    pq.write_table(table.replace_schema_metadata({"encoder": "e"}), tmp_path / "v.parquet")
    [record] = read_examples(tmp_path / "v.parquet")
    assert (record.vector.tolist(), record.encoder, record.image) == ([3, -4], "e", None)


def test_captions_alone(tmp_path):
    records = list(read_examples(put(tmp_path, "c.txt", "A dog, running\n\nText\n[sic] a cat\n")))
    assert [record.captions for record in records] == [
        ("A dog, running",),
        ("Text",),
        ("[sic] a cat",),
    ]
    assert len({record.key for record in records}) == 3
    [record] = read_examples(put(tmp_path, "c.jsonl", '{"id": 4, "captions": ["x", "y"]}'))
    assert (record.id, record.image, record.captions) == (4, None, ("x", "y"))


def make_tar(path, members):
    with tarfile.open(path, "w") as archive:
        for name, data in members:
            (header := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return path


def test_webdataset_keys_end_at_the_first_dot(tmp_path):
    members = {"./v1.0/a.jpg": b"A", "./v1.0/._a.jpg": b"junk", "./v1.0/a.mask.png": b"mask"}
    members |= {"./v1.0/a.en.txt": b"First", "b.json": b'{"caption": "Second"}', "b.png": b"B"}
    records = read_examples(make_tar(tmp_path / "s.tar", members.items()))
    found = [(record.id, record.image, record.captions) for record in records]
    assert found == [("v1.0/a", b"A", ("First",)), ("b", b"B", ("Second",))]


def test_a_long_tar_needs_no_more_memory_than_a_short_one(tmp_path):
    def peak(count):
        names = (f"{n}.{kind}" for n in range(count) for kind in ("jpg", "txt"))
        path = make_tar(tmp_path / "s.tar", ((name, b"x" * 500) for name in names))
        tracemalloc.start()
        assert sum(1 for _ in read_examples(path)) == count
        _, highest = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return highest

    peak(1)  # imports
    assert peak(600) < peak(60) + 100_000


@pytest.mark.parametrize(
    ("name", "count"),
    [("coco/val.json", 800), ("flickr8k/test.token.txt", 500), ("medical/val", 199)],
)
def test_public_sets(data, name, count):
    assert sum(record.image.is_file() for record in read_examples(data / name)) == count
