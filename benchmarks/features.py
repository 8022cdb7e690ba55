"""Every feature through Python, the command and HTTP, on a small job and on one ten times as large.

    python benchmarks/features.py ../shared/data [--count 100]

The pictures are Flickr8k's, with one caption each; nothing was tuned on them. Python and HTTP times
are of a process that has its models loaded; a command's include its start.
"""

import argparse
import json
import shutil
import sys
import tempfile
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from measure import command, isolated, print_setting, print_table, seconds
from serving import CLIENTS, serving

from cutline import Captioner, Library, score_captions
from cutline.evaluation.comparison import evaluate
from cutline.formats import Report, find_images, read_examples

CUTLINE = sys.executable, "-m", "cutline"
NEW_CAPTION = "A caption that somebody corrected."

EVALUATED = "fast,reuse,consensus,mcdm,nearest"


def lay_out(data, job, count):
    records = list(islice(read_examples(data / "flickr8k/train.token.txt"), count))
    for name in ("captioned", "bare"):
        (job / name).mkdir(parents=True)
    for record in records:
        shutil.copy(record.image, job / "bare")
        copy = Path(shutil.copy(record.image, job / "captioned"))
        copy.with_suffix(".txt").write_text(record.captions[0], "utf-8")
    for name, chosen in (("results", slice(1)), ("references", slice(1, None))):
        rows = {record.image.name: record.captions[chosen] for record in records}
        (job / f"{name}.json").write_text(json.dumps(rows), "utf-8")


def in_python(job):
    files, captioner = sorted((job / "bare").iterdir()), Captioner.load(device="cpu", fast=True)
    library = Library.open(job / "python.cutline", create=True, device="cpu")
    list(captioner.caption_many(files[:4]))
    library.encoder.encode_text(["A picture.", "A picture " * 20])
    work = {
        "caption one": lambda: captioner.caption(files[5]),
        "caption all": lambda: [caption.text for caption in captioner.caption_many(files)],
        "learn": lambda: library.learn(job / "captioned"),
        "learn again": lambda: library.learn(job / "captioned"),
        "info": library.info,
        "eval": lambda: evaluate(library=library, methods=EVALUATED),
        "add one": lambda: library.add(files[0], NEW_CAPTION),
        "forget one": lambda: library.forget(job / "captioned" / files[1].name),
        "train": library.train,
        "score": lambda: score_captions(job / "results.json", job / "references.json").intervals(),
    }
    return {name: seconds(step) for name, step in work.items()}


def by_command(job):
    files, library = sorted((job / "bare").iterdir()), ("--library", job / "command.cutline")
    work = {
        "caption one": ("caption", "--fast", files[5]),
        "caption all": ("caption", "--fast", job / "bare", "--format", "jsonl"),
        "caption all, to XMP": (
            "caption",
            "--fast",
            job / "bare",
            "--write",
            "xmp",
            "--include-flagged",
        ),
        "learn": ("learn", job / "captioned", *library),
        "learn again": ("learn", job / "captioned", *library),
        "info": ("info", *library),
        "eval": ("eval", *library, "--method", EVALUATED),
        "forget one": ("forget", job / "captioned" / files[1].name, *library),
        "train": ("train", *library),
        "score": ("score", job / "results.json", job / "references.json"),
    }
    return {name: command(*CUTLINE, *arguments) for name, arguments in work.items()}


def over_http(job):
    images = [file.read_bytes() for file in find_images([job / "captioned"], Report())]

    def ask(*request):
        status, reply = send(*request)
        if status >= 300:
            sys.exit(f"{request[:2]} gave {status}: {reply}")

    def add(image, caption):
        example = {"image": b64encode(image).decode(), "caption": caption}
        ask("POST", "/api/examples", json.dumps(example))

    def caption(image):
        ask("POST", "/api/caption", image)

    with serving(None, str(job)) as (_, send), ThreadPoolExecutor(CLIENTS) as clients:
        caption(images[0])
        spans = {
            "caption one": seconds(lambda: caption(images[5])),
            "caption all": seconds(lambda: list(clients.map(caption, images))),
        }
    with serving(job / "command.cutline", str(job)) as (_, send):
        add(images[2], "A first caption, which loads the text tower.")
        return spans | {
            "info": seconds(lambda: ask("GET", "/api/library")),
            "add one": seconds(lambda: add(images[0], NEW_CAPTION)),
            "forget one": seconds(lambda: ask("DELETE", "/api/examples/4")),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--count", type=int, default=100, help="pictures in the small job")
    options = parser.parse_args()
    print_setting()
    runs = []
    for count in (options.count, 10 * options.count):
        with tempfile.TemporaryDirectory() as scratch:
            lay_out(options.data, job := Path(scratch), count)
            python, commands = isolated(in_python, job).value, by_command(job)
            taken = {name: run.value for name, run in commands.items()}
            peaks = {name: run.peak_mb for name, run in commands.items()}
            runs.append((python, taken, over_http(job), peaks))

    def cell(name, column):
        if name not in runs[0][column]:
            return ""
        return " / ".join(f"{run[column][name]:,.{0 if column == 3 else 2}f}" for run in runs)

    sizes = f"{options.count:,} / {10 * options.count:,} pictures"
    print_table(
        [sizes, "Python, s", "Command, s", "HTTP, s", "Command's peak MB"],
        ([name, *(cell(name, n) for n in range(4))] for name in {**runs[0][1], **runs[0][0]}),
    )


if __name__ == "__main__":
    main()
