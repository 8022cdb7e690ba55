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
from unittest import mock

import numpy as np
from measure import print_setting, print_table, seconds

from cutline import Captioner, reading
from cutline.encoders import batches


def photographs(options):
    """The two modes take turns, a hundred pictures at a time, so that a drift slows both alike."""
    images = sorted(options.folder.glob("*.jpg"))[: options.count or 800]
    modes = {m: Captioner.load(fast=not options.default, read_text=m) for m in ("never", "auto")}
    list(modes["never"].caption_many(images[:16]))
    print(f"Loading the engine takes {seconds(lambda: reading.read(images[0])):.1f} s, once.")
    totals = {mode: np.zeros(3) for mode in modes}
    with mock.patch.object(reading, "read", wraps=reading.read) as read:
        for turn, some in enumerate(options.rounds * list(batches(images, 100))):
            for mode in sorted(modes, reverse=bool(turn % 2)):
                before = read.call_count, time.perf_counter(), time.process_time()
                list(modes[mode].caption_many(some))
                after = read.call_count, time.perf_counter(), time.process_time()
                totals[mode] += np.subtract(after, before) / options.rounds
    print_table(
        ["--read-text", f"Read, of {len(images)}", "Seconds", "Core-seconds"],
        ([mode, *(f"{n:.1f}" for n in total)] for mode, total in totals.items()),
    )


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
    parser.add_argument("--count", type=int, help="800 photographs or 30 receipts")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--default", action="store_true", help="the default method, not --fast")
    options = parser.parse_args()
    print_setting("rapidocr")
    {"photographs": photographs, "receipts": receipts}[options.work](options)


if __name__ == "__main__":
    main()
