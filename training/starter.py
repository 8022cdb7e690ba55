"""Rebuild the starter library: python training/starter.py ../shared/data/coco WORK_FOLDER

It learns COCO, adds the caption bank, and exports the result without COCO's examples. It resumes if
the command is run again with the same work folder.
"""

import argparse
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from cutline import Captioner, Library
from cutline.cli.messages import progress_bar
from cutline.formats import ReadOptions, Record, read_examples
from cutline.language import Language
from cutline.methods.library.fit import Fold, fit_calibration
from cutline.progress import Progress
from cutline.store import Store
from cutline.store.export import export, snapshot
from cutline.store.starter import STARTER
from cutline.text.ngrams import Frequencies
from cutline.text.style import Style

BANK = Path(__file__).resolve().parents[1] / "starter" / "bank"
SOURCES = "train.json", "vectors.parquet", "text_only.jsonl"
# The bank answers for pictures unlike COCO, so COCO cannot fit these. They were set by reading.
BANK_WEIGHTS = {"likeness": 0.56, "searched": 0.22, "brevity": 0.22}
RAREST_NGRAM = 5  # rarer n-grams weigh nearly as much as unseen ones, and would fill the package


def bank_records() -> Iterator[Record]:
    """A line is `subject | caption | caption | caption`; each caption is a picture of its own."""
    for path in sorted(BANK.glob("*.txt")):
        for line in path.read_text("utf-8").splitlines():
            subject, *captions = (field.strip() for field in line.split("|"))
            for number, caption in enumerate(captions, 1):
                yield Record(f"{path.stem}/{subject}#{number}", (caption,), group=subject)


def learnt(coco: Path, work: Path, progress: Progress) -> Library:
    library = Library.open(work / "coco.cutline", create=True)
    library.learn(*(coco / name for name in SOURCES), progress=progress)
    return library


def exported(full: Library, work: Path) -> Library:
    """The fitted parts and the bank, without one outside example."""
    for name in ("joined.cutline", "starter.cutline"):
        shutil.rmtree(work / name, ignore_errors=True)
    snapshot(full.store, work / "joined.cutline")
    with Library.open(work / "joined.cutline") as joined:
        joined.add_records(bank_records(), source="bank")
        export(
            joined.store, work / "starter.cutline", lambda e: e.source == "bank", with_parts=True
        )
    return Library.open(work / "starter.cutline")


def tune(starter: Library, coco: Path) -> None:
    """Calibrate what is left on COCO's validation pictures, and record what was seen."""
    view = starter.store.view()
    language = view.part(Language)
    assert language
    counted = language.frequencies
    common = counted.counts >= RAREST_NGRAM
    language = replace(
        language,
        frequencies=Frequencies(counted.hashes[common], counted.counts[common], counted.documents),
        style_json=Style().to_json(),
        names_are_subjects=True,
    )
    records = list(read_examples(coco / "val.json", ReadOptions(split="all")))
    pictures = Captioner(starter).encode(record.image for record in records)
    vectors = np.array([picture.vector for picture in pictures])
    view = view.with_parts(language)
    calibration = fit_calibration(
        [Fold(view, vectors, [record.captions for record in records])], None
    )
    calibration = structs.replace(
        calibration, weights=calibration.weights | {"reuse": BANK_WEIGHTS}
    )
    starter.store.parts.save(view.with_parts(calibration).parts, view.forgettings)
    trained = (record for name in SOURCES for record in read_examples(coco / name))
    seen = {"trained": [str(r.id) for r in trained], "tuned": [str(r.id) for r in records]}
    with starter.store.db.change():
        starter.store.db.set("seen ids", seen)
        starter.store.db.set("starter", True)


def install(store: Store) -> None:
    store.db.run("VACUUM")
    STARTER.mkdir(exist_ok=True)
    partial = shutil.copyfile(store.folder / "library.sqlite", STARTER / "library.partial")
    partial.replace(STARTER / "library.sqlite")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path, help=f"a folder with val.json, {', '.join(SOURCES)}")
    parser.add_argument("work", type=Path, help="a folder for the libraries on the way")
    arguments = parser.parse_args()
    with progress_bar() as progress:
        starter = exported(learnt(arguments.coco, arguments.work, progress), arguments.work)
    tune(starter, arguments.coco)
    install(starter.store)
    print(f"Wrote {STARTER}: {(STARTER / 'library.sqlite').stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
