"""What a picture holds is seen in every container, and survives both kinds of writing."""

import io
import json
import os
import re
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import awkward
import numpy as np
import pyarrow
import pytest
from awkward import picture
from hypothesis import given
from hypothesis import strategies as st
from PIL import PngImagePlugin
from programs import needs_exiftool, needs_exiv2

from cutline.errors import FormatError
from cutline.formats import (
    ReadOptions,
    Report,
    SidecarWriter,
    WriteOptions,
    provenance,
    read_examples,
)
from cutline.formats.images import containers
from cutline.formats.images.containers import Span
from cutline.formats.sidecars import embedded, exiftool, xmp
from cutline.formats.sidecars.boilerplate import is_signature

XMP_KINDS = ["xmp", pytest.param("embed", marks=needs_exiftool)]
WORDS = "Grandmother at the old mill, summer 1962"
PACKET = xmp.merge(b"", {xmp.DESCRIPTION: (WORDS,), xmp.KEYWORDS: ("family",)})
EXIF = awkward.exif(ImageDescription=WORDS).tobytes()
TIFF = EXIF[6:]


def saved(form, **options):
    picture().save(buffer := io.BytesIO(), form, **options)
    return buffer.getvalue()


def jpeg(*segments, trailer=b""):
    added = b"".join(struct.pack(">BBH", 255, n, len(body) + 2) + body for n, body in segments)
    return b"\xff\xd8" + added + saved("JPEG")[2:] + trailer


def png(name, body):
    """With a chunk after the pixels."""
    chunk = struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
    return saved("PNG")[:-12] + chunk + saved("PNG")[-12:]


def raw_profile(kind, data):
    text = f"\n{kind}\n{len(data):8}\n{data.hex()}\n".encode()
    return png(b"zTXt", f"Raw profile type {kind}\0\0".encode() + zlib.compress(text))


def iptc(caption):
    return b"\x1c\2\0\0\2\0\4" + struct.pack(">BBBH", 28, 2, 120, len(caption)) + caption


def resource(number, body):
    return b"8BIM" + struct.pack(">H2xI", number, len(body)) + body + bytes(len(body) % 2)


def psd(resources):
    return b"8BPS\0\1" + bytes(24) + struct.pack(">I", len(resources)) + resources + bytes(8)


def box(name, body):
    return struct.pack(">I", len(body) + 8) + name + body


def extended_xmp():
    guid, start = b"0123456789ABCDEF" * 2, b"http://ns.adobe.com/xmp/extension/\0"
    note = b'<rdf:Description xmlns:n="http://ns.adobe.com/xmp/note/" n:HasExtendedXMP="%s"/>'
    main = xmp.merge(b"", {}).replace(b"/></x:", b">" + note % guid + b"</rdf:RDF></x:")
    parts = [
        (0xE1, start + guid + struct.pack(">II", len(PACKET), at) + PACKET[at : at + 200])
        for at in range(0, len(PACKET), 200)
    ]
    return jpeg((0xE1, b"http://ns.adobe.com/xap/1.0/\0" + main), *parts[::-1])


def user_comment(data):
    block = awkward.exif()
    block.get_ifd(0x8769)[37510] = data
    return saved("JPEG", exif=block)


def described(text, **more):
    return saved("JPEG", exif=awkward.exif(ImageDescription=text.encode(), **more))


def png_text(keyword):
    (info := PngImagePlugin.PngInfo()).add_itxt(keyword, WORDS, zip=True)
    return saved("PNG", pnginfo=info)


JXL = box(b"JXL ", b"\r\n\x87\n")
CANON = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
HOLDERS = {
    "raw-xmp.png": raw_profile("xmp", PACKET),
    "raw-iptc.png": raw_profile("iptc", iptc(WORDS.encode())),
    "raw-8bim.png": raw_profile("8bim", resource(1028, iptc(WORDS.encode()))),
    "raw-exif.png": raw_profile("exif", EXIF),
    "text-xmp.png": png(b"tEXt", b"XML:com.adobe.xmp\0" + PACKET),
    "exif.png": png(b"eXIf", TIFF),
    "description.png": png_text("Description"),
    "comment.png": png_text("Comment"),
    "extended.jpg": extended_xmp(),
    "wide.jpg": saved("JPEG", xmp=PACKET.decode().encode("utf-16-be")),
    "comment.jpg": saved("JPEG", comment=WORDS),
    "user.jpg": user_comment(b"ASCII\0\0\0" + WORDS.encode()),
    "user-le.jpg": user_comment(b"UNICODE\0" + WORDS.encode("utf-16-le")),
    "user-be.jpg": user_comment(b"UNICODE\0" + WORDS.encode("utf-16-be")),
    "windows.jpg": saved("JPEG", exif=awkward.exif(XPComment=f"{WORDS}\0".encode("utf-16-le"))),
    "trailer.jpg": jpeg(trailer=iptc(WORDS.encode())),
    "a.webp": saved("WEBP", xmp=PACKET),
    "a.avif": saved("AVIF", exif=EXIF),
    "xmp.avif": saved("AVIF", xmp=PACKET),
    "big.tif": saved("TIFF", big_tiff=True, description=WORDS),
    "a.ppm": saved("PPM").replace(b"P6\n", f"P6\n# {WORDS}\n".encode(), 1),
    "a.pbm": f"P4 8 #{WORDS}\n4\n#No\n".encode(),  # the second is its pixels
    "a.gif": saved("GIF", comment=WORDS),
    "a.jp2": saved("JPEG2000") + box(b"uuid", b"JpgTiffExif->JP2" + TIFF),
    "xmp.psd": psd(resource(1005, b"odd") + resource(1060, PACKET)),
    "iptc.psd": psd(resource(1028, iptc(WORDS.encode()))),
    "a.raf": b"FUJIFILMCCD-RAW ".ljust(84) + struct.pack(">II", 92, 9999) + described(WORDS),
    "a.rw2": b"IIU\0" + struct.pack("<IHHHIII", 8, 1, 46, 7, 9999, 26, 0) + described(WORDS),
    "a.orf": b"MMOR" + TIFF[4:],
    "a.mrw": b"\0MRM" + bytes(4) + b"\0TTW" + bytes(4) + TIFF,
    "a.x3f": b"FOVb" + bytes(300) + described(WORDS),
    "a.cr3": box(b"ftyp", b"crx ") + box(b"moov", box(b"uuid", CANON + box(b"CMT1", TIFF))),
    "a.jxl": JXL + box(b"brob", b"xml " + pyarrow.compress(PACKET, "brotli", asbytes=True)),
}


def put(folder, name, data):
    (folder / name).write_bytes(data)
    return folder / name


def write(image, kind, caption="A draft.", **options):
    return SidecarWriter(WriteOptions(kind, **options)).write(image, caption, ["new"])


def learnt(folder, **options):
    report = Report()
    try:
        return [
            t for r in read_examples(folder, ReadOptions(**options), report) for t in r.captions
        ]
    except FormatError:
        assert not report.failures
        return []


def tags(path):
    return json.loads(subprocess.check_output(["exiftool", "-json", "-struct", path]))[0]


def set_tags(path, *assignments):
    subprocess.run(["exiftool", "-q", "-overwrite_original", *assignments, path], check=True)


def written(image, kind):
    return Path(f"{image}.xmp") if kind == "xmp" else image


@pytest.mark.parametrize("kind", ["xmp", "embed"])
@pytest.mark.parametrize("name", HOLDERS)
def test_a_persons_words_are_seen_and_kept_in_every_container(tmp_path, name, kind):
    image = put(tmp_path, name, HOLDERS[name])
    assert SidecarWriter(WriteOptions(kind)).existing(image).person == (WORDS,)
    assert not write(image, kind, overwrite="machine")
    assert (list(tmp_path.iterdir()), image.read_bytes()) == ([image], HOLDERS[name])


@pytest.mark.parametrize(("comment", "kept"), [(WORDS, (WORDS,)), ("kV=120 mA=30", ()), ("", ())])
def test_a_dicom_comment_is_not_outranked_and_not_learnt(tmp_path, comment, kept):
    pytest.importorskip("pydicom")
    image = tmp_path / "a.dcm"
    awkward.save_dicom(np.zeros((8, 8), np.uint16), image, ImageComments=comment)
    assert SidecarWriter(WriteOptions("xmp")).existing(image).person == kept
    assert bool(write(image, "xmp")) == (not kept)
    assert learnt(tmp_path) == []


@given(st.sampled_from(sorted(HOLDERS)), st.integers(0, 400), st.binary(max_size=6), st.booleans())
def test_a_damaged_container_raises_nothing(tmp_path_factory, name, at, noise, cut):
    data = HOLDERS[name][:at] + noise + (b"" if cut else HOLDERS[name][at + len(noise) :])
    image = put(tmp_path_factory.getbasetemp(), "damaged", data)
    assert embedded.read(image).as_sidecar()
    assert provenance.picture_fingerprint(image)


@needs_exiftool
@pytest.mark.parametrize("name", ["raw-xmp.png", "extended.jpg"])
def test_appending_keeps_the_words_and_their_keyword(tmp_path, name):
    write(image := put(tmp_path, name, HOLDERS[name]), "embed", append=True)
    found = tags(image)
    assert (found["Description"], found["Subject"]) == (f"{WORDS} A draft.", ["family", "new"])


@pytest.mark.parametrize(
    "text",
    [
        "🎂🎉❤️",
        "P20451",
        "Processed with VSCO with a6 preset. Nan at 90, Whitby",
        "My digital camera",
        "DCIM/100 is where the wedding is",
        "Dav",
        "Final score: 3 to 1 at home",
    ],
)
def test_unusual_words_are_a_persons(tmp_path, text):
    image = put(tmp_path, "a.jpg", described(text))
    assert not write(image, "xmp", overwrite="machine")
    assert learnt(tmp_path) == [text]


@pytest.mark.parametrize(
    "data",
    [
        described("CameraID=0\nFrameCount=12\nconfigFilename=night.agc\nVersion=AGC8.4"),
        described('{"shape": [64, 96, 3]}'),
        *map(described, ["DCF 1.0", "Minolta DSC", "GE DIGITAL CAMERA", "null"]),
        described("GC-X1E Image", Model="GC-X1E"),
        saved("JPEG", comment="CREATOR: gd-jpeg v1.0 (using IJG JPEG v80), quality = 85"),
        saved("JPEG", comment="Lavc58.54.100"),
        saved("JPEG", comment="LEAD Technologies Inc. V1.01"),
        user_comment(b"ASCII\0\0\0a cat, best quality\nSteps: 20, Sampler: Euler, Seed: 7"),
    ],
    ids=lambda _: "",
)
def test_a_machines_text_is_not_learnt_and_the_picture_is_captioned(tmp_path, data):
    image = put(tmp_path, "a.jpg", data)
    assert learnt(tmp_path) == []
    assert write(image, "xmp")


@pytest.mark.parametrize("kind", XMP_KINDS)
def test_text_replaced_on_a_guess_can_be_recovered(tmp_path, kind):
    packet = xmp.merge(b"", {xmp.DESCRIPTION: ("Untitled",)})
    image = put(tmp_path, "a.jpg", saved("JPEG", xmp=packet))
    write(image, kind)
    write(image, kind, "Another draft.", overwrite="machine")
    [values] = embedded.read(image).blocks() if kind == "embed" else [sidecar_values(image)]
    assert (values[xmp.DESCRIPTION], values[xmp.REPLACED]) == (("Another draft.",), ("Untitled",))


@needs_exiftool
def test_appending_to_one_description_does_not_lose_another(tmp_path):
    data = saved("JPEG", xmp=PACKET, exif=awkward.exif(ImageDescription="An older note"))
    write(image := put(tmp_path, "a.jpg", data), "embed", append=True)
    assert tags(image)["Replaced"] == ["An older note"]


def test_a_write_in_place_that_is_cut_short_leaves_a_whole_spare(tmp_path, monkeypatch):
    [sidecar] = write(image := put(tmp_path, "a.jpg", saved("JPEG")), "txt")
    (tmp_path / "link").hardlink_to(sidecar)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(shutil, "copyfileobj", None)
        write(image, "txt", "Another draft.", overwrite="all")
    with pytest.raises(FormatError, match=r"cut short; copy a\.txt\.cutline-new"):
        write(image, "txt", "A third.", overwrite="all")
    assert (tmp_path / "a.txt.cutline-new").read_text() == "Another draft.\n"


def sidecar_values(image):
    return xmp.read(Path(f"{image}.xmp").read_bytes())


@needs_exiftool
@pytest.mark.parametrize("kind", ["xmp", "embed"])
@pytest.mark.parametrize("text", ["OLYMPUS DIGITAL CAMERA", " " * 31])
def test_immich_shows_the_caption_and_not_the_cameras_text(tmp_path, text, kind):
    write(image := put(tmp_path, "a.jpg", described(text)), kind, "Café.")
    shown = tags(image) | tags(written(image, kind))  # as Immich merges them
    assert (shown["ImageDescription"], shown.get("Replaced", [""])) == ("Café.", [text.strip()])
    assert learnt(tmp_path) == []


@needs_exiftool
def test_imagej_keeps_the_description_that_gives_its_layout(tmp_path):
    layout = "ImageJ=1.53t\nimages=1\nunit=micron"
    write(image := put(tmp_path, "a.tif", saved("TIFF", description=layout)), "embed")
    assert embedded.read(image).exif[0][xmp.TIFF_DESCRIPTION] == (layout,)
    assert tags(image)["Description"] == "A draft."


@needs_exiftool
def test_a_new_sidecar_starts_from_what_the_photograph_holds(tmp_path):
    image = put(tmp_path, "a.jpg", saved("JPEG"))
    face = "{RegionList=[{Name=Nan,Type=Face,Area={X=0.5,Y=0.5,W=0.1,H=0.1}}]}"
    set_tags(
        image,
        *("-XMP:Rating=4", f"-XMP-mwg-rs:RegionInfo={face}", "-EXIF:Artist=The studio"),
        *("-IPTC:CopyrightNotice=All rights", "-IPTC:City=Whitby", "-XMP-GCamera:MicroVideo=1"),
        *("-EXIF:DateTimeOriginal=1962:07:01 12:00:00", "-XMP:CreateDate=2020:01:01 00:00:00"),
    )
    [sidecar] = write(image, "xmp")
    found = tags(sidecar)
    assert [found[name] for name in ("Rating", "Creator", "Rights", "City", "RegionInfo")] == [
        *(4, ["The studio"], "All rights", "Whitby"),
        tags(image)["RegionInfo"],
    ]
    assert not found.keys() & {"CreateDate", "DateTimeOriginal", "MicroVideo", "Warning"}


@needs_exiv2
@pytest.mark.parametrize("kind", XMP_KINDS)
def test_exiv2_reads_what_we_write(tmp_path, kind):
    image = put(tmp_path, "a.jpg", saved("JPEG", xmp=PACKET))
    write(image, kind, "<Café> & 犬", overwrite="all")
    command = ["exiv2", "-K", "Xmp.dc.description", "-K", "Xmp.dc.subject", "-Pv"]
    done = subprocess.run([*command, written(image, kind)], capture_output=True, encoding="utf-8")
    assert (done.stdout, done.stderr) == ('lang="x-default" <Café> & 犬\nfamily, new\n', "")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-16-le", "utf-32"])
def test_a_sidecar_in_a_wide_encoding_is_read_and_merged(tmp_path, encoding):
    image = put(tmp_path, "a.jpg", saved("JPEG"))
    put(tmp_path, "a.jpg.xmp", PACKET.decode().encode(encoding))
    assert learnt(tmp_path) == [WORDS]
    write(image, "xmp", overwrite="all")
    assert sidecar_values(image)[xmp.KEYWORDS] == ("family", "new")


@pytest.mark.parametrize(
    ("name", "sidecar"),
    [
        ("IMG_1.jpg", "IMG_1.jpg.json"),
        ("IMG_1.jpg", "IMG_1.jpg.supplemental-metadata.json"),
        ("IMG_1-edited.jpg", "IMG_1.jpg.suppl.json"),
        ("IMG_1(2).jpg", "IMG_1.jpg.supplemental-metadata(2).json"),
        ("x" * 47 + ".jpg", "x" * 46 + ".json"),
    ],
)
def test_google_takeout(tmp_path, name, sidecar):
    image = put(tmp_path, name, saved("JPEG"))
    put(tmp_path, "IMG_1(1).jpg", saved("JPEG"))  # another picture, with no description
    put(tmp_path, sidecar, json.dumps({"title": name, "description": WORDS}).encode())
    assert learnt(tmp_path) == [WORDS]
    assert not write(image, "xmp")


def heic(folder, more):
    awkward.save_heic(picture(), image := folder / "a.heic")
    return put(folder, image.name, image.read_bytes() + more)


@needs_exiftool
@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda f: put(f, "a.jpg", jpeg((0xEB, b"JP\0\1\0\0\0\1" + box(b"jumb", SIGNED)))), "C2PA"),
        (lambda f: put(f, "a.png", png(b"caBX", box(b"jumb", SIGNED))), "C2PA"),
        (lambda f: heic(f, box(b"mpvd", box(b"ftyp", b"mp42"))), "motion photo"),
    ],
)
def test_what_a_write_would_harm_is_refused_by_name_and_gets_a_sidecar(tmp_path, make, reason):
    image, report = make(tmp_path), Report()
    assert SidecarWriter(WriteOptions("embed")).plan([image], report) == []
    [(name, problem)] = report.failures
    assert name == str(image) and reason in problem and "--write xmp" in problem
    assert write(image, "xmp")


SIGNED = box(b"jumd", b"c2pa" + bytes(12) + b"\3c2pa\0")


def test_a_gain_map_needs_a_recent_exiftool(tmp_path, monkeypatch):
    properties = box(b"iprp", box(b"auxC", b"urn:com:apple:photo:2020:aux:hdrgainmap"))
    image = put(tmp_path, "a.heic", box(b"ftyp", b"heic") + box(b"meta", bytes(4) + properties))
    monkeypatch.setattr(exiftool, "_version", lambda: 13.09)
    exiftool.check_writable(image)
    monkeypatch.setattr(exiftool, "_version", lambda: 13.08)
    with pytest.raises(FormatError, match="gain map"):
        exiftool.check_writable(image)


@needs_exiftool
def test_a_jpeg_motion_photo_keeps_its_video(tmp_path):
    video = box(b"ftyp", b"mp42") + box(b"mdat", bytes(range(256)))
    write(image := put(tmp_path, "a.jpg", jpeg(trailer=video)), "embed")
    assert image.read_bytes().endswith(b"\xff\xd9" + video)


@needs_exiftool
def test_what_only_exiftool_sees_is_not_replaced(tmp_path, monkeypatch):
    image = put(tmp_path, "a.jpg", data := saved("JPEG", xmp=PACKET))
    monkeypatch.setattr(containers, "blocks", lambda _: iter([("pixels", Span.of(b"same"))]))
    with pytest.raises(FormatError, match="could not read: 'Grandmother"):
        write(image, "embed")
    assert image.read_bytes() == data


@needs_exiftool
def test_a_write_that_loses_another_tag_is_thrown_away(tmp_path, monkeypatch):
    image = put(tmp_path, "a.jpg", data := described("SONY DSC", Artist="The studio"))
    run = exiftool._run
    monkeypatch.setattr(
        exiftool, "_run", lambda a, b, tags, removed: run(a, b, tags | {"EXIF:Artist": ()}, removed)
    )
    with pytest.raises(FormatError, match="IFD0:Artist"):
        write(image, "embed")
    assert (image.read_bytes(), list(tmp_path.iterdir())) == (data, [image])


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="needs Linux's extended attributes")
@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("kind", ["txt", *XMP_KINDS])
def test_owner_attributes_and_hard_links_are_kept(tmp_path, kind, linked):
    [target] = write(image := put(tmp_path, "a.jpg", saved("JPEG")), kind)
    owner = (1234, 5678) if os.geteuid() == 0 else (os.getuid(), os.getgid())
    os.chown(target, *owner)
    try:
        os.setxattr(target, "user.xdg.tags", b"family")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    if linked:
        (tmp_path / "link").hardlink_to(target)
    names = set(tmp_path.iterdir())
    write(image, kind, "Another draft.", overwrite="machine")
    status = target.stat()
    assert (status.st_uid, status.st_gid, status.st_nlink) == (*owner, 1 + linked)
    assert os.getxattr(target, "user.xdg.tags") == b"family"
    assert b"Another draft." in target.read_bytes()
    assert set(tmp_path.iterdir()) == names


@needs_exiftool
@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "GIF", "JPEG2000"])
def test_a_fingerprint_follows_the_pixels_and_not_the_metadata(tmp_path, form):
    image = put(tmp_path, "a", saved(form))
    picture(1).save(other := tmp_path / "b", form)
    before = provenance.picture_fingerprint(image)
    set_tags(image, "-XMP:Rating=5")
    assert provenance.picture_fingerprint(image) == before != provenance.picture_fingerprint(other)


def with_iptc(folder, caption):
    return put(folder, "a.jpg", jpeg((0xED, b"Photoshop 3.0\0" + resource(1028, iptc(caption)))))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Старая мельница на берегу реки", "cp1251"), ("Zürich", "cp1252")],
)
def test_iptc_in_a_legacy_encoding(tmp_path, text, encoding):
    with_iptc(tmp_path, text.encode(encoding))
    assert learnt(tmp_path) == [text]


def test_a_description_in_an_unclear_encoding_is_kept_and_asked_about(tmp_path):
    image = with_iptc(tmp_path, "Café Müller in ".encode() + b"Z\xfcrich")
    with pytest.raises(FormatError, match=r"a\.jpg: .*--encoding"):
        list(read_examples(tmp_path))
    assert not write(image, "xmp")
    with pytest.raises(FormatError, match="garble"):
        write(image, "xmp", append=True)


@pytest.mark.parametrize(
    ("text", "encoding"), [("Ναός", "iso8859_7"), ("Mühle am Fluß, café", "mac_roman")]
)
def test_the_encoding_of_a_short_description_has_to_be_named(tmp_path, text, encoding):
    with_iptc(tmp_path, text.encode(encoding))
    with pytest.raises(FormatError, match=r"a\.jpg: .*--encoding"):
        list(read_examples(tmp_path))
    assert learnt(tmp_path, encoding=encoding) == [text]


def test_an_encoders_version_in_a_comment_is_no_caption():
    assert is_signature("cmp3.10.3.2Lq3 0x756ffbf7")
    assert not is_signature("The harbour on 3.10.2019, at dusk")


@pytest.mark.parametrize(
    ("dataset", "kind"), [(25, "xmp"), (80, "xmp"), pytest.param(25, "embed", marks=needs_exiftool)]
)
def test_keywords_and_credits_in_an_unclear_encoding_are_not_hidden(
    tmp_path, run, library, dataset, kind
):
    block = b"\x1c\x02" + bytes([dataset, 0, 3]) + "Кот".encode("cp1251")
    image = put(tmp_path, "a.jpg", jpeg((0xED, b"Photoshop 3.0\0" + resource(1028, block))))
    before, target = image.read_bytes(), image if kind == "embed" else Path(f"{image}.xmp")
    command = "caption", image, "--library", library.path, "--write", kind, "--include-flagged"
    refused = run(*command)
    assert refused.status == 1 and re.search(r"a\.jpg: .*--encoding", refused.err)
    assert image.read_bytes() == before and not list(tmp_path.glob("*.xmp"))
    assert run(*command, "--encoding", "cp1251").status == 0
    assert "Кот".encode() in target.read_bytes()
