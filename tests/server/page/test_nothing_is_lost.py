"""Typed text and other people's captions survive, and each save lands where it was meant."""

import re
import threading

import pytest
import toy
from playwright.sync_api import expect

from cutline.formats.sidecars import xmp
from cutline.formats.sidecars.editing import SidecarEditor
from cutline.formats.sidecars.reading import read_xmp
from cutline.server.guard import Access

TYPED = "Our uncle juggling."


@pytest.fixture
def slow_disk(monkeypatch):
    """No sidecar is written until `slow_disk.set()`. `slow_disk.written` has their order."""
    free, edit = threading.Event(), SidecarEditor.edit
    free.written = []

    def slow(self, image, *fields):
        assert free.wait(60)
        free.written.append(image.name)
        return edit(self, image, *fields)

    monkeypatch.setattr(SidecarEditor, "edit", slow)
    yield free
    free.set()


def test_typing_goes_on_while_the_last_save_ends(tab, serve, inbox, slow_disk):
    tab.visit(serve(inbox), "box.png")
    tab.press("Enter", "e", "ControlOrMeta+a", "O")
    slow_disk.set()
    tab.says("Saved box.txt")
    tab.keyboard.type(TYPED[1:])
    expect(tab["#caption"]).to_have_value(TYPED)
    assert (inbox / "box.txt").exists()


def test_undo_gives_typed_text_back(tab, serve, inbox):
    tab.visit(serve(inbox), "ball-1.png")
    tab.press("Enter")
    tab.says("Saved ball-1.txt")
    tab.open("box.png")
    tab.write(TYPED)
    tab.press("Escape")
    expect(tab["#typed"]).to_contain_text(TYPED)
    tab.press("ControlOrMeta+z")
    expect(tab["#caption"]).to_have_value(TYPED)
    expect(tab["#alternatives li"]).to_have_count(3)
    tab.press("1")
    expect(tab["#caption"]).not_to_have_value(TYPED)
    tab.press("u", "Enter")
    tab.says("Saved box.txt")
    tab.press("u")
    tab.says("Undid the save of box.png")
    expect(tab["#caption"]).to_have_value(TYPED)
    assert [path.name for path in inbox.glob("*.txt")] == ["ball-1.txt"]


def test_typed_text_survives_a_reload_a_second_tab_and_a_restart(tab, new_tab, serve, inbox):
    client = tab.visit(serve(inbox), "box.png")
    tab.write(TYPED)
    tab.reload()
    expect(tab.tile("box.png")).to_contain_text(f"{TYPED}Not saved")
    second = new_tab()
    second.visit(client, "box.png")
    expect(second["#caption"]).to_have_value(TYPED)
    client.stop()
    second.press("Enter")
    expect(second["#offline"]).to_be_visible()
    second.close()
    serve(inbox, port=client.base_url.port)
    tab.reload()
    tab.says("Saved box.txt")
    assert (inbox / "box.txt").read_text() == f"{TYPED}\n"


@pytest.mark.parametrize("other", ["tab", "program"])
def test_a_caption_saved_elsewhere_is_never_replaced_unseen(tab, serve, inbox, other):
    client, theirs = tab.visit(serve(inbox), "box.png"), "Written elsewhere."
    expect(tab["#why"]).to_be_visible()
    tab.write(TYPED)
    if other == "tab":
        client.change(client.settled()["box.png"], caption=theirs)
    else:
        (inbox / "box.txt").write_text(f"{theirs}\n")
    tab.press("Enter")
    expect(tab.tile("box.png")).to_contain_text("Conflict")
    tab.open("box.png")
    tab.press("Enter", "Enter")
    expect(tab["#conflict"]).to_contain_text(theirs)
    assert (inbox / "box.txt").read_text() == f"{theirs}\n"
    tab.button("Use mine").click()
    tab.press("Enter")
    tab.says("Saved box.txt")
    assert (inbox / "box.txt").read_text() == f"{TYPED}\n"


def test_enter_in_a_second_tab_keeps_what_the_first_saved(tab, new_tab, serve, inbox):
    client, second = tab.visit(serve(inbox), "box.png"), new_tab()
    second.visit(client, "box.png")
    tab.write(TYPED)
    tab.press("Enter")
    tab.says("Saved box.txt")
    second.press("Enter")
    expect(second["#message"]).not_to_have_text(re.compile("^$|Saving"))
    assert (inbox / "box.txt").read_text() == f"{TYPED}\n"


def test_fifty_presses_of_enter_save_fifty_pictures_in_order(tab, serve, many, slow_disk):
    tab.visit(serve(folder := many(5)))
    tab.get_by_label("Sort").select_option("name")
    tab.button("Skip").click()
    tab.press(*["Enter"] * 50)
    slow_disk.set()
    expect(tab["#progress"]).to_have_text("50 of 60 done", timeout=120_000)
    assert slow_disk.written == sorted(path.name for path in folder.glob("*.png"))[1:51]


def test_a_correction_takes_its_wrong_keywords_out_of_the_sidecar(tab, serve, inbox):
    tab.visit(serve(inbox, "xmp"), "box.png")
    shown, sidecar = tab["#keywords button"], inbox / "box.png.xmp"
    tab.press("t")
    tab.keyboard.type("Whitby,")
    first = shown.all_inner_texts()
    tab.press("Enter")
    tab.says("Saved box.png.xmp")
    assert list(read_xmp(sidecar)[xmp.KEYWORDS]) == first and "box" in first
    tab.open("box.png")
    tab.write("A sailing dinghy.")
    expect(shown).to_have_text(["Whitby"])
    tab.press("Enter")
    tab.says("Saved box.png.xmp")
    written = read_xmp(sidecar)
    assert written[xmp.KEYWORDS] == written[xmp.HIERARCHY] == ("Whitby",)


def test_text_that_exists_elsewhere_is_still_written(tab, serve, inbox):
    (inbox / "box.caption").write_text("In another kind of sidecar.")
    (inbox / "ball-1.txt").write_text("The first line.\nThe second line.\n")
    tab.visit(serve(inbox))
    tab.show("done")
    expect(tab["#caption"]).to_have_value("The first line.\nThe second line.")
    tab.write("The second line.")
    tab.press("Enter", "Enter")
    tab.says("Saved box.txt")
    assert (inbox / "ball-1.txt").read_text() == "The second line.\n"
    assert (inbox / "box.txt").read_text() == "In another kind of sidecar.\n"


def test_rescan_sees_every_change_on_disk(tab, serve, inbox):
    (inbox / "ball-1.txt").write_text("Soon deleted.")
    tab.visit(serve(inbox))
    tab.show("all")
    (inbox / "ball-1.txt").unlink()
    (inbox / "ball-2.txt").write_text("Written elsewhere.")
    toy.picture("green", "kite", 60).save(inbox / "box.png")
    tab.button("Rescan").click()
    expect(tab.tile("ball-1.png")).to_contain_text("red ball")
    expect(tab.tile("ball-2.png")).to_contain_text("Written elsewhere.Saved")
    expect(tab.tile("box.png")).to_contain_text("green kite")


def test_after_a_restart_the_page_says_what_is_true(tab, serve, inbox, png):
    token = "a-long-enough-test-token"

    def sign_in(attempt, error):
        tab.get_by_label("Token", exact=True).fill(attempt)
        tab.press("Enter")
        expect(tab["dialog .wrong"]).to_have_text(error)

    client = serve(inbox, access=Access(token=token))
    client.headers["Authorization"] = f"Bearer {token}"
    client.post("/api/pictures?name=dropped.png", content=png("green", "kite"))
    client.settled()
    tab.goto(client.url)
    sign_in("wrong", ["That is not the server’s token."])
    sign_in(token, [])
    tab.open("dropped.png")
    tab.write(TYPED)
    client.stop()
    tab.poll()
    expect(tab["#offline"]).to_be_visible()
    client = serve(inbox, port=client.base_url.port, access=Access(token=token))
    tab.evaluate("document.querySelector('.actions button:nth-child(2)').click()")  # Export
    expect(tab["#offline"]).to_be_hidden()
    client.stop()
    sign_in(token, ["The server is not answering."])
    serve(inbox, port=client.base_url.port, access=Access(token=token))
    sign_in(token, [])
    expect(tab["dialog"]).to_contain_text("There is nothing to export yet")
    expect(tab["#problems"]).to_contain_text(f"so does what you typed: {TYPED}")
    expect(tab.tile("dropped.png")).to_have_count(0)
