"""What is done with a picture's text. The page that the engine would read is given."""

import json
import sys
from types import SimpleNamespace

import matplotlib.figure
import numpy as np
import pytest
import toy
from pages import line, page

from cutline import Captioner, CutlineError, ImageError, Library, Settings, reading
from cutline.encoders import Picture
from cutline.encoders.hub import SIGLIP2
from cutline.methods import quoting, registry
from cutline.methods.ranking import Candidate
from cutline.methods.results import Caption, Evidence
from cutline.reading.kinds import Kind
from cutline.text.style import Style

WINDOW = page(
    line("Export settings", 20, 20, 30),
    line("Paper size", 20, 200),
    line("Include comments", 20, 260),
    line("Password: sunflower", 20, 500),
)
WRITTEN = "A computer screen with a blue button."
TITLED = 'A screenshot titled "Export settings".'
FULL = TITLED[:-1] + ' shows items such as "Paper size" and "Include comments".'


@pytest.fixture
def seen(monkeypatch):
    """What the tagger and the engine make of any picture. A test may change it."""
    seen = SimpleNamespace(kind=Kind("screenshot", "screenshot", 0.9), page=WINDOW, reads=0)
    seen.holds_text = seen.is_installed = True

    def read(*_):
        seen.reads += 1
        if isinstance(seen.page, Exception):
            raise seen.page
        return seen.page

    monkeypatch.setattr(reading, "read", read)
    monkeypatch.setattr(reading, "is_installed", lambda: seen.is_installed)
    monkeypatch.setattr(reading, "holds_text", lambda _: seen.holds_text)
    monkeypatch.setattr(registry, "require_engine", lambda: None)
    monkeypatch.setattr(quoting, "holds_print", lambda _: True)
    monkeypatch.setattr(quoting, "mentions_text", lambda text, _: "label" in text)
    monkeypatch.setattr(quoting, "kind_of", lambda *_: seen.kind)
    return seen


def after(text=WRITTEN, confidence=0.5, library="starter", style=None, may_quote=True, **settings):
    evidence = Evidence("auto", library, (), {}, {}, "fitted", (Candidate(text, "writer"),))
    keywords, doubts = ("screen", "sunflower"), (0.1,) * len(text.split())
    caption = Caption(text, confidence, confidence < 0.6, keywords, (), evidence, "", doubts)
    batch = SimpleNamespace(
        view=SimpleNamespace(encoder=SIGLIP2, is_starter=style is None),
        pictures=[Picture(np.ones(1), source=b"picture")],
        settings=Settings(**settings),
        house=None,
        part=lambda _: SimpleNamespace(style=style),
    )
    return quoting.with_words(batch, [caption], may_quote)[0]


def test_a_composed_caption_has_its_own_confidence_and_keeps_the_methods_as_an_alternative(seen):
    caption = after()
    assert (caption.text, caption.alternatives, caption.word_error_probs) == (FULL, (WRITTEN,), ())
    assert caption.confidence == pytest.approx(0.81) and not caption.needs_review
    seen.kind = Kind("screenshot", "screenshot", 0.5)
    assert after(confidence=0.99).needs_review


def test_a_secret_is_in_words_alone(seen):
    caption = after()
    assert caption.words == WINDOW.text and "sunflower" in caption.words
    assert "sunflower" not in repr(caption) + json.dumps(caption.evidence.to_dict())


def test_a_quotation_does_not_vouch_for_the_sentence_that_it_joins(seen):
    seen.kind, seen.page = None, page(line("NO DOGS", 100, 100, 60))
    caption = after("A beach with a sign.", 0.5)
    assert caption.text == 'A beach with a sign reading "NO DOGS".'
    assert caption.confidence < 0.5 and caption.needs_review
    assert caption.word_error_probs == (0.1,) * 5 + (0,) * 3


def test_a_sign_loses_surroundings_that_are_doubtful(seen):
    seen.kind, seen.page = None, page(line("NO DOGS", 100, 100, 60))
    assert after("A red sign on a beach.", 0.8).text == 'A red sign on a beach reads "NO DOGS".'
    caption = after("A red sign on a beach.", 0.49)
    assert caption.text == 'A red sign reads "NO DOGS".' and not caption.needs_review
    assert caption.confidence == pytest.approx(0.7 * quoting._QUOTED_TRULY)  # half its doubt


def test_a_sign_keeps_its_surroundings_if_the_doubt_was_in_words_that_go(seen):
    seen.kind, seen.page = None, page(line("NO DOGS", 100, 100, 60))
    caption = after("A sign with white lettering stands on sand.", 0.49)
    assert caption.text == 'A sign on sand reads "NO DOGS".' and not caption.needs_review


def test_a_sign_that_is_flagged_either_way_keeps_its_surroundings(seen):
    seen.kind, seen.page = None, page(line("NO DOGS", 100, 100, 60))
    caption = after("A red sign on a beach.", 0.2)
    assert caption.text == 'A red sign on a beach reads "NO DOGS".' and caption.needs_review


def test_a_signs_words_are_quoted_where_the_writer_has_worked_them_in(seen):
    seen.kind, seen.page = None, page(line("NO DOGS", 100, 100, 60))
    caption = after("A red sign with a no dogs sticker.", 0.9)
    assert caption.text == 'A red sign with a no dogs sticker reads "NO DOGS".'


def test_a_picture_is_read_if_its_caption_speaks_of_writing(seen):
    seen.holds_text, seen.kind, seen.page = False, None, page(line("TEA", 100, 100, 60))
    assert after("A tin with a label.", 0.9).text == 'A tin with a label reading "TEA".'


def test_further_sentences_stay_and_count_against_the_confidence(seen):
    caption = after(f"{WRITTEN} It is dark.", 0.5, detailed=True)
    assert caption.text == f"{FULL} It is dark." and caption.confidence < 0.5


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"max_words": 7}, TITLED),
        ({"ban": "comment"}, TITLED[:-1] + ' shows the text "Paper size".'),
        ({"ban": "export"}, "A screenshot."),
        ({"ban": ("screenshot", "export")}, WRITTEN),
        ({"require": "button"}, WRITTEN[:-1] + ' shows the words "Export settings".'),
        ({"subject": "screen"}, WRITTEN[:-1] + ' shows the words "Export settings".'),
    ],
)
def test_the_settings_still_hold(seen, settings, expected):
    assert after(**settings).text == expected


@pytest.mark.parametrize(
    ("library", "style"),
    [("own", Style()), ("starter", Style("lower", "")), ("starter", Style(prefix="Shop: "))],
)
def test_a_librarys_answer_and_style_are_left_but_the_words_are_read(seen, library, style):
    caption = after(text := style.apply(WRITTEN), library=library, style=style)
    assert (caption.text, caption.confidence, caption.words) == (text, 0.5, WINDOW.text)
    assert caption.word_error_probs


@pytest.mark.parametrize("style", [Style(), Style("lower", "")])
def test_a_style_that_left_no_mark_on_the_caption_does_not_count(seen, style):
    assert after(style=style).text == FULL


def test_only_what_seems_to_hold_text_is_read_unless_asked(seen):
    assert after(read_text="never").text == after(may_quote=False).text == WRITTEN
    seen.holds_text = False
    assert (after().words, seen.reads) == ("", 0)
    assert after(read_text="always").text == FULL
    published = after(read_text="always", may_quote=False)
    assert (published.text, published.words) == (WRITTEN, WINDOW.text)


def test_without_the_extra_a_picture_is_still_called_what_it_is(seen):
    seen.is_installed = False
    caption = after()
    assert (caption.text, caption.words, seen.reads) == ("A screenshot.", "", 0)
    assert quoting.UNREAD in caption.evidence.notes
    assert after("A screenshot of a form.").text == "A screenshot of a form."


def test_a_picture_that_has_gone_keeps_its_caption(seen):
    seen.kind, seen.page = None, ImageError("No such file")
    caption = after()
    assert caption.text == WRITTEN and "No such file" in caption.evidence.notes[-1]


def test_an_unknown_mode_is_refused():
    with pytest.raises(CutlineError, match="read_text is 'yes'"):
        Settings(read_text="yes")


def test_always_needs_the_extra(library, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    with pytest.raises(CutlineError, match=r"\[ocr\]"):
        Captioner.load(library, read_text="always")


def test_words_go_to_jsonl_and_to_no_other_file_and_survive_a_rerun(seen, run, library, tmp_path):
    (folder := tmp_path / "new").mkdir()
    toy.picture("red", "ball", 99).save(folder / "a.png")
    command = "caption", folder, "--library", library.path, "--read-text", "always"
    assert run(*command, "--write", "xmp", "--output", folder / "drafts.csv").status == 0
    assert not any(b"sunflower" in path.read_bytes() for path in folder.iterdir())
    for _ in range(2):
        assert run(*command, "--write", "txt", "--output", tmp_path / "out.jsonl").status == 0
        assert json.loads((tmp_path / "out.jsonl").read_text())["words"] == WINDOW.text
    assert seen.reads == 2
    assert "words" not in json.loads(run(*command[:-1], "never", "--format", "jsonl").out)


@pytest.fixture
def chart(real_models, tmp_path):
    figure = matplotlib.figure.Figure(figsize=(6, 4))
    axes = figure.add_subplot(title="Rain by season", xlabel="Season", ylabel="Millimetres")
    axes.bar(["Spring", "Summer", "Autumn", "Winter"], [120, 60, 180, 210])
    figure.savefig(tmp_path / "chart.png")
    return tmp_path / "chart.png"


@pytest.mark.skipif(not reading.is_installed(), reason="needs the ocr extra")
def test_the_real_models_quote_a_chart_and_pass_over_a_photograph(chart, photographs):
    found, *others = Captioner.load(fast=True).caption_many([chart, *photographs])
    assert found.text == (
        'A bar chart titled "Rain by season" shows "Millimetres" against "Season" '
        'for categories such as "Spring", "Summer" and "Autumn".'
    )
    assert "Winter" in found.words and not found.needs_review
    assert [other.words for other in others] == ["", ""]


def test_a_run_without_the_extra_says_once_how_to_get_it(chart, run, monkeypatch):
    monkeypatch.setattr(reading, "is_installed", lambda: False)
    chart.with_name("again.png").write_bytes(chart.read_bytes())
    status, out, err = run("caption", chart.parent, "--fast")
    assert status == 0 and out.count("chart") > 2
    assert err.count(".[ocr]") == 1 and "2 pictures may hold text" in err


def test_a_templated_caption_has_the_words_too_and_quotes_none(seen, tmp_path):
    with Library.open(tmp_path / "shop", create=True, encoder=toy.Toy()) as shop:
        items = toy.write_folder(tmp_path / "items", 3, lambda c, t, _: f"Used {t} in {c}.")
        for path in (*items.glob("red-box-*"), *items.glob("blue-kite-*")):
            path.unlink()  # a template serves only while some combination has no example
        shop.learn(items)
        caption = Captioner.load(shop, read_text="always").caption(toy.picture("red", "box", 50))
    assert caption.evidence.candidates[0].origin == "template"
    assert (caption.text, caption.words) == ("Used box in red.", WINDOW.text)
