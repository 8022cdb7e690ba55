"""Do real files come through reading and both kinds of writing with nothing else changed?

    python benchmarks/sample_files.py SAMPLES... [--cutline PATH]

SAMPLES are folders of public test pictures, which are copied and never changed. Everything goes
through the command, and is judged by ExifTool, Exiv2 and Pillow. Many samples have their pixels cut
short, so `caption` refuses them; `apply` then writes to every picture, whatever its pixels are.
The exit status is 1 if anything was damaged.
"""

import argparse
import csv
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pillow_heif
from PIL import Image

from cutline.formats import Report, find_images

Tags = dict[str, set[str]]
STEPS = ("read", "caption", "apply")
CRASH_SETS = ("jpg/invalid", "jpg/tests")  # of ianare/exif-samples
BOXED = (".avif", ".heic", ".heif")  # Exiv2 0.27 finds the metadata of only some
COMMENTS = ("File:Comment", "ExifIFD:UserComment", "IFD0:XPComment", "PNG:Comment")
DESCRIPTIONS = (
    "XMP-dc:Description",
    "XMP-tiff:ImageDescription",
    "IPTC:Caption-Abstract",
    "IFD0:ImageDescription",
    "PNG:Description",
)
ASKED_FOR = re.compile(
    r"XMP-(dc:Description|tiff:ImageDescription|iptcCore:AltTextAccessibility)(-[\w-]+)?"
    r"|XMP-(dc:Subject|lr:HierarchicalSubject|digiKam:TagsList|cutline:.*)|IFD0:ImageDescription"
)
KEYWORDS = ("XMP-dc:Subject", "XMP-lr:HierarchicalSubject", "XMP-digiKam:TagsList")
INHERITED = (
    "XMP-xmp:Rating",
    "XMP-dc:Creator",
    "XMP-dc:Rights",
    "XMP-mwg-rs:RegionName",
    *KEYWORDS,
)
# Where things lie in the file, and what wrote it.
LAYOUT = re.compile(
    r"(System|ExifTool):.*|.*(Offsets?|Start)|.*:(XMPToolkit|HasExtendedXMP|Padding|OffsetSchema)"
    r"|QuickTime:MediaData(Size)?|RIFF:WebP_Flags|File:FileType"
)


def plain(text: object) -> str:
    return " ".join(str(text).replace("\0", " ").split())


def digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


def pixels(file: Path) -> bytes | None:
    with suppress(Exception), Image.open(file) as image:
        return hashlib.sha256(image.tobytes()).digest()


def exiftool(files: list[Path]) -> dict[Path, Tags]:
    """Every tag, unknown and binary ones too."""
    command = ["exiftool", "-json", "-G1:4", "-a", "-u", "-b", "-n", "-e", "-@", "-"]
    names = "\n".join(map(str, files)).encode()
    listing = subprocess.run(command, input=names, capture_output=True).stdout or b"[]"
    found: dict[Path, Tags] = defaultdict(lambda: defaultdict(set))
    for row in json.loads(listing.decode(errors="replace"), parse_int=str, parse_float=str):
        tags = found[Path(row.pop("SourceFile"))]
        for key, value in row.items():
            values = map(plain, value if isinstance(value, list) else [value])
            tags[re.sub(r":(Copy\d+)?:", ":", key)].update(filter(None, values))
    return found


def exiv2(file: Path) -> str:
    command = ["exiv2", "-q", "-K", "Xmp.dc.description", "-Pv", file]
    return plain(subprocess.run(command, capture_output=True).stdout.decode(errors="replace"))


class Check:
    def __init__(self, samples: list[Path], cutline: str, folder: Path) -> None:
        self.cutline, self.folder, self.faults = cutline, folder, list[str]()
        found = list(find_images(samples, Report()))
        kept = [p for p in found if not p.parent.as_posix().endswith(CRASH_SETS)]
        # A folder each, since samples that share a stem would count as one exposure.
        self.sources = {Path(f"{n:03}", p.name): p for n, p in enumerate(kept)}
        self.before = exiftool(kept)
        print(f"{len(kept)} files")

    def copies(self, name: str) -> dict[Path, Path]:
        copies = {self.folder / name / place: source for place, source in self.sources.items()}
        for copy, source in copies.items():
            copy.parent.mkdir(parents=True)
            shutil.copyfile(source, copy)
        return copies

    def run(self, name: str, *arguments: str) -> tuple[str, dict[Path, str]]:
        """What the command prints, and the reason it gives for each file that it names."""
        private = {"XDG_STATE_HOME": str(self.folder / "state")}
        private["CUTLINE_PICTURE_CACHE"] = str(self.folder / "cache")
        done = subprocess.run(
            [self.cutline, *arguments],
            cwd=self.folder / name,
            env=os.environ | private,
            capture_output=True,
            text=True,
        )
        if done.returncode > 1 or "Traceback" in done.stderr:
            raise SystemExit(done.stderr)
        named = re.findall(r"^\S*?(\d{3}/[^:\n]+): (.*)", done.stderr, re.M)
        for reason, count in Counter(
            re.sub(r"\d+", "N", why)[:90] for _, why in named
        ).most_common():
            print(f"    {count:3} {reason}")
        return done.stdout, {self.folder / name / file: why for file, why in named}

    def expect(self, holds: object, file: Path, fault: str) -> None:
        if not holds:
            self.faults.append(f"{file.relative_to(self.folder)}: {fault}")

    def texts(self, source: Path, names: tuple[str, ...]) -> set[str]:
        return {text for name in names for text in self.before[source][name]}

    def table(self, name: str, copies: Iterable[Path]) -> dict[Path, str]:
        """Saves `rows.csv`, with another caption for each picture."""
        captions = {copy: f"Test {copy.parent.name}: a <café> & 犬." for copy in copies}
        with (self.folder / name / "rows.csv").open("w", encoding="utf-8", newline="") as file:
            rows = [(copy.relative_to(self.folder / name), text) for copy, text in captions.items()]
            csv.writer(file).writerows([("image", "caption"), *rows])
        return captions

    def read(self) -> None:
        """A description that ExifTool sees either stops a write, or is kept as a camera's."""
        print("apply --write xmp, keeping people's captions")
        copies = self.copies("read")
        self.table("read", copies)
        self.run("read", "apply", "rows.csv", "--write", "xmp")
        sidecars = {copy: file for copy in copies if (file := Path(f"{copy}.xmp")).exists()}
        after, replaced, comments = exiftool(list(sidecars.values())), set(), set()
        for copy, sidecar in sidecars.items():
            texts = self.texts(copies[copy], DESCRIPTIONS)
            self.expect(texts <= after[sidecar]["XMP-cutline:Replaced"], copy, f"missed {texts}")
            replaced |= texts
            comments |= self.texts(copies[copy], COMMENTS)
        described = {copy for copy, source in copies.items() if self.texts(source, DESCRIPTIONS)}
        print(f"  {len(described)} have a description; {len(described - set(sidecars))} are kept")
        print(f"  taken for a camera's: {sorted(text[:40] for text in replaced)}")
        print(f"  comments taken for no caption: {sorted(text[:40] for text in comments)}")

    def caption(self, kind: str) -> None:
        print(f"caption --write {kind}")
        name = f"caption-{kind}"
        copies = self.copies(name)
        options = ["--fast", "--read-text", "never", "--include-flagged", "--format", "jsonl"]
        out, refused = self.run(name, "caption", ".", "--write", kind, *options)
        rows = [row for row in map(json.loads, out.splitlines()) if "caption" in row]
        written = {self.folder / name / row["image"]: row["caption"] for row in rows}
        self.compare(kind, copies, written)
        kept = len(copies) - len(written) - len(refused)
        print(f"  {len(written)} written, {kept} kept for their captions, {len(refused)} refused")

    def apply(self, kind: str) -> None:
        print(f"apply --write {kind} --overwrite all")
        name = f"apply-{kind}"
        copies = self.copies(name)
        captions = self.table(name, copies)
        _, refused = self.run(name, "apply", "rows.csv", "--write", kind, "--overwrite", "all")
        self.compare(kind, copies, {c: text for c, text in captions.items() if c not in refused})
        print(f"  {len(copies) - len(refused)} written, {len(refused)} refused")

    def compare(self, kind: str, copies: dict[Path, Path], written: dict[Path, str]) -> None:
        targets = {c: c if kind == "embed" else Path(f"{c}.xmp") for c in written}
        after, unopened = exiftool(list(targets.values())), []
        for copy, source in copies.items():
            own = {copy, targets.get(copy, copy)}
            self.expect(set(copy.parent.iterdir()) == own, copy, "files are missing or left over")
            if targets.get(copy) != copy:
                self.expect(digest(copy) == digest(source), copy, "its bytes changed")
            if copy not in written:
                continue
            old, new, caption = self.before[source], after[targets[copy]], plain(written[copy])
            self.expect(caption in new["XMP-dc:Description"], copy, "ExifTool finds no caption")
            if caption not in exiv2(targets[copy]):
                self.expect(targets[copy].suffix in BOXED, copy, "Exiv2 finds no caption")
                unopened.append(copy.name)
            for name in (*INHERITED, *KEYWORDS):
                self.expect(old[name] <= new[name], copy, f"lacks {name} {old[name] - new[name]}")
            if kind == "embed":
                self.expect(pixels(copy) == pixels(source), copy, "its pixels changed")
                for name in [name for name in old if not old[name] <= new[name]]:
                    allowed = ASKED_FOR.fullmatch(name) or LAYOUT.fullmatch(name)
                    self.expect(allowed, copy, f"{name} changed")
        print(f"  Exiv2 reads {len(written) - len(unopened)} captions, but not in {unopened}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, nargs="+")
    parser.add_argument("--cutline", default="cutline", help="the installed command")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    arguments = parser.parse_args()
    pillow_heif.register_heif_opener()
    with tempfile.TemporaryDirectory() as folder:
        check = Check(arguments.samples, arguments.cutline, Path(folder))
        if "read" in arguments.steps:
            check.read()
        for step, run in (("caption", check.caption), ("apply", check.apply)):
            for kind in ("xmp", "embed") if step in arguments.steps else ():
                run(kind)
    print(*check.faults, f"{len(check.faults)} faults", sep="\n")
    raise SystemExit(bool(check.faults))


if __name__ == "__main__":
    main()
