"""Caption sets that could be read wrongly in silence, or at a cost out of proportion."""

import io
import json
import struct
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from awkward import picture

from cutline.errors import FormatError
from cutline.formats import ReadOptions, Report, read_captions, read_examples


@pytest.fixture
def folder(tmp_path):
    for name in "abcd":
        picture().save(tmp_path / f"{name}.jpg")
    return tmp_path


def read(path, content=None, **options):
    """The captions by picture, and the report."""
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    records = read_examples(path, ReadOptions(**options), report := Report())
    return {record.image.stem: " | ".join(record.captions) for record in records}, report


@pytest.mark.parametrize(
    ("encoding", "caption"),
    [
        ("cp1251", "Собака бежит по пляжу."),
        ("koi8-r", "Собака бежит по пляжу."),
        ("shift_jis", "浜辺を走る犬。"),
        ("gbk", "一只狗在海滩上奔跑。"),
        ("cp949", "해변을 달리는 개."),
        (
            "cp1250",
            "Pes běží po pláži. Děti si při západu slunce stavějí hrad z písku. "
            "Přístav je plný rybářských člunů a plachetnic. "
            "Stará žena prodává květiny před kostelem a několik mužů čeká na nádraží.",
        ),
        ("cp1252", "«\xa0Le café\xa0» à Orléans"),
        ("cp1253", "Ένας σκύλος τρέχει στην παραλία."),
        ("cp1256", "كلب يركض على الشاطئ."),
        ("cp1252", "Señor Pérez"),
        ("cp1252", "The dog’s bowl cost £5."),
        ("cp1252", "„Viel Spaß“ am Strand"),
        ("cp1252", "«\xa0Le café\xa0» de la gare près du château"),
        ("utf-16", "公園の犬"),
        ("utf-16-le", "A café at dusk"),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 12_000])
def test_an_encoding_is_recognised_however_late_it_shows(folder, encoding, caption, plain_rows):
    text = "image,caption\r\n" + f"{' ' * 20},\r\n" * plain_rows + f"a.jpg,{caption}\r\n"
    assert read(folder / "t.csv", text.encode(encoding))[0] == {"a": caption}


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("good", ["Größe der Straße.", "Собака бежит по пляжу.", "café"])
def test_utf8_with_a_stray_byte_is_refused_by_line(folder, start, good):
    data = f"{start}image,caption\na.jpg,{good}\n".encode() + b"b.jpg,The dog\x92s bowl.\n"
    with pytest.raises(FormatError, match=r"t\.csv: line 3 is not UTF-8.*--encoding"):
        read(folder / "t.csv", data)


@pytest.mark.parametrize("good", ["Größe der Straße", "Собака бежит по пляжу"])
def test_a_stray_byte_in_the_only_cell_beyond_ascii_is_refused(folder, good):
    with pytest.raises(FormatError, match=r"line 2 is not UTF-8.*--encoding"):
        read(folder / "t.csv", f"image,caption\na.jpg,{good}".encode() + b"\x92s\n")


@pytest.mark.parametrize(
    ("encoding", "caption"),
    [("cp1251", "Кот"), ("cp1250", "Pes běží po pláži."), ("cp1252", "Tromsø at night")],
)
def test_a_doubtful_encoding_has_to_be_named(folder, encoding, caption):
    data = f"image,caption\na.jpg,{caption}\n".encode(encoding)
    with pytest.raises(FormatError, match=r"t\.csv.*too short to tell.*--encoding"):
        read(folder / "t.csv", data)
    assert read(folder / "t.csv", encoding=encoding)[0] == {"a": caption}
    for wrong, problem in (("ascii", "line 2 is not ascii"), ("klingon", "klingon is unknown")):
        with pytest.raises(FormatError, match=problem):
            read(folder / "t.csv", encoding=wrong)


def test_a_named_encoding_does_not_garble_unicode_sidecars(folder):
    for name, encoding in {"a": "cp1251", "b": "utf-8", "c": "utf-16"}.items():
        (folder / f"{name}.txt").write_text("Кот", encoding)
    assert read(folder, encoding="cp1251")[0] == dict.fromkeys("abc", "Кот")


@pytest.mark.parametrize(
    "text",
    [
        'file_name,caption\na.jpg,"Big Ben\nb.jpg,A boat.\nc.jpg,A nail of 3"\nd.jpg,A heron.\n',
        'file_name;caption\na.jpg;"Big Ben\nb.jpg;A boat.\nc.jpg;A nail of 3"\nd.jpg;A heron.\n',
        'caption,Bild\n"Big Ben,a.jpg\nA boat.,b.jpg\nA nail of 3",c.jpg\nA heron.,d.jpg\n',
        'file_name,caption\na.jpg,"Big Ben\nb.jpg,A boat.\nc.jpg,"A nail of 3"""\nd.jpg,A heron.\n',
    ],
)
def test_an_open_quote_costs_only_its_own_row(folder, text):
    found, report = read(folder / "t.csv", text)
    assert found == {"b": "A boat.", "c": 'A nail of 3"', "d": "A heron."}
    [(place, problem)] = report.failures
    assert place.endswith("t.csv, line 2") and "quotation marks" in problem


def test_an_open_quote_is_noticed_among_ids_but_a_long_caption_is_kept(tmp_path):
    for number in (1, 2, 3):
        picture().save(tmp_path / f"x{number}.jpg")
    text = 'ID,Caption\nx1,"Big Ben\nx2,A nail of 3"\nx3,"Two lines,\nsee x1, or a.jpg"\n'
    found, report = read(tmp_path / "t.csv", text)
    assert found == {"x2": 'A nail of 3"', "x3": "Two lines, see x1, or a.jpg"}
    assert len(report.failures) == 1


def test_error_values_and_hidden_sheets_are_left_out_and_counted(folder):
    book = openpyxl.Workbook()
    for row in (["image", "caption"], ["a.jpg", "#1 dog!"], ["b.jpg", "#N/A"], ["c.jpg", "#REF!"]):
        book.active.append(row)
    for state in ("hidden", "veryHidden"):
        sheet = book.create_sheet()
        sheet.sheet_state = state
        sheet.append(["image", "caption"])
        sheet.append(["a.jpg", "An old caption."])
    book.save(folder / "t.xlsx")
    found, report = read(folder / "t.xlsx")
    assert found == {"a": "#1 dog!"}
    assert report.passed_over == {"hidden sheet": 2, "a spreadsheet's error value": 2}
    saved_as_text = "image;caption\na.jpg;1962\nb.jpg;#DIV/0!\nc.jpg;#BEZUG!\nd.jpg;d.jpg\n"
    assert read(folder / "t.csv", saved_as_text)[0] == {"a": "1962"}


@pytest.mark.parametrize(
    "labels",
    ["0 0.51 0.5 0.2 0.3\n16 .1 .2 1e-3 0.4", "Car 0.00 0 -1.58 587.01", "684,8,273,116,0"],
)
def test_box_labels_are_not_captions(folder, labels):
    (folder / "a.txt").write_text(labels)
    (folder / "b.txt").write_text("Runners 12, 7, 31 and 4 in 1962")
    found, report = read(folder)
    assert found == {"b": "Runners 12, 7, 31 and 4 in 1962"}
    assert report.passed_over["box labels or other numbers"] == 1
    with pytest.raises(FormatError, match="box labels"):
        read(folder / "a.txt")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("index.md", "Our holiday\n\nWe went to *Whitby*."),
        ("page.html", "<p>Our holiday\n"),
        ("data.yaml", "train: images/train\nnc: 80"),
        ("README", "# Our holiday\n\n![A dog](a.jpg)\n"),
        ("a.txt", "<annotation>\n<name>dog</name>\n</annotation>"),
    ],
)
def test_markup_is_not_captions(tmp_path, name, text):
    with pytest.raises(FormatError, match=f"{name}: is .*, not captions"):
        read(tmp_path / name, text)


def test_names_without_captions_are_not_captions(folder):
    assert read(folder / "t.txt", "a.jpg#0\tA dog.\nb.jpg#0\t\nc.jpg#0\t\n")[0] == {"a": "A dog."}
    with pytest.raises(FormatError, match="a picture's name for a caption: 2"):
        read(folder / "t.txt", "a.jpg#0\nimages/b.jpg\n")


def field(number, data):
    """Of a protocol buffer."""
    length, size = len(data), b""
    while length > 127:
        length, size = length >> 7, size + bytes([length & 127 | 128])
    return bytes([number << 3 | 2]) + size + bytes([length]) + data


def img2dataset(folder, layout, kind):
    """Three rows, of which one failed to download. Returns the others' (picture, caption)."""
    log = [
        {"caption": f"House {n}", "url": f"{n}.jpg", "key": f"00000000{n}", "status": status}
        for n, status in enumerate(["success", "failed_to_download", "success"])
    ]
    done = {row["key"]: (row["key"].encode() * 20, row) for row in log[::2]}
    files = {
        f"{key}.{suffix}": data
        for key, (image, row) in done.items()
        for suffix, data in {
            kind: image,
            "json": json.dumps(row).encode(),
            "txt": row["caption"].encode(),
        }.items()
    }
    if layout == "parquet":
        log = [row | {kind: done.get(row["key"], [None])[0]} for row in log]
    elif layout == "files":
        (folder / "00000").mkdir()
        for name, data in files.items():
            (folder / "00000" / name).write_bytes(data)
    elif layout == "webdataset":
        save_tar(folder / "00000.tar", files)
    else:
        with (folder / "00000.tfrecord").open("wb") as file:
            for key, (image, row) in done.items():
                values = {"key": key.encode(), kind: image, "txt": row["caption"].encode()}
                features = {name: field(1, field(1, data)) for name, data in values.items()}
                features["width"] = field(3, field(1, b"\x40"))
                pairs = (field(1, n.encode()) + field(2, f) for n, f in features.items())
                record = field(1, b"".join(field(1, pair) for pair in pairs))
                file.write(struct.pack("<QI", len(record), 0) + record + bytes(4))
    pq.write_table(pa.Table.from_pylist(log), folder / "00000.parquet")
    (folder / "00000_stats.json").write_text('{"count": 3}')
    return [(image, (row["caption"],)) for image, row in done.values()]


def save_tar(path, files, mode="w"):
    with tarfile.open(path, mode) as archive:
        for name, data in files.items():
            (header := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(header, io.BytesIO(data))


@pytest.mark.parametrize("layout", ["parquet", "files", "webdataset", "tfrecord"])
@pytest.mark.parametrize("kind", ["jpg", "webp"])
@pytest.mark.parametrize("given", ["", "00000.parquet"])
def test_img2dataset_gives_each_downloaded_example_once(tmp_path, layout, kind, given):
    expected, report = img2dataset(tmp_path, layout, kind), Report()
    records = read_examples(tmp_path / given, report=report)
    found = [(r.image.read_bytes() if layout == "files" else r.image, r.captions) for r in records]
    assert found == expected
    assert not report.failures


def test_parquet_finds_pictures_under_any_column_name(folder):
    path, image = folder / "t.parquet", (folder / "a.jpg").read_bytes()
    pq.write_table(pa.table({"md5": [bytes(16)], "scan": [image], "text": ["A dog."]}), path)
    assert [record.image for record in read_examples(path)] == [image]
    pq.write_table(pa.table({"Bild": ["b.jpg"], "text": ["A dog."]}), path)
    assert read(path)[0] == {"b": "A dog."}


def repeated(value, count):
    return pa.DictionaryArray.from_arrays(pa.array([0] * count, pa.int32()), pa.array([value]))


@pytest.mark.parametrize("shape", ["text", "list", "struct", "unnamed", "empty rows"])
def test_a_small_parquet_that_unpacks_to_gigabytes_is_refused(tmp_path, shape):
    texts, images = repeated("w" * 10**6, 2000), repeated(bytes(10**6), 2000)
    columns = {
        "text": {"captions": texts},
        "list": {"captions": pa.ListArray.from_arrays([0, 2000], texts)},
        "struct": {"image": pa.StructArray.from_arrays([images], ["bytes"]), "text": ["x"] * 2000},
        "unnamed": {"scan": images, "text": ["x"] * 2000},
        "empty rows": {"captions": pa.nulls(3_000_000, pa.string())},
    }
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table(columns[shape]), path, compression="zstd", store_schema=False)
    with pytest.raises(FormatError, match=r"t\.parquet: .*unpack to over"):
        next(read_examples(path))


def test_shared_prefixes_count_in_full(tmp_path):
    def save(captions):
        encoding = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
        pq.write_table(
            pa.table({"captions": captions}), tmp_path / "t.parquet", compression="zstd", **encoding
        )
        return tmp_path / "t.parquet"

    assert len(list(read_examples(save(["A dog.", "A dove."])))) == 2
    with pytest.raises(FormatError, match="unpack to over"):
        next(read_examples(save(["w" * 10**6] * 50)))


def test_a_workbook_and_a_tar_have_the_same_limit(tmp_path):
    zeros = bytes(48 * 1024**2)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", zeros)
    save_tar(tmp_path / "t.tar.gz", {"a.txt": b"A dog.", "a.jpg": zeros}, "w:gz")
    for name in ("t.xlsx", "t.tar.gz"):
        with pytest.raises(FormatError, match="unpack to over"):
            next(read_examples(tmp_path / name))


@pytest.mark.parametrize("verdict", ["no", "redo", False, 0])
def test_a_row_that_is_not_approved_is_left_out_of_a_table_without_fingerprints(folder, verdict):
    rows = zip("abc", (verdict, "x", ""), strict=True)
    table = [{"image": f"{name}.jpg", "caption": "A dog.", "approved": v} for name, v in rows]
    found, report = read(folder / "t.jsonl", "\n".join(map(json.dumps, table)))
    assert (list(found), sum(report.passed_over.values())) == (["b", "c"], 1)


def test_an_error_value_is_not_scored_as_a_caption(tmp_path):
    (tmp_path / "t.csv").write_text("image,caption\na.jpg,A dog.\na.jpg,#N/A\nb.jpg,#REF!\n")
    assert read_captions(tmp_path / "t.csv") == {"a.jpg": ["A dog."], "b.jpg": [""]}
