"""Do awkward files get the captions of their clean copies, and does memory stay flat?

    python benchmarks/awkward_folder.py ../shared/data/coco/train

Every fifth file is a real photograph as it came; the others are saved in one of the ways in
tests/awkward.py, or damaged. Each is compared with a PNG of the picture that it should show.
Lossy formats change pixels, so an ordinary JPEG at the same quality ("turned1.jpg") is their
yardstick. Arguments that are not listed here go to `cutline caption`.
"""

import argparse
import json
import os
import shlex
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import mean

import psutil
from PIL import Image

from cutline.formats import Report, find_images
from cutline.text.words import words

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import awkward

LOSSY = (".jpg", ".webp", ".avif", ".gif", ".heic", ".dng")


def build(photos: list[Path], folder: Path) -> set[str]:
    """Fill `awkward` and `clean`, and return the names of the damaged files."""
    for name in ("awkward/@eaDir", "clean"):
        (folder / name).mkdir(parents=True)
    for name in ("._photo.jpg", ".DS_Store", "Thumbs.db", "@eaDir/photo.jpg", "clip.mov"):
        (folder / "awkward" / name).write_bytes(b"clutter")
    kinds, damaged = cycle([*awkward.KINDS, *awkward.broken(awkward.picture())]), set()
    for number, photo in enumerate(photos):
        image = Image.open(photo).convert("RGB")
        image.info = {}
        kind = next(kinds) if number % 5 else f"original{photo.suffix}"
        path = folder / "awkward" / f"{number:05}-{kind}"
        if kind in awkward.KINDS:
            save, grey = awkward.KINDS[kind]
            save(image, path)
            image = image.convert("L") if grey else image
        elif number % 5:
            path.write_bytes(awkward.broken(image)[kind])
            damaged.add(path.name)
            continue
        else:
            shutil.copy(photo, path)
        image.save(folder / "clean" / f"{number:05}.png", compress_level=1)
    return damaged


def caption(command: list[str], folder: Path) -> tuple[dict[str, dict], int, float]:
    """Results by file name, the exit status, and the peak resident memory in MB."""
    peak = 0
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as messages:
        process = psutil.Popen([*command, folder, "--format", "jsonl"], stdout=out, stderr=messages)
        with suppress(psutil.NoSuchProcess):
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.02)
        status = process.wait()
        out.seek(0)
        messages.seek(0)
        if status not in (0, 1) or b"Traceback" in (text := messages.read()):
            messages.seek(0)
            sys.exit(messages.read().decode())
        rows = {Path(row["image"]).name: row for row in map(json.loads, out)}
    assert all(name.encode() in text for name, row in rows.items() if "error" in row)
    return rows, status, peak / 1e6


def compare(command: list[str], photos: list[Path], folder: Path) -> bool:
    damaged = build(photos, folder)
    rows, status, _ = caption(command, folder / "awkward")
    clean, _, _ = caption(command, folder / "clean")
    pairs = defaultdict(list)
    for name, row in rows.items():
        number, kind = name.split("-", 1)
        if "caption" in row and name not in damaged:
            pair = row["caption"], clean[f"{number}.png"]["caption"]
            lossy = kind.lower().endswith(LOSSY) and kind != "really-png.jpg"
            group = "originals" if "original" in kind else "lossy" if lossy else "lossless"
            pairs[kind].append(pair)
            pairs[f"~ all {group}"].append(pair)

    print("| Kind | Files | Same caption | Words in common |\n|---|---|---|---|")
    for kind, both in sorted(pairs.items()):
        same = mean(one == other for one, other in both)
        sets = [(set(words(one)), set(words(other))) for one, other in both]
        common = mean(2 * len(a & b) / (len(a) + len(b)) for a, b in sets)
        print(f"| {kind.removeprefix('~ ')} | {len(both)} | {same:.1%} | {common:.1%} |")
    named = {name for name, row in rows.items() if "error" in row}
    print(
        f"\n{len(rows)} results for {len(photos)} files. Damaged files named: "
        f"{len(named & damaged)} of {len(damaged)}. Good files refused: {len(named - damaged)}. "
        f"Exit status {status}."
    )
    return named == damaged and len(rows) == len(photos) and status == bool(damaged)


def memory(command: list[str], photos: list[Path], count: int, folder: Path) -> None:
    folder.mkdir()
    for number, photo in enumerate(islice(cycle(photos), count)):
        shutil.copyfile(photo, folder / f"{number:06}{photo.suffix}")
    rows, _, peak = caption(command, folder)
    print(f"{len(rows):,} images: peak resident memory {peak:,.0f} MB")
    shutil.rmtree(folder)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("photos", type=Path, help="a folder of real photographs")
    parser.add_argument("--files", type=int, default=2000, help="0 skips the comparison")
    parser.add_argument("--memory", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--program", default="-m cutline", help="what Python runs as `cutline`")
    arguments, passed_on = parser.parse_known_args()
    program = shlex.split(arguments.program, posix=os.name != "nt")
    command = [sys.executable, *program, "caption", "--fast", *passed_on]
    photos = list(find_images([arguments.photos], Report()))
    with tempfile.TemporaryDirectory() as scratch:
        sample = list(islice(cycle(photos), arguments.files))
        right = not sample or compare(command, sample, Path(scratch))
        for count in arguments.memory:
            memory(command, photos, count, Path(scratch, "many"))
    sys.exit(not right)


if __name__ == "__main__":
    main()
