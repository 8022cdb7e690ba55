"""A flagged caption does not hold back good keywords."""

import subprocess
from dataclasses import replace

import awkward
import pytest
import toy
from programs import needs_exiftool

from cutline.captioner import Captioner
from cutline.formats.sidecars import embedded, xmp
from cutline.formats.sidecars.reading import Existing, in_metadata, read_xmp


@pytest.fixture(params=["xmp", pytest.param("embed", marks=needs_exiftool)])
def kind(request):
    return request.param


@pytest.fixture
def image(tmp_path):
    (tmp_path / "new").mkdir()
    toy.picture("red", "ball", 99).save(path := tmp_path / "new" / "a.jpg")
    return path


@pytest.fixture
def caption(run, library, image, kind, monkeypatch):
    """Run the command, whose draft is flagged and has these keywords. Gives its messages."""
    caption_many = Captioner.caption_many

    def caption(keywords, *more):
        def flagged(self, images):
            for result in caption_many(self, images):
                yield replace(result, needs_review=True, keywords=tuple(keywords.split()))

        monkeypatch.setattr(Captioner, "caption_many", flagged)
        status, _, err = run("caption", image, "--library", library.path, "--write", kind, *more)
        assert status == 0, err
        return err

    return caption


@pytest.fixture
def target(image, kind):
    return image if kind == "embed" else image.with_name("a.jpg.xmp")


def held(target):
    return read_xmp(target) if target.suffix == ".xmp" else embedded.read(target).blocks()[0]


def set_tags(path, *assignments):
    subprocess.run(["exiftool", "-q", "-overwrite_original", *assignments, path], check=True)


def files(image):
    return {path: (path.read_bytes(), path.stat().st_ino) for path in image.parent.iterdir()}


def test_only_the_keywords_are_written(caption, target, kind):
    err = caption("ball red")
    assert f"wrote 0 as {kind}; wrote only keywords for 1; 1 needs review." in err
    assert held(target) == dict.fromkeys((xmp.KEYWORDS, xmp.HIERARCHY, xmp.ADDED), ("ball", "red"))


def test_a_rerun_captions_again_and_changes_no_file(caption, image):
    caption("ball red")
    before, err = files(image), caption("ball red")
    assert ("Captioned 1 picture" in err, "only keywords" in err) == (True, False)
    assert files(image) == before


def test_new_keywords_replace_the_last_drafts(caption, target):
    caption("ball red")
    caption("ball toy")
    assert held(target) == dict.fromkeys((xmp.KEYWORDS, xmp.HIERARCHY, xmp.ADDED), ("ball", "toy"))


def test_include_flagged_adds_the_description(caption, target):
    caption("ball red")
    caption("ball toy", "--include-flagged")
    assert "red ball" in held(target)[xmp.DESCRIPTION][0]
    assert held(target)[xmp.KEYWORDS] == ("ball", "toy")


def test_apply_adds_the_description_and_the_corrected_keywords(caption, run, target, kind):
    caption("ball kite", "--output", table := target.with_name("r.csv"))
    table.write_text(table.read_text().replace("kite", "toy").replace("red ball", "fine ball"))
    assert run("apply", table, "--write", kind).status == 0
    assert "fine ball" in held(target)[xmp.DESCRIPTION][0]
    assert (held(target)[xmp.KEYWORDS], held(target).get(xmp.ADDED)) == (("ball", "toy"), None)


def test_a_table_without_keywords_leaves_them(caption, run, target, kind):
    caption("ball red")
    (table := target.with_name("r.csv")).write_text("image,caption\na.jpg,Mine\n")
    run("apply", table, "--write", kind)
    assert held(target)[xmp.DESCRIPTION] == ("Mine",)
    assert held(target)[xmp.KEYWORDS] == ("ball", "red")


@needs_exiftool
def test_a_persons_keywords_are_never_touched(caption, image, target):
    set_tags(image, "-Subject=Ball", "-Subject=red")
    caption("ball red toy round")
    set_tags(target, "-Subject+=Orla", "-HierarchicalSubject+=Things|toy")
    caption("kite")
    assert sorted(held(target)[xmp.KEYWORDS]) == ["Ball", "Orla", "kite", "red", "toy"]
    assert "Things|toy" in held(target)[xmp.HIERARCHY]
    assert held(target)[xmp.ADDED] == ("kite",)


@needs_exiftool
def test_a_keyword_that_a_person_deleted_stays_deleted(caption, target):
    caption("ball kite")
    set_tags(target, "-Subject-=kite", "-HierarchicalSubject-=kite")
    caption("ball kite red")
    assert held(target)[xmp.KEYWORDS] == ("ball", "red")


def test_a_persons_description_still_shows(caption, image, target):
    awkward.picture().save(image, exif=awkward.exif(ImageDescription="Nan at Whitby"))
    caption("ball", "--overwrite", "all")
    blocks = embedded.read(image).blocks() if target == image else [held(target)]
    assert in_metadata(blocks) == Existing(("Nan at Whitby",))
    assert held(target)[xmp.KEYWORDS] == ("ball",)


def test_a_dry_run_writes_nothing(caption, image, target):
    before, err = files(image), caption("ball", "--dry-run")
    assert f"{target} (keywords only)" in err
    assert "would write only keywords for 1" in err
    assert files(image) == before


def test_a_draft_with_no_keywords_writes_no_file(caption, image):
    before, err = files(image), caption("")
    assert ("Left 1 caption out of XMP" in err, "only keywords" in err) == (True, False)
    assert files(image) == before
