"""What the page's saves do to sidecars and to the library, and the words that explain a caption."""

import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cutline.errors import FormatError, LibraryError
from cutline.formats.sidecars import xmp
from cutline.formats.sidecars.editing import LastingListing, SidecarEditor
from cutline.formats.sidecars.reading import read_xmp
from cutline.methods import METHODS
from cutline.server.learning import Learner
from cutline.server.review import reasons
from cutline.server.review.items import doubtful_phrases
from cutline.text.stopwords import word_set

CAPTION = "A crimson juggling ball."


def test_a_save_does_not_wait_for_the_library_and_is_done_once(serve, inbox, library, monkeypatch):
    go, learn = threading.Event(), Learner.learn
    monkeypatch.setattr(Learner, "learn", lambda *given: go.wait(60) and learn(*given))
    client = serve(inbox)
    box = client.settled()["box.png"]
    for _ in range(2):
        assert client.change(box, caption=CAPTION)["pictures"][0]["sidecars"] == ["box.txt"]
    assert "changed elsewhere" in client.change(box, "two", caption="Late.")["failures"][box["id"]]
    assert (inbox / "box.txt").read_text() == f"{CAPTION}\n" and len(library) == 24
    assert not client.change(box, "again", caption=CAPTION)["failures"]  # it replaces nothing
    client.delete("/api/pictures/saves/again")
    go.set()
    client.settled()
    assert len(library) == 25
    client.delete("/api/pictures/saves/one")
    client.settled()
    assert len(library) == 24 and not (inbox / "box.txt").exists()


def test_a_restart_keeps_what_was_accepted_and_learns_what_was_not_yet(
    serve, inbox, library, monkeypatch
):
    def full(*_):
        raise LibraryError("the disk is full")

    client = serve(inbox)
    pictures = client.settled()
    with monkeypatch.context() as patch:
        patch.setattr(library, "add_records", full)
        client.change(pictures["box.png"], caption=CAPTION)
        client.change(pictures["ball-1.png"], caption="A ball.", how="accepted")
        client.change(pictures["ball-2.png"], caption="A changed ball.", how="edited")
        client.settled()
        assert "disk is full" in client.get("/api/pictures/changes").json()["problem"]
        client.stop()
    client = serve(inbox)
    done = {name: picture["state"] for name, picture in client.settled(saved=True).items()}
    assert done == {"box.png": "saved", "ball-1.png": "accepted"}
    assert client.settled()["ball-2.png"]["caption"] == "A changed ball."
    assert [e.captions for e in library.store.by_source("review")] == [(CAPTION,)]
    rows = map(json.loads, client.get("/api/export?format=jsonl").text.splitlines())
    assert {r["caption"]: bool(r["cutline_draft"]) for r in rows} == {
        CAPTION: False,
        "A ball.": True,
    }


def test_a_persons_caption_stays_theirs_through_changes_in_bulk(serve, inbox, library):
    (inbox / "box.txt").write_text("Tom's box.")
    client = serve(inbox)
    box = client.settled(saved=True)["box.png"]
    assert client.change(box, caption="A box.", how="accepted")["failures"]
    [box] = client.change(box, caption="Tim's box.", keywords=["Tim"], how="edited")["pictures"]
    assert (box["state"], box["sidecars"]) == ("saved", ["box.txt", "box.png.xmp"])
    client.settled()
    assert len(library) == 24


def test_a_description_keeps_its_paragraphs(serve, inbox, library):
    client, text = serve(inbox, "xmp"), "A box.\n\nIt was Nan's."
    client.change(client.settled()["box.png"], caption=text)
    assert client.settled(saved=True)["box.png"]["caption"] == text
    assert library.store.by_source("review")[0].captions == ("A box. It was Nan's.",)


def test_changes_come_once_and_all_again_after_a_restart(serve, inbox):
    client = serve(inbox)
    box = client.settled()["box.png"]
    first = client.get("/api/pictures/changes").json()
    (inbox / "box.png").unlink()
    client.post("/api/pictures/scan")
    client.settled()
    since = {"run": first["run"], "since": first["since"]}
    later = client.get("/api/pictures/changes", params=since).json()
    assert len(first["pictures"]) == 3 and later["pictures"] == [{"id": box["id"], "gone": True}]
    (client := serve(inbox)).settled()
    assert len(client.get("/api/pictures/changes", params=since).json()["pictures"]) == 2


def test_a_picture_may_come_in_a_form(serve, png):
    client = serve()
    assert "red ball" in client.post("/api/caption", files={"file": png()}).json()["caption"]
    assert "red ball" in client.post("/", files={"x": png()}).json()[0]["generated_text"]
    refused = client.post("/api/caption", files={"file": (None, "photo.jpg")})
    assert refused.status_code == 400 and "file=@" in refused.json()["error"]
    spec = client.get("/openapi.json").json()
    assert spec["components"]["securitySchemes"]["token"]["scheme"] == "bearer"


@pytest.fixture
def tagged(tmp_path):
    """A photograph with a person's description and keywords inside it."""
    own = {
        xmp.DESCRIPTION: ("Nan at 90.",),
        xmp.KEYWORDS: ("Nan", "Whitby"),
        xmp.HIERARCHY: ("Family|Nan", "Places|Whitby"),
    }
    Image.new("RGB", (8, 8)).save(path := tmp_path / "nan.jpg", xmp=xmp.merge(b"", own))
    return path


@pytest.mark.parametrize("kind", ["txt", "xmp"])
def test_keywords_are_written_exactly_and_hide_no_description(tagged, kind):
    SidecarEditor(kind, LastingListing()).edit(tagged, keywords=["Nan", "cake"], drafted=["cake"])
    written = read_xmp(tagged.with_name("nan.jpg.xmp"))
    assert written[xmp.HIERARCHY] == ("Family|Nan", "cake")
    assert written[xmp.DESCRIPTION] == ("Nan at 90.",)
    SidecarEditor("xmp", LastingListing()).edit(tagged, "Nan at 91.", words="90 today")
    held = SidecarEditor(kind, LastingListing()).read(tagged)
    assert (held.keywords, held.drafted, held.words) == (("Nan", "cake"), ("cake",), "90 today")


def test_a_caption_is_not_written_without_its_keywords(tagged):
    tagged.with_name("nan.jpg.xmp").write_text("<damaged")
    with pytest.raises(FormatError, match="damaged XMP"):
        SidecarEditor("txt", LastingListing()).edit(tagged, CAPTION, keywords=["cake"])
    assert not tagged.with_suffix(".txt").exists()


def test_doubts_follow_their_words_as_phrases_go():
    first, second = doubtful_phrases("A red ball on a table.", (0, 0.2, 0, 0, 0, 0.6))
    assert (first["marked"], first["phrase"]) == ([1, 5], "on a table")
    assert second == {"text": "A red ball.", "marked": [1], "phrase": "red", "without": "A ball."}


WORDS = sorted(word_set("a an red three dog on and table sits of sea. , é ."))


@given(st.lists(st.tuples(st.sampled_from(WORDS), st.floats(0, 1)), max_size=12))
def test_each_form_of_a_caption_leads_to_the_next(said):
    text = " ".join(word for word, _ in said)
    for form in doubtful_phrases(text, [doubt for _, doubt in said]):
        assert form["text"] == text and max(form["marked"]) < len(text.split())
        text = form.get("without")
        assert text != form["text"]


def test_every_criterion_has_a_plain_name():
    used = {name for method in METHODS.values() for name in method.criteria}
    assert used <= reasons.CRITERIA.keys()
