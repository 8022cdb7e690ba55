"""What reading text costs a folder of photographs, and whether it finds a receipt's total.

    python benchmarks/reading.py photographs ../shared/data/coco/val
    python benchmarks/reading.py receipts SROIE/data

The second takes ICDAR 2019 SROIE's layout: img/NAME.jpg, and key/NAME.json with the total.
"""

import argparse
import json
import re
import time
from pathlib import Path

from measure import in_turns, isolated, print_setting, print_table

from cutline import Captioner, reading


def caption_all(images, fast, read_text):
    """Seconds and core-seconds after the first picture, and how many pictures were read."""
    captioner = Captioner.load(fast=fast, read_text=read_text)
    captioner.caption(images[0])
    read, pages = reading.read, []
    reading.read = lambda *arguments: pages.append(read(*arguments)) or pages[-1]
    start, start_cpu = time.perf_counter(), time.process_time()
    list(captioner.caption_many(images))
    return time.perf_counter() - start, time.process_time() - start_cpu, len(pages)


def photographs(options):
    images = sorted(options.folder.glob("*.jpg"))[: options.count or 300]
    runs = {
        mode: lambda mode=mode: isolated(caption_all, images, not options.default, mode)
        for mode in ("never", "auto")
    }
    rows = []
    for mode, ((seconds, cpu, read), peak_mb) in in_turns(runs, options.rounds).items():
        rows.append(
            [mode, f"{read} of {len(images)}", f"{seconds:.1f}", f"{cpu:.1f}", f"{peak_mb:.0f}"]
        )
    print_table(["--read-text", "Read", "Seconds", "Core-seconds", "Peak MB"], rows)


def receipts(options):
    images = sorted(options.folder.glob("img/*.jpg"))[: options.count or 30]
    found, start_cpu = 0, time.process_time()
    for image, caption in zip(images, Captioner.load(fast=True).caption_many(images), strict=True):
        key = json.loads((options.folder / "key" / f"{image.stem}.json").read_text("utf-8"))
        total = re.search(r"\d[\d,.]*", key["total"])[0]  # without its currency
        has_total = re.search(rf"(?<![\d.]){re.escape(total)}(?!\d)", caption.words) is not None
        found += has_total
        print(
            image.name, total, "found" if has_total else "MISSED", key["company"], caption, sep="\t"
        )
    each = (time.process_time() - start_cpu) / len(images)
    print(f"The total is in words for {found} of {len(images)}; {each:.1f} core-seconds each")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", choices=["photographs", "receipts"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, help="300 photographs or 30 receipts")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--default", action="store_true", help="the default method, not --fast")
    options = parser.parse_args()
    print_setting("rapidocr")
    {"photographs": photographs, "receipts": receipts}[options.work](options)


if __name__ == "__main__":
    main()
