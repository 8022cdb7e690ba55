"""From JPEG files to text: speed, start-up and memory, beside SmolVLM.

    python benchmarks/captioning.py ../shared/data [--fast] [--count 96] [--only PART...]

The default method runs beside SmolVLM-500M, and --fast beside SmolVLM-256M.
The 640-pixel files are COCO originals, then pictures of coco/val enlarged to that size. The
12-megapixel ones are the same pictures enlarged, with grain added so that they weigh what a
camera's do. Python rates are of a warmed-up process; command rates include its start.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import peer
from measure import command, in_turns, isolated, print_setting, print_table, seconds
from PIL import Image

from cutline import Captioner, CutlineError, Library
from cutline.encoders import batches
from cutline.methods import METHODS

CUTLINE = sys.executable, "-m", "cutline"
_BARE_TYPER = "import typer; typer.run(lambda name='': None)"


def small_jpegs(data, folder, count):
    """With one caption each as a sidecar, for `learn`."""
    val = json.loads((data / "coco/val.json").read_text("utf-8"))
    captions = {row["image_id"]: row["caption"] for row in val["annotations"]}
    originals = {path.stem: path for path in (data / "coco/fullsize").iterdir()}
    rows = sorted(val["images"], key=lambda row: Path(row["file_name"]).stem not in originals)
    folder.mkdir()
    for number in range(count):
        row, path = rows[number % len(rows)], folder / f"{number:06}.jpg"
        if original := originals.get(Path(row["file_name"]).stem):
            shutil.copyfile(original, path)
        else:
            image = Image.open(data / "coco/val" / row["file_name"]).convert("RGB")
            image.resize([640 * side // max(image.size) for side in image.size]).save(
                path, quality=95
            )
        path.with_suffix(".txt").write_text(captions[row["id"]], "utf-8")
    return sorted(folder.glob("*.jpg"))


def large_jpegs(files, folder):
    """As many as there are files. To spare the disk, each is there under four names."""
    folder.mkdir()
    grain = np.random.default_rng(0).integers(-7, 8, (3000, 4000, 1), np.int16)
    for file in files[::4]:
        pixels = np.asarray(Image.open(file).convert("RGB").resize((4000, 3000))) + grain
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / file.name, quality=92)
        for prefix in "abc":
            (folder / f"{prefix}{file.name}").hardlink_to(folder / file.name)
    return sorted(folder.iterdir())


def cutline_rate(options, files):
    captioner = Captioner.load(options.library, device=options.device, fast=options.fast)
    list(captioner.caption_many(files[:4]))
    return len(files) / seconds(lambda: [c.text for c in captioner.caption_many(files)])


def peer_size(options):
    return "256M" if options.fast else "500M"


def peer_rate(options, files):
    caption = peer.load(peer_size(options), compiled=bool(shutil.which("g++")))
    list(caption(files[:1]))
    return len(files) / seconds(lambda: list(caption(files)))


def caption_command(options, *paths):
    library = ["--library", options.library] if options.library else []
    fast = ["--fast"] * options.fast
    return command(*CUTLINE, "caption", *paths, *library, *fast, "--device", options.device)


def throughput(options, files, scratch):
    large = large_jpegs(files, scratch / "large")
    megabytes = np.mean([file.stat().st_size for file in large]) / 1e6

    def by_command(some):
        taken, peak_mb = caption_command(options, some[0].parent)
        return len(some) / taken, peak_mb

    runs = {"Peer, 640 pixels": partial(isolated, peer_rate, options, files[: options.peer_count])}
    for size, some in {"640 pixels": files, f"12 megapixels, {megabytes:.1f} MB": large}.items():
        runs[f"Python, {size}"] = partial(isolated, cutline_rate, options, some)
        runs[f"Command, {len(some)} files of {size}"] = partial(by_command, some)
    results = in_turns(runs, options.rounds)
    theirs, ours = results["Peer, 640 pixels"][0], results["Python, 640 pixels"][0]
    print_table(
        ["Files to text", "Images a second", "Times the peer", "Of Python at 640", "Peak MB"],
        (
            [name, f"{rate:.3g}", f"{rate / theirs:.1f}", f"{rate / ours:.0%}", f"{peak_mb:,.0f}"]
            for name, (rate, peak_mb) in results.items()
        ),
    )


def stage_seconds(library, files):
    """The encoder's time and each method's, one after the other; in use they overlap."""
    opened, pictures, spans = Captioner.load(library, device="cpu"), [], {}
    list(opened.encode(files[:4]))
    encoding = seconds(lambda: pictures.extend(opened.encode(files)))
    for name in METHODS:
        try:
            work = Captioner.load(opened.library, name).caption_encoded
            work(pictures[:2])
        except CutlineError:  # this library lacks what the method needs
            continue
        spans[name] = seconds(
            lambda work=work: list(map(work, batches(pictures, opened.batch_size)))
        )
    return encoding, spans


def methods(options, files, _):
    (encoding, spans), _ = isolated(stage_seconds, options.library, files := files[:96])
    print_table(
        ["Method", "Encoder, ms an image", "All after it", "Share after it"],
        (
            [name, *(f"{1e3 * s / len(files):.1f}" for s in (encoding, span)), f"{share:.0%}"]
            for name, span in spans.items()
            for share in [span / (span + encoding)]
        ),
    )


def start(options, files, _):
    pairs = {
        "First caption, beside the peer's": (
            lambda: caption_command(options, files[0]),
            lambda: command(sys.executable, peer.__file__, peer_size(options), files[0]),
        ),
        "--help, beside an empty Typer program's": (
            lambda: command(*CUTLINE, "--help"),
            lambda: command(sys.executable, "-c", _BARE_TYPER, "--help"),
        ),
    }
    rows = []
    for name, runs in pairs.items():
        (ours, peak_mb), (theirs, _) = in_turns(dict(enumerate(runs)), options.rounds).values()
        rows.append(
            [name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}", f"{peak_mb:,.0f}"]
        )
    print_table(
        ["A new process", "Cutline, seconds", "The other", "Times as fast", "Peak MB"], rows
    )


def memory(options, files, scratch):
    with mock.patch.dict(os.environ, CUTLINE_CACHE=str(scratch / "cache")):
        runs = {name: caption_command(options, files[0].parent) for name in ("First", "Later")}
    print_table(
        [f"A run on {len(files)} files; the first compiles the networks", "Seconds", "Peak MB"],
        ([name, f"{taken:.1f}", f"{peak_mb:,.0f}"] for name, (taken, peak_mb) in runs.items()),
    )


def learning_seconds(files, folder):
    with Library.open(folder, create=True, device="cpu") as library:
        encode = Captioner(library).encode
        list(encode(files[:4]))
        library.encoder.encode_text(["A picture.", "A picture " * 20])
        bare = seconds(lambda: list(encode(files)))
        taking = seconds(lambda: library.learn(files[0].parent, refit=False))
        return bare, taking, taking + seconds(library.refit)


def learning(options, files, scratch):
    def once():
        shutil.rmtree(scratch / "learnt.cutline", ignore_errors=True)
        (bare, *others), peak_mb = isolated(learning_seconds, files, scratch / "learnt.cutline")
        return bare / others[-1], (bare, *others), peak_mb

    _, spans, peak_mb = in_turns({"learn": once}, options.rounds)["learn"]
    names = "The bare encoder", "learn, before fitting", "learn, with fitting"
    print_table(
        [f"{len(files)} files, peak {peak_mb:,.0f} MB", "Images a second", "Of the bare encoder"],
        (
            [name, f"{len(files) / span:.1f}", f"{spans[0] / span:.0%}"]
            for name, span in zip(names, spans, strict=True)
        ),
    )


def main():
    parts = {part.__name__: part for part in (throughput, methods, start, memory, learning)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--library", type=Path, help="by default the starter")
    parser.add_argument("--count", type=int, help="files of each size: 96, or 600 with --fast")
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--device", default="cpu", help="for cuda, give a --count of 50000")
    parser.add_argument("--peer-count", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=3, help="the median is shown")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    options.count = options.count or (600 if options.fast else 96)
    print_setting("torch", "transformers")
    with tempfile.TemporaryDirectory() as scratch:
        files = small_jpegs(options.data, Path(scratch, "small"), options.count)
        for name in options.only:
            parts[name](options, files, Path(scratch))


if __name__ == "__main__":
    main()
