"""Table 1 of Galandouz et al. with VGG-16 and with SigLIP 2, and an ablation of `mcdm`.

python benchmarks/galandouz.py ../shared/data/coco
python benchmarks/galandouz.py dataset_coco.json --images coco2014    # Karpathy's split
"""

import argparse
import sys
from pathlib import Path

from cutline import CutlineError, Library, Settings
from cutline.cli.messages import progress_bar
from cutline.evaluation.comparison import evaluate
from cutline.formats import ReadOptions
from cutline.methods import mcdm
from cutline.methods.neighbourhood import adaptive
from cutline.methods.registry import method
from cutline.metrics import compare, score

ENCODERS = {"vgg16": "VGG-16", "siglip2": "SigLIP 2"}
COLUMNS = {
    **{f"bleu_{n}": f"B-{n}" for n in range(1, 5)},
    "meteor": "METEOR",
    "rouge_l": "ROUGE-L",
}
# The paper's rows. For `expansion` it is the authors' own run, OUR_QE.
PAPER = {
    "mcdm": dict(zip(COLUMNS, (50.0, 30.1, 18.3, 11.4, 17.6, 37.3), strict=True)),
    "expansion": dict(zip(COLUMNS, (44.7, 24.9, 13.9, 7.9, 14.2, 32.9), strict=True)),
    "kl": {"bleu_4": 4.04, "meteor": 12.56},
    "sumbasic": {"bleu_4": 5.02, "meteor": 11.78},
    "nearest": {"bleu_4": 3.71, "meteor": 10.07},
    "consensus": {},
}


def ablations():
    """{label: (method, settings)}"""
    found = {
        "without TOPSIS: the shortlist's first caption": ("mcdm", Settings(shortlist=1)),
        "without concepts in the shortlist": ("mcdm", Settings(shortlist_by_concepts=False)),
        "without concepts at all": ("mcdm", Settings(concept_threshold=2)),
        "equal weights": ("mcdm", Settings(weights="equal")),
    }
    for dropped in mcdm.CRITERIA:
        name, rest = f"without {dropped}", tuple(c for c in mcdm.CRITERIA if c != dropped)
        method(name, *rest)(lambda q: mcdm.shortlist(q, adaptive(q), list(q.concepts)))
        found[name] = name, Settings()
    return found


def library_for(encoder, arguments, progress):
    """A library that was fitted is used as it is; one that was left half done is finished."""
    data, karpathy = arguments.data, arguments.data.is_file()
    path = getattr(arguments, encoder) or Path(f"{data.stem}-{encoder}.cutline")
    library = Library.open(path, create=True, encoder=encoder, device=arguments.device)
    if library.info()["fitted_captions"]:
        return library
    if karpathy:  # the paper answers from train and val, and leaves restval out
        sources, read = [data], ReadOptions(arguments.images, "train,val")
    else:
        extra = [data / "vectors.parquet"] if encoder == "siglip2" else []
        sources, read = [data / "train.json", *filter(Path.exists, extra)], ReadOptions()
    for failure in library.learn(*sources, options=read, progress=progress).failures:
        print(*failure, sep=": ", file=sys.stderr)
    return library


def print_table(headings, rows):
    print()
    for row in (headings, ["---", *["--:"] * (len(headings) - 1)], *rows):
        print(f"| {' | '.join(row)} |")


def print_methods(evaluation, meteor):
    references = {case.id: case.references for case in evaluation.cases}
    rows, notes = [], set()
    for name, published in PAPER.items():
        result = evaluation.results[name]
        scores = score(result.captions, references, meteor=meteor, coco_only=True)
        notes.update(scores.notes)
        cells = [
            (f"{scores.values[m]:.1f}" if m in scores.values else "-")
            + (f" *{published[m]}*" if m in published else "")
            for m in COLUMNS
        ]
        low, high = result.intervals["cider"]
        cider = f"{scores.values['cider']:.1f} ({low:.1f}-{high:.1f})"
        rows.append([f"`{name}`", *cells, cider, f"{result.distinct:.0%}"])
    print_table(["Method", *COLUMNS.values(), "CIDEr (95%)", "Distinct"], rows)
    print("\nThe paper's figures are in italics.", *notes)


def print_against_mcdm(evaluation):
    whole, rows = evaluation.results["mcdm"].scores, []
    for name, result in evaluation.results.items():
        values, gap = result.scores.values, compare(result.scores, whole)["cider"]
        change = f"{gap.value:+.1f} ({gap.interval[0]:+.1f} to {gap.interval[1]:+.1f})"
        paired = ["", ""] if name == "mcdm" else [change, f"{gap.p_value:.3f}"]
        rows.append([name, f"{values['bleu_4']:.1f}", f"{values['cider']:.1f}", *paired])
    print_table(["", "B-4", "CIDEr", "CIDEr less mcdm's (95%)", "p"], rows)


def reproduce(encoder, arguments):
    data, split = arguments.data, arguments.split
    recipes = {name: (name, Settings()) for name in PAPER} | ablations()
    with progress_bar() as progress, library_for(encoder, arguments, progress) as library:
        info = library.info()
        evaluation = evaluate(
            data if data.is_file() else data / f"{split}.json",
            library,
            recipes,
            options=ReadOptions(arguments.images, split),
            progress=progress,
        )
    print(
        f"\n## {ENCODERS[encoder]}\n\n{len(evaluation.cases):,} {split} images; a library of "
        f"{info['images']:,} images and {info['captions']:,} captions."
    )
    notes = [note for note in evaluation.notes if "METEOR" not in note]
    print(*notes, *map(": ".join, evaluation.failures), sep="\n")
    print_methods(evaluation, arguments.meteor)
    print_against_mcdm(evaluation)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("data", type=Path, help="a folder with train.json and test.json, or Karpathy's JSON file")
    add("--images", type=Path, help="for Karpathy's file: the folder of train2014 and val2014")
    add("--split", choices=["test", "val"], default="test")
    add("--only", choices=ENCODERS, help="one encoder instead of both")
    add("--meteor", action="store_true", help="needs Java and the meteor extra")
    add("--device", default="auto")
    for encoder in ENCODERS:
        add(f"--{encoder}", type=Path, metavar="LIBRARY", help=f"default: DATA-{encoder}.cutline")
    arguments = parser.parse_args()
    if not arguments.data.exists():
        parser.error(f"there is no file or folder {arguments.data}")
    try:
        for encoder in [arguments.only] if arguments.only else ENCODERS:
            reproduce(encoder, arguments)
    except CutlineError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
