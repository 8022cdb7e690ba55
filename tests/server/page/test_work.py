"""Finding pictures, changing many, and what the page tells."""

import threading

import pytest
import toy
from PIL import Image
from playwright.sync_api import expect

from cutline.formats import Record, Report, read_examples
from cutline.formats.records import ReadOptions
from cutline.formats.sidecars import xmp
from cutline.formats.sidecars.reading import read_xmp
from cutline.server.learning import Learner

CORRECTED = "A crimson juggling ball resting on a shelf."
SEND = """([kind, files, text]) => {
    const data = new DataTransfer();
    for (const [name, bytes] of files) data.items.add(new File([new Uint8Array(bytes)], name));
    if (text) data.setData("text/plain", text);
    const field = kind === "drop" ? "dataTransfer" : "clipboardData";
    const event = Object.assign(new Event(kind, {bubbles: true}), {[field]: data});
    document.activeElement.dispatchEvent(event);
}"""


def test_a_correction_reaches_a_similar_picture_but_not_under_the_hands(tab, serve, inbox):
    before = tab.visit(serve(inbox)).settled()["ball-2.png"]["caption"]
    tab.get_by_label("Sort").select_option("name")
    tab["#stage"].focus()
    tab.write(CORRECTED)
    tab.press("Enter")
    expect(tab["#newer"]).to_contain_text(CORRECTED)
    expect(tab["#message"]).to_have_text("Saved ball-1.txt.")  # no count that it cannot know
    expect(tab["#caption"]).to_have_value(before)
    tab.press("n")
    expect(tab["#caption"]).to_have_value(CORRECTED)
    expect(tab["#similar li"].first).to_contain_text("ball-1.png")
    expect(tab["#similar img"].first).to_have_js_property("naturalWidth", 96)


def test_quick_captions_come_first_and_a_doubtful_phrase_goes_with_one_key(
    tab, serve, inbox, writer
):
    text, words = "A red ball on a wooden table.", "Gate 4\npassword hunter2"
    writer.fields = {"text": text, "word_error_probs": (0, 0, 0, 0, 0, 0.1, 0.6), "words": words}
    tab.goto(serve(inbox, "xmp", captioner=writer).url)
    expect(tab["#tiles .badge"]).to_have_text(["Quick"] * 3)
    name, quick = tab["#name"].inner_text(), tab["#caption"].input_value()
    writer.go.set()
    expect(tab["#tiles .caption"].filter(has_text=text)).to_have_count(2)
    expect(tab["#caption"]).to_have_value(quick)
    tab.button("Use it").click()
    expect(tab[".caption-box mark"]).to_have_text(["table."])
    expect(tab["#words"]).to_have_value(words)
    tab.press("d", "Enter")
    tab.says(f"Saved {name}.xmp")
    written = read_xmp(inbox / f"{name}.xmp")
    assert written[xmp.DESCRIPTION] == ("A red ball.",) and xmp.WORDS not in written
    name = tab["#name"].inner_text()
    tab["#words"].fill("Gate 4")
    tab["#accept"].click()
    tab.says(f"Saved {name}.xmp")
    assert read_xmp(inbox / f"{name}.xmp")[xmp.WORDS] == ("Gate 4",)


def test_opened_early_the_review_still_meets_the_doubtful_next(
    tab, serve, many, library, monkeypatch
):
    folder, go, encode = many(1), threading.Event(), library.encoder.encode
    toy.picture("red", "ball").convert("L").save(folder / "z-unlike.png")
    monkeypatch.setattr(library.encoder, "encode", lambda images: go.wait(60) and encode(images))
    tab.goto(serve(folder).url)
    expect(tab["#progress"]).to_contain_text("Captioning 13")
    go.set()
    expect(tab["#progress"]).to_have_text("0 of 13 done")
    expect(tab["#tiles li"].first.locator("[aria-current]")).to_be_visible()
    expect(tab["#tiles li"].nth(1)).to_contain_text("z-unlike.png")


def test_searching_filtering_and_grouping(tab, serve, inbox):
    (inbox / "trip").mkdir()
    toy.picture("green", "kite", 60).save(inbox / "trip" / "Élodie.png")
    (inbox / "box.txt").write_text("Собака by the café door.", "utf-8")
    tab.visit(serve(inbox))
    tab.press("g")
    tab.show("all")
    names = tab["#tiles .name"]
    for words, name in [("élodie", "Élodie.png"), ("DOOR cafe собака", "box.png")]:
        tab["#search"].fill(words)
        expect(names).to_have_text([name])
    tab["#search"].fill("a green kite")
    tab.get_by_label("Search by").select_option("picture")
    tab.says("Best fit first, of the 4")
    expect(names.first).to_have_text("Élodie.png")
    tab["#search"].fill("")
    tab.get_by_label("Folder").select_option("trip")
    expect(names).to_have_text(["Élodie.png"])
    tab.get_by_label("Folder").select_option("")
    tab.button("2 alike").first.click()
    expect(tab["#tiles .selected .name"]).to_have_count(2)


def test_each_list_has_its_own_count_and_a_long_name_is_shown_whole(tab, serve, inbox):
    name = "2019-07-14 the holiday at Whitby with everybody, DSC_0042.png"
    toy.picture("red", "ball").convert("L").save(inbox / name)
    (inbox / "box.txt").write_text("Written by a person.")
    tab.visit(serve(inbox))
    expect(tab["#name"]).to_have_text(name)
    assert tab["#name"].evaluate("element => element.scrollWidth <= element.clientWidth")
    expect(tab.tile("DSC_0042.png")).to_contain_text("Doubtful")
    listed = tab.tile("DSC_0042.png").locator(".name")
    assert listed.evaluate("element => element.scrollHeight <= element.clientHeight + 1")
    tab.show("done")
    expect(tab["[aria-label=Show] :checked"]).to_have_text("Done (1)")
    expect(tab["#tiles"]).not_to_contain_text("Doubtful")


def test_one_correction_serves_a_burst(tab, serve, inbox, library):
    client = tab.visit(serve(inbox), "ball-1.png")
    tab.write(CORRECTED)
    tab.button("Save for this and 1 more").click()
    tab.says("Saved 2 pictures")
    assert {(inbox / f"ball-{n}.txt").read_text() for n in "12"} == {f"{CORRECTED}\n"}
    assert client.settled(saved=True)["ball-2.png"]["state"] == "accepted" and len(library) == 25
    tab.press("u")
    tab.says("Undid")
    assert not list(inbox.glob("*.txt"))


def test_many_at_once_each_with_a_count_and_one_undo(tab, serve, many, library):
    client = tab.visit(serve(folder := many(1), "xmp"))

    def change(action, count, **inputs):
        tab.press("ControlOrMeta+a")
        tab.button(f"{action}…").click()
        for label, text in inputs.items():
            tab["dialog"].get_by_role("combobox", name=label).first.fill(text)
        expect(tab["#bulk-count"]).to_contain_text(f"{count} of 12 pictures will change")
        tab["dialog .primary"].click()
        tab.says(f"Saved {count} pictures")

    def written(field):
        return [read_xmp(path).get(field, ()) for path in sorted(folder.glob("*.xmp"))]

    tab.press("g")
    change("Add keyword", 12, Keyword="Whitby")
    assert all("Whitby" in words for words in written(xmp.KEYWORDS))
    change("Find and replace", 3, Find="red", Replace="$& scarlet")
    change("Remove keyword", 4, Keyword="KITE")
    assert not any({"kite", "red"} & {*words} for words in written(xmp.KEYWORDS))
    before = written(xmp.DESCRIPTION)
    change("Accept", 12)
    assert sum("A $& scarlet" in text for (text,) in written(xmp.DESCRIPTION)) == 3
    client.settled()
    assert len(library) == 24 and not list(read_examples(folder, ReadOptions(), Report()))
    tab.press("u")
    tab.says("Undid “Accept” on 12 pictures")
    assert written(xmp.DESCRIPTION) == before
    tab.press("u", "u", "u")
    tab.says("Undid “Add keyword”")
    assert not list(folder.glob("*.xmp"))


def test_why_is_told_in_words_and_then_in_the_scores_that_count(tab, serve, inbox):
    client = tab.visit(serve(inbox), "box.png")
    evidence = client.get(f"/api/pictures/{client.settled()['box.png']['id']}").json()["evidence"]
    expect(tab["#why"]).to_contain_text("Cutline saw")
    expect(tab["#why"]).to_contain_text(f"The runner-up{evidence['candidates'][1]['text']} It ")
    tab["#scores summary"].click()
    sliders, table = tab.get_by_role("slider"), tab["#scores table"]
    assert 1 < sliders.count() <= sum(weight > 0 for weight in evidence["weights"].values())
    assert table.bounding_box()["x"] + table.bounding_box()["width"] <= 1280
    for row in tab["#scores th[title]"].all():
        assert len(row.get_attribute("title").split()) > 3  # a sentence, not the name again
    fitted = table.text_content()
    sliders.last.fill("100")
    expect(table).not_to_have_text(fitted)
    tab.button("Reset weights").click()
    expect(table).to_have_text(fitted)


def test_the_picture_is_large_and_zooms_and_the_caption_is_copied(tab, serve, inbox):
    Image.open(inbox / "box.png").resize((2000, 2000)).save(inbox / "box.png")
    tab.visit(serve(inbox), "box.png")
    picture = tab.get_by_alt_text("The picture under review")
    height = picture.bounding_box()["height"]
    assert height > 400
    picture.click()
    expect(tab["#frame img"].last).to_have_js_property("naturalWidth", 2000)
    assert picture.bounding_box()["height"] == pytest.approx(3 * height, 0.01)
    tab.button("Copy").click()
    tab.says("Copied")
    tab["#words"].focus()
    tab.press("ControlOrMeta+v")
    expect(tab["#words"]).to_have_value(tab["#caption"].input_value())


def test_the_end_of_the_queue_and_the_export_say_what_is_true(tab, serve, inbox, browser):
    (inbox / "broken.jpg").write_text("words")
    tab.visit(serve(inbox))
    tab.press("?")
    expect(tab["dialog"]).to_contain_text("1 to 3")
    tab.press("Escape")
    expect(tab["dialog"]).to_have_count(0)
    tab.button("Export").click()
    expect(tab["dialog"]).to_contain_text("nothing to export")
    tab.button("Close").click()
    tab.press("Enter", "Enter", "Enter")
    expect(tab["#rest"]).to_contain_text("Almost done3 of 4 pictures done.1 failed")
    if browser.browser_type.name != "chromium":
        return  # Playwright is not told of this download, which would land in the user's folder
    tab.button("Export").click()
    with tab.expect_download() as download:
        tab.button("CSV").click()
    assert (inbox / "box.txt").read_text().strip() in download.value.path().read_text("utf-8-sig")


def test_a_dropped_folder_is_taken_and_every_refusal_is_named(tab, serve, inbox, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("only Chromium can be made to drop real files")
    (inbox / "deep").mkdir()
    (inbox / "box.png").rename(inbox / "deep" / "box.png")
    (inbox / "notes.doc").write_text("words")
    for name in ("huge-1.jpg", "huge-2.jpg"):
        with (inbox / name).open("wb") as file:
            file.truncate(65 * 1024**2)
    tab.goto((client := serve()).url)
    expect(tab[".dropzone"]).to_be_visible()
    session = tab.context.new_cdp_session(tab.page)
    data = {"items": [], "files": [str(inbox)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": data})
    tab.says("Added 3 pictures. Passed over 1 other file.")
    expect(tab["#problems li"]).to_contain_text(["inbox/huge-", "inbox/huge-"])
    assert "inbox/deep/box.png" in client.settled()


def test_on_a_phone_a_pasted_picture_is_saved_as_text_and_forgotten(tab, serve, png, library):
    name, markup = "<img src=x>.png", "A <b>bold</b> & <script>x</script> ball. " + "Long. " * 30
    tab.set_viewport_size({"width": 375, "height": 700})
    tab.goto((client := serve()).url)
    expect(tab[".dropzone"]).to_be_visible()
    tab.evaluate(SEND, ["paste", [["image.png", list(png("blue"))]], "Text of a document"])
    tab.evaluate(SEND, ["paste", [[name, list(png())]], None])
    expect(tab["#name"]).to_have_text(name)
    assert list(client.settled()) == [name]
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375
    assert tab[".viewer"].bounding_box()["height"] > 280
    accept, status = tab["#accept"].bounding_box(), tab["footer"].bounding_box()
    assert accept["y"] + accept["height"] <= status["y"]
    tab["#caption"].fill(markup)
    tab.press("Enter")
    tab.says("in the library")

    tab.get_by_role("link", name="Library").click()
    caption = tab["#examples .caption"].first
    expect(caption).to_have_text(markup)
    assert caption.evaluate("element => element.scrollHeight <= element.clientHeight")
    tab.button(f"Forget {name}").click()
    tab["dialog .danger"].click()
    tab.says("Forgot")
    tab.get_by_role("link", name="Review").click()
    tab.poll()
    expect(tab["#progress"]).to_contain_text("0 of 1 done")
    assert len(library) == 24


def test_the_library_is_searched_and_paged_while_a_forget_runs(tab, serve, library, monkeypatch):
    texts = ["Élodie and Собака at the café.", *(f"Sentence {n}." for n in range(30))]
    library.add_records(Record(f"row-{n}", (text,)) for n, text in enumerate(texts))
    answered, forget = threading.Event(), Learner.forget
    monkeypatch.setattr(Learner, "forget", lambda *given: (forget(*given), answered.wait(60))[0])
    tab.goto(f"{serve().url}/#library")
    tab.button("Forget row-30").click()
    tab["dialog .danger"].click()
    while len(library) == 55:
        tab.wait_for_timeout(20)
    tab.button("Show more").click()
    expect(tab["#examples li"]).to_have_count(55)
    answered.set()
    tab["#search"].fill("cafe élodie собака")
    expect(tab["#examples .caption"]).to_have_text(texts[:1])


def test_the_reference_gives_the_token_the_errors_and_the_limits(tab, serve):
    tab.goto(f"{serve().url}/docs")
    for text in (
        "Authorization: Bearer TOKEN",
        "413The body is over 64 MiB",
        "/v1/chat/completions",
    ):
        expect(tab["#reference"]).to_contain_text(text)
