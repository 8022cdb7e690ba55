import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import awkward
import pytest
from awkward import difference, picture
from hypothesis import given
from hypothesis import strategies as st
from programs import needs_exiftool

from cutline.errors import FormatError
from cutline.formats import (
    ReadOptions,
    Report,
    SidecarWriter,
    WriteOptions,
    load_image,
    read_examples,
    save_caption,
)
from cutline.formats.files import one_line
from cutline.formats.sidecars import xmp
from cutline.formats.sidecars.saving import alt_text
from cutline.jobs.run import apply_review

KINDS = ["txt", "xmp", pytest.param("embed", marks=needs_exiftool)]
MARKUP = '<b>Café</b> &amp; "犬" ]]> $x -all='
LIGHTROOM = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"
 xmp:CreateDate="2001-02-03T04:05:06" xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/"
 crs:Exposure2012="+0.35" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:lr="http://ns.adobe.com/lightroom/1.0/">
<dc:subject><rdf:Bag><rdf:li>Oslo</rdf:li><rdf:li>Dog</rdf:li></rdf:Bag></dc:subject>
<lr:hierarchicalSubject><rdf:Bag><rdf:li>Places|Oslo</rdf:li></rdf:Bag></lr:hierarchicalSubject>
</rdf:Description></rdf:RDF></x:xmpmeta>
<?xpacket end="w"?>"""


@pytest.fixture
def photo(tmp_path):
    picture().save(tmp_path / "a.b.jpg")
    return tmp_path / "a.b.jpg"


def write(image, caption, keywords=(), kind="txt", **options):
    return SidecarWriter(WriteOptions(kind, **options)).write(image, caption, keywords)


def learnt(image):
    return [text for record in read_examples(image.parent) for text in record.captions]


def exiftool(*arguments):
    return subprocess.check_output(["exiftool", *arguments])


def tags(path):
    found = json.loads(exiftool("-json", "-XMP:all", "-Warning", path))[0]
    return {
        name: value for name, value in found.items() if name not in ("SourceFile", "XMPToolkit")
    }


def edit(image, kind, text):
    """As a person would, in another program."""
    if kind == "txt":
        image.with_suffix(".txt").write_text(text)
    elif kind == "xmp":
        path = Path(f"{image}.xmp")
        packet = path.read_bytes() if path.exists() else b""
        path.write_bytes(xmp.merge(packet, {xmp.DESCRIPTION: (text,)}))
    else:
        exiftool("-overwrite_original", f"-XMP:Description={text}", image)


@pytest.mark.parametrize("kind", KINDS)
def test_a_draft_is_not_learnt_until_edited_and_then_is_kept(photo, kind):
    assert write(photo, "First", kind=kind)
    assert learnt(photo) == []
    assert not write(photo, "Second", kind=kind)
    assert write(photo, "Third", kind=kind, overwrite="machine")
    assert SidecarWriter(WriteOptions(kind)).existing(photo).machine == ("Third",)
    edit(photo, kind, "Third, edited")
    assert not write(photo, "Fourth", kind=kind, overwrite="machine")
    assert learnt(photo) == ["Third, edited"]
    assert write(photo, "Fifth", kind=kind, overwrite="all")
    assert learnt(photo) == []


@pytest.mark.parametrize("kind", KINDS)
def test_appending_happens_once_and_only_the_persons_part_is_learnt(photo, kind):
    edit(photo, kind, "Mine.")
    assert write(photo, "Draft.", kind=kind, append=True)
    assert not write(photo, "Again.", kind=kind, append=True)
    assert write(photo, "Newer.", kind=kind, append=True, overwrite="machine")
    existing = SidecarWriter(WriteOptions(kind)).existing(photo)
    assert existing.machine == (("Newer.",) if kind == "txt" else ("Mine. Newer.",))
    assert learnt(photo) == ["Mine."]


def test_text_is_one_utf8_line_by_the_template(photo):
    write(photo, "Café\n{keywords}", ["a", "b"], extension="cap", trigger="ohwx")
    assert photo.with_suffix(".cap").read_bytes() == "ohwx, Café {keywords}\n".encode()
    options = WriteOptions(template="{trigger}, {caption}, {keywords}")
    assert (options.line("Dog", ["a", "b"]), options.line("Dog", [])) == ("Dog, a, b", "Dog")


@pytest.mark.parametrize(
    "options",
    [
        {"extension": "JPG"},
        {"extension": "../x"},
        {"template": "{nope}"},
        {"kind": "xmp", "trigger": "x"},
    ],
)
def test_harmful_options_are_refused(options):
    with pytest.raises(FormatError):
        WriteOptions(**options)


def test_clashes_are_reported_by_the_plan(photo):
    picture().save(rival := photo.with_suffix(".png"))
    picture().save(other := photo.with_name("c.jpg"))
    report = Report()
    assert SidecarWriter(WriteOptions()).plan([photo, rival, other], report) == [other]
    assert [name for name, _ in report.failures] == [str(photo), str(rival)]
    assert SidecarWriter(WriteOptions("xmp")).plan([photo, rival], report) == [photo, rival]


@pytest.mark.parametrize("step", range(3))
def test_a_kill_at_any_step_leaves_whole_files_and_no_unmarked_draft(photo, monkeypatch, step):
    write(photo, "Old")
    swap, calls = Path.replace, iter(range(9))

    def dying(self, target):
        if next(calls) == step:
            raise KeyboardInterrupt
        return swap(self, target)

    monkeypatch.setattr(Path, "replace", dying)
    with pytest.raises(KeyboardInterrupt):
        write(photo, "New", overwrite="machine")
    assert photo.with_suffix(".txt").read_text() in ("Old\n", "New\n")
    assert learnt(photo) == []
    assert not list(photo.parent.rglob("*.part"))


@needs_exiftool
def test_exiftool_reads_a_merged_sidecar_with_nothing_lost(photo):
    exiftool("-overwrite_original", "-IPTC:Keywords=Inside", photo)
    (sidecar := photo.with_suffix(".xmp")).write_text(LIGHTROOM, "utf-8")
    before = tags(sidecar)
    assert write(photo, MARKUP, ["dog", "grass"], "xmp") == [sidecar]
    assert tags(sidecar) == before | {
        "Description": MARKUP,
        "AltTextAccessibility": MARKUP,
        "Draft": MARKUP,
        "Added": "grass",
        "Subject": ["Oslo", "Dog", "Inside", "grass"],
        "HierarchicalSubject": ["Places|Oslo", "Dog", "Inside", "grass"],
    }
    assert not Path(f"{photo}.xmp").exists()


@needs_exiftool
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".heic", ".avif"])
def test_embedding_keeps_pixels_date_and_other_tags(tmp_path, suffix):
    image = tmp_path / f"-é{suffix}"
    awkward.save_heic(picture(), image) if suffix == ".heic" else picture().save(image)
    exiftool("-overwrite_original", "-XMP:Rating=3", "-XMP:Subject=Old", image)
    pixels, date = load_image(image), image.stat().st_mtime_ns
    write(image, MARKUP, ["new"], "embed")
    found = tags(image)
    assert (found["Description"], found["Rating"]) == (MARKUP, 3)
    assert sorted(found["Subject"]) == ["Old", "new"]
    assert difference(load_image(image), pixels) == 0
    assert image.stat().st_mtime_ns == date
    assert list(tmp_path.iterdir()) == [image]
    assert SidecarWriter(WriteOptions("xmp")).existing(image).machine == (MARKUP,)


@needs_exiftool
@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
@pytest.mark.parametrize(
    "tag", ["XMP:Description", "IPTC:Caption-Abstract", "EXIF:ImageDescription"]
)
def test_an_embedded_description_is_learnt_and_kept(tmp_path, tag, suffix):
    picture().save(image := tmp_path / f"a{suffix}")
    exiftool("-overwrite_original", f"-{tag}=Café Müller", image)
    assert learnt(image) == ["Café Müller"]
    assert not write(image, "Draft", kind="xmp", overwrite="machine")


@needs_exiftool
def test_a_draft_that_a_photo_manager_copied_about_is_still_a_draft(photo):
    write(photo, "Draft", kind="xmp")
    exiftool("-overwrite_original", "-MWG:Description=Draft", photo)
    exiftool("-overwrite_original", "-Rating=5", f"{photo}.xmp")
    assert learnt(photo) == []


def test_a_raw_and_its_jpeg_share_one_caption(photo):
    awkward.save_dng(picture(), raw := photo.with_suffix(".DNG"))
    assert write(photo, "Both", kind="xmp") == [Path(f"{photo}.xmp"), Path(f"{raw}.xmp")]
    assert write(photo, "Both") == [photo.with_suffix(".txt")]


def test_other_languages_and_a_persons_alt_text_stay(photo):
    (sidecar := photo.with_suffix(".xmp")).write_bytes(
        xmp.merge(b"", {xmp.DESCRIPTION: ("Old",), xmp.ALT_TEXT: ("My alt text",)}).replace(
            b"Old</rdf:li>", b'Old</rdf:li><rdf:li xml:lang="de">Hund</rdf:li>'
        )
    )
    write(photo, "New", kind="xmp", overwrite="all")
    values = xmp.read(sidecar.read_bytes())
    assert (values[xmp.DESCRIPTION], values[xmp.ALT_TEXT]) == (("New", "Hund"), ("My alt text",))


def test_immichs_second_description_counts_and_is_kept_in_step(photo):
    (sidecar := Path(f"{photo}.xmp")).write_bytes(xmp.merge(b"", {xmp.TIFF_DESCRIPTION: ("Mine",)}))
    assert not write(photo, "New", kind="xmp")
    write(photo, "New", kind="xmp", overwrite="all")
    assert xmp.read(sidecar.read_bytes())[xmp.TIFF_DESCRIPTION] == ("New",)


@pytest.mark.parametrize("content", [LIGHTROOM[:300], "<svg/>"])
def test_a_damaged_sidecar_is_never_replaced(photo, content):
    (sidecar := photo.with_suffix(".xmp")).write_text(content, "utf-8")
    with pytest.raises(FormatError, match=r"a\.b\.xmp: .*mend or remove"):
        write(photo, "New", kind="xmp", overwrite="all")
    assert sidecar.read_text("utf-8") == content


def test_what_cannot_be_read_for_certain_is_not_rewritten(photo):
    photo.with_suffix(".txt").write_bytes("Собака бежит по пляжу.".encode("cp1251"))
    with pytest.raises(FormatError, match="not UTF-8"):
        write(photo, "New", append=True)
    picture().save(photo, xmp=LIGHTROOM[:300].encode())
    with pytest.raises(FormatError, match="cannot read its metadata: damaged XMP"):
        write(photo, "New", kind="embed")


@pytest.mark.parametrize("kind", ["txt", "xmp"])
def test_approving_and_undoing(photo, kind):
    [sidecar] = write(photo, "Same words", kind=kind)
    before = sidecar.read_bytes()
    saved = save_caption(photo, "Same words", kind)
    assert learnt(photo) == ["Same words"]
    saved.undo()
    assert (learnt(photo), sidecar.read_bytes()) == ([], before)
    saved = save_caption(photo, "Better words", kind)
    edit(photo, kind, "Later work")
    with pytest.raises(FormatError, match="changed since"):
        saved.undo()


@given(st.text(min_size=1).map(one_line).filter(bool))
def test_any_caption_survives_xmp(caption):
    packet = xmp.merge(LIGHTROOM.encode(), {xmp.DESCRIPTION: (caption,), xmp.KEYWORDS: (caption,)})
    assert xmp.read(packet)[xmp.DESCRIPTION] == (caption,)
    assert xmp.merge(packet, {xmp.KEYWORDS: (caption,)}) == packet


@given(st.lists(st.sampled_from(["dog ", "grass. ", "犬" * 90, "2.5 "]), max_size=120).map("".join))
def test_alt_text_is_a_start_within_the_limit(description):
    short = alt_text(description)
    assert len(short) <= 250
    assert description.startswith(short.removesuffix("…"))
    assert short == description or len(description) > 250


@pytest.mark.parametrize("kind", ["txt", "xmp"])
def test_apply_lists_no_folder_again_for_rows_that_alternate(photo, monkeypatch, kind):
    listed, iterdir = Counter(), Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda path: listed.update([path]) or iterdir(path))

    def listings(each):
        top = photo.with_name(str(each))
        names = [f"{folder}/{number}.jpg" for number in range(each) for folder in range(20)]
        for name in names:
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(photo, top / name)
        table = top / "t.csv"
        table.write_text("image,caption\n" + "".join(f"{name},A dog.\n" for name in names))
        listed.clear()
        tally = apply_review(table, WriteOptions(kind), ReadOptions(), False, print)
        assert tally.written == len(names)
        return listed.total()

    assert 20 <= listings(1) == listings(4)


def test_a_template_leaves_no_full_stop_before_a_comma():
    options = WriteOptions("txt", template="{caption}, {keywords}")
    assert options.line("A red kite.", ["kite", "sky"]) == "A red kite, kite, sky"
    assert options.line("A red kite.", []) == "A red kite."
