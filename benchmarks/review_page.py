"""The review page in Chromium, on 20,000 pictures that the default method is captioning.

python benchmarks/review_page.py FOLDER    # its first 200 pictures, repeated; it is not changed
python benchmarks/review_page.py           # toy pictures and the toy encoder
"""

import argparse
import os
import runpy
import shutil
import statistics
import tempfile
import time
from itertools import islice, pairwise
from pathlib import Path

from playwright.sync_api import expect, sync_playwright
from serving import TOY, started, toy_library

from cutline.formats import Report, find_images

SAVES, PRESSES = 20, 50
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
IS_FULL = """() => {
    const images = [...document.querySelectorAll("#tiles img, #frame img:not([hidden])")];
    return images.length > 1 && images.every((image) => image.dataset.state === "load");
}"""
# Milliseconds from the next key to the frames that show the next picture, and the written sidecar.
TIME_A_SAVE = """() => {
    const text = (id) => document.getElementById(id).textContent;
    const name = text("name");
    window.timed = (async () => {
        const key = await new Promise((got) => addEventListener("keydown", got, {once: true}));
        for (let moved, now = 0; now < 60000; ) {
            await new Promise(requestAnimationFrame);
            now = performance.now() - key.timeStamp;
            if (text("name") !== name) moved ??= now;
            if (moved && text("message").startsWith("Saved")) return [moved, now];
        }
        throw new Error(`Not saved: ${text("message")}`);
    })();
}"""
TIME_SCROLLING = """async () => {
    const tiles = document.getElementById("tiles"), times = [];
    for (let frame = 0, last; frame <= 120; frame++) {
        tiles.scrollTop += 120;
        const now = await new Promise(requestAnimationFrame);
        if (last) times.push(now - last);
        last = now;
    }
    return times;
}"""
expect.set_options(timeout=300_000)


def fill(folder, pictures, count):
    folder.mkdir()
    for number in range(count):
        source = pictures[number % len(pictures)]
        target = folder / f"{number:05}{source.suffix}"
        if number < len(pictures):
            shutil.copyfile(source, target)
        else:
            target.hardlink_to(folder / f"{number % len(pictures):05}{source.suffix}")


def first_screen_s(page, url):
    start = time.perf_counter()
    page.goto(url)
    page.wait_for_function(IS_FULL, timeout=300_000)
    return time.perf_counter() - start


def spread(times):
    return f"median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms"


def captioned(page, url):
    counts = page.request.get(f"{url}/api/pictures?limit=1").json()["counts"]
    return counts["doubtful"] + counts["ready"] + counts["saved"]


def measure(page, url, folder, count):
    yield "First screen, as the server starts", f"{first_screen_s(page, url):.2f} s"
    needed = SAVES + PRESSES
    while captioned(page, url) < needed + 30:
        page.wait_for_timeout(2000)
    before, began = captioned(page, url), time.perf_counter()
    yield "First screen, while captioning", f"{first_screen_s(page, f'{url}/?again'):.2f} s"

    expect(page.locator("#progress")).to_contain_text(f"of {count:,} done")
    page.get_by_label("Sort").select_option("name")
    page.locator("#stage").focus()
    times = []
    for _ in range(SAVES):
        page.evaluate(TIME_A_SAVE)
        page.keyboard.press("Enter")
        times.append(page.evaluate("window.timed"))
        page.wait_for_timeout(400)
    moved, saved = zip(*times, strict=True)
    yield "Enter to “Saving…” and the next picture", spread(moved)
    yield "Enter to “Saved”, the sidecar on disk", spread(saved)

    start = time.perf_counter()
    for _ in range(PRESSES):
        page.keyboard.press("Enter")
    expect(page.locator("#progress")).to_contain_text(f"· {needed} of")
    took = time.perf_counter() - start
    written = sorted(folder.glob("*.txt"))
    is_ordered = [int(path.stem) for path in written] == list(range(needed)) and all(
        a.stat().st_mtime_ns <= b.stat().st_mtime_ns for a, b in pairwise(written)
    )
    order = "in order" if is_ordered else "NOT in order"
    yield f"{PRESSES} rapid presses", f"{len(written) - SAVES} saved, {order}, in {took:.1f} s"

    page.keyboard.press("g")
    yield "A frame while the grid scrolls", spread(page.evaluate(TIME_SCROLLING))
    rate = (captioned(page, url) - before) / (time.perf_counter() - began)
    yield "Quick captions made meanwhile", f"{rate:.1f} a second"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--count", type=int, default=20_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        source, options = given.folder, []
        if not source:
            source = runpy.run_path(str(TOY))["write_folder"](Path(scratch, "toys"), 16, None, 100)
            options = ["--library", toy_library(scratch)]
        folder = Path(scratch, "pictures")
        fill(folder, list(islice(find_images([source], Report()), 200)), given.count)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        with started([folder, *options], scratch) as (_, port):
            print(f"| {given.count:,} pictures, {os.cpu_count()} cores | |\n|---|---|")
            for what, result in measure(page, f"http://127.0.0.1:{port}", folder, given.count):
                print(f"| {what} | {result} |", flush=True)
            page.close()
