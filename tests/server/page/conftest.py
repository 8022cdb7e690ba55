"""The page in a real browser: Chromium, or Firefox with CUTLINE_TEST_BROWSER=firefox."""

import os
import shutil
import threading
from dataclasses import replace

import pytest
import toy
from playwright.sync_api import expect, sync_playwright

from cutline import Captioner

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox", "firefox-esr"),
}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    kind = os.environ.get("CUTLINE_TEST_BROWSER", "chromium")
    if not (program := next(filter(None, map(shutil.which, PROGRAMS[kind])), None)):
        pytest.skip(f"needs {kind} on PATH")
    options = {"channel": "moz-firefox"} if kind == "firefox" else {"args": FLAGS}
    with sync_playwright() as playwright:
        yield getattr(playwright, kind).launch(executable_path=program, **options)


class Tab:
    """A Playwright page, with what a person does on ours. `tab["#id"]` is a locator."""

    def __init__(self, page):
        self.page = page

    def __getattr__(self, name):
        return getattr(self.page, name)

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def visit(self, client, name=None):
        client.settled()
        self.goto(client.url)
        expect(self["#name"]).to_be_visible()
        if name:
            self.open(name)
        return client

    def tile(self, name):
        return self.page.locator("#tiles li", has_text=name)

    def open(self, name):
        self.tile(name).locator(".plain").click()
        expect(self["#name"]).to_have_text(name)

    def button(self, name):
        return self.get_by_role("button", name=name)

    def show(self, which):
        self.get_by_label("Show", exact=True).select_option(which)
        self["#stage"].focus()

    def press(self, *keys):
        for key in keys:
            self.keyboard.press(key)

    def write(self, caption):
        self.press("e", "ControlOrMeta+a")
        self.keyboard.insert_text(caption)

    def says(self, message):
        expect(self["#message"]).to_contain_text(message)

    def poll(self):
        """As on coming back to the window, which saves a test the wait."""
        self.evaluate("dispatchEvent(new Event('focus'))")


@pytest.fixture
def new_tab(browser, serve):
    """Fails the test if a script fails, or the page asks for anything off its own server."""
    faults, ours = [], ("http://127.0.0.1:", "blob:http://127.0.0.1:")

    def new_tab():
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(ours) or faults.append(r.url))
        return Tab(page)

    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        yield new_tab
    assert not faults


@pytest.fixture
def tab(new_tab):
    return new_tab()


@pytest.fixture
def many(tmp_path):
    """`many(each)` is a folder of 12 times so many uncaptioned pictures."""
    return lambda each: toy.write_folder(tmp_path / "many", each, None, first_seed=100)


@pytest.fixture
def writer(library):
    """Stands in for the default method: it waits for `writer.go`, then gives `writer.fields`."""
    captioner = Captioner.load(library)
    captioner.go, captioner.fields, decide = threading.Event(), {}, captioner.caption_encoded

    def caption_encoded(pictures):
        assert captioner.go.wait(60)
        captions = [replace(caption) for caption in decide(pictures)]
        for caption in captions:
            vars(caption).update(captioner.fields)
        return captions

    captioner.caption_encoded = caption_encoded
    yield captioner
    captioner.go.set()
