"""Strip a real site's alt text, fill it in again, and build the site before and after.

    python benchmarks/alt_text.py CHECKOUT --build 'mkdocs build -q -d "$OUT"'
    python benchmarks/alt_text.py CHECKOUT --build 'node /path/to/mdx_tree.mjs docs "$OUT"'

It works on a copy. Every picture gets one awkward caption, or with --fast a real one.
"""

import argparse
import html
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

from cutline.alt_text import fill_alt_text
from cutline.captioner import Captioner

AWKWARD = 'A "café" sign\'s [1](2) <b> &amp; {{ x }} {% y %} `z` *a* _b_ | $c$ ~d~ 10:30 \\'
# Not Cutline's parsers: this strips code samples too, which must then stay as they are.
ALT = re.compile(rb"""(?<=!\[)[^\[\]\n]+(?=\][(\[])|\salt=(?:"[^"]*"|'[^']*')""")
PAGES = (".md", ".mdx", ".html")


class Awkward:
    def caption_many(self, images):
        return (SimpleNamespace(text=AWKWARD, needs_review=False) for _ in images)


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def built(site, command, out):
    environment = os.environ | {"OUT": str(out), "SOURCE_DATE_EPOCH": "0"}
    subprocess.run(command, shell=True, cwd=site, env=environment, check=True)
    return {name: data for name, data in files(out).items() if name.suffix == ".html"}


def differing(before, after):
    """The files that differ in more than alt text."""
    return [
        str(name)
        for name in before.keys() | after.keys()
        if ALT.sub(b"", before.get(name, b"")) != ALT.sub(b"", after.get(name, b""))
    ]


def alt_texts(pages):
    values = (v for page in pages.values() for v in re.findall(rb'\salt="([^"]*)"', page))
    return Counter(html.unescape(value.decode()) for value in values)


def bare_images(pages):
    tags = (tag for page in pages.values() for tag in re.findall(rb"<(?:img|image)[^>]*>", page))
    return sum(not re.search(rb'\salt="[^"]', tag) for tag in tags)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--pages", default="docs", help="their folder within the checkout")
    parser.add_argument("--build", required=True, help="a command that builds into $OUT")
    parser.add_argument("--fast", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        site = shutil.copytree(given.checkout, Path(scratch, "site"), symlinks=True)
        (site / ".git").mkdir(exist_ok=True)
        pages = site / given.pages
        for page in pages.rglob("*"):
            if page.suffix in PAGES:
                page.write_bytes(ALT.sub(b"", page.read_bytes()))
        sources, before = files(pages), built(site, given.build, Path(scratch, "before"))
        captioner = Captioner.load(fast=True) if given.fast else Awkward()
        report = fill_alt_text(pages, captioner, include_flagged=True)
        after = built(site, given.build, Path(scratch, "after"))
        changed = differing(sources, files(pages)) + differing(before, after)

    filled = Counter(image.text for image in report.images if image.status == "filled")
    lost = filled - (alt_texts(after) - alt_texts(before))
    for image in report.images:
        if image.status != "filled":
            print(f"{image.page.name}:{image.line}: {image.address[:60]}: {image.text}")
    print(f"{report.pages} pages; images: {dict(Counter(i.status for i in report.images))}")
    print(f"Pages that failed: {report.failures}")
    print(f"Sources or built pages changed in more than alt text: {changed}")
    print(f"Captions that the built site lacks or garbles: {lost.total()}")
    print(f"Built images without alt text: {bare_images(before)}, then {bare_images(after)}")
    sys.exit(bool(changed or lost or report.failures))


if __name__ == "__main__":
    main()
