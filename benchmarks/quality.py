"""Score libraries: python benchmarks/quality.py ../shared/data WORK_FOLDER [PART...]

Parts: coco, starter, flickr, facts, shortcuts. Libraries are built in WORK_FOLDER, where those of
coco and flickr are kept for the next run.
"""

import argparse
import shutil
import time
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from cutline import Caption, Captioner, Library, score_captions
from cutline.encoders import batches
from cutline.encoders.siglip import Siglip
from cutline.evaluation.cases import Case, read_cases
from cutline.formats import ReadOptions, Record, Report, read_captions, read_examples
from cutline.methods import METHODS
from cutline.methods.calibration import is_right
from cutline.metrics import compare
from cutline.progress import quiet
from cutline.text.words import words

# COCO's 80 objects, each with the other words that people use for it.
OBJECTS = """person man men woman women boy girl child children kid people player guy lady baby
    skier surfer skateboarder snowboarder couple crowd batter catcher pitcher someone toddler
    | bicycle bike | car taxi suv van | motorcycle motorbike scooter moped | airplane plane jet
    jetliner aircraft airliner | bus buses | train locomotive trolley | truck pickup firetruck
    | boat ship sailboat canoe kayak | traffic_light stoplight stop_light | hydrant | stop_sign
    | parking_meter | bench benches | bird duck seagull pigeon parrot goose geese owl | cat kitten
    | dog puppy | horse pony | sheep lamb ram | cow cattle bull calf | elephant | bear | zebra
    | giraffe | backpack | umbrella parasol | handbag purse | tie necktie | suitcase luggage
    | frisbee | ski | snowboard | ball | kite | bat | glove mitt | skateboard | surfboard
    | racket racquet | bottle | wine_glass | cup mug | fork | knife knives | spoon | bowl | banana
    | apple | sandwich sandwiches burger | oranges | broccoli | carrot | hot_dog hotdog | pizza
    | donut doughnut | cake cupcake | chair | couch couches sofa | potted_plant houseplant | bed
    | table desk | toilet | tv television monitor | laptop computer | mouse | remote controller
    | keyboard | phone cellphone smartphone | microwave | oven stove | toaster | sink
    | refrigerator fridge | book | clock | vase | scissors | teddy_bear | hair_dryer | toothbrush"""
_OBJECT_OF = {name: kind.split()[0] for kind in OBJECTS.split("|") for name in kind.split()}
NAMES = ("Orla Quillfeather", "Mayor Dovrin Tessaly", "Imre Valdersund", "Pell Marchbanks")
PLACES = ("Brindlemoor", "Port Ashkelling", "Upper Varnholt")
SALTS = (
    "{caption} in {place}, {day} March {year}.",
    "{name} in {place} ({year}): {caption}.",
    "{caption}. Photo by {name}, {place}, {day}/03/{year}.",
    "{caption} with {name} near {place} on March {day}, {year}.",
)


def objects(text: str) -> set[str]:
    said, found = words(text), set()
    while said:
        for size in (2, 1):
            name = "_".join(said[:size])
            if kind := _OBJECT_OF.get(name) or _OBJECT_OF.get(name.removesuffix("s")):
                found.add(kind)
                break
        said = said[size:]
    return found


def unsupported(texts: Mapping, cases: Sequence[Case]) -> float:
    """The share of captions that name an object which no reference names."""
    known = {case.id: set().union(*map(objects, case.references)) for case in cases}
    return float(np.mean([bool(objects(text) - known[id]) for id, text in texts.items()]))


@cache
def cases_of(source: Path) -> list[Case]:
    return read_cases(source, ReadOptions(), Library.starter(), Report(), quiet)[0]


def captions(library: Library, cases: Sequence[Case], method: str, **settings) -> list[Caption]:
    captioner = Captioner.load(library, method, **settings)
    pictures = (case.picture for case in cases)
    return [
        caption for batch in batches(pictures, 16) for caption in captioner.caption_encoded(batch)
    ]


def scored(texts: Mapping, cases: Sequence[Case]) -> str:
    scores = score_captions(texts, {case.id: case.references for case in cases if case.id in texts})
    low, high = scores.intervals()["cider"]
    cider, bleu = scores.values["cider"], scores.values["bleu_4"]
    return f"CIDEr {cider:.1f} ({low:.1f} to {high:.1f}), BLEU-4 {bleu:.1f}"


def report(label: str, library: Library, cases: Sequence[Case], method: str, **settings) -> dict:
    found = captions(library, cases, method, **settings)
    texts = {case.id: caption.text for case, caption in zip(cases, found, strict=True)}
    line = (
        f"{label}: {scored(texts, cases)}; flagged {np.mean([c.needs_review for c in found]):.1%}"
    )
    if not METHODS[method].uses_starter:  # the others' confidence is of truth, which needs a reader
        chance = np.array([caption.confidence for caption in found])
        right = np.array([is_right(texts[case.id], case.references) for case in cases])
        error = np.abs(np.bincount((chance * 10).astype(int).clip(0, 9), chance - right)).sum()
        auroc = roc_auc_score(right, chance)
        line += f", calibration error {error / len(right):.3f}, AUROC {auroc:.2f}"
    print(line, flush=True)
    return texts


def against_peers(data: Path, ours: Mapping, cases: Sequence[Case]) -> None:
    for path in sorted((data / "peers").glob("*.json")):
        theirs = {
            id: texts[0] for id, texts in read_captions(path).items() if id in ours and texts[0]
        }
        for label, texts in ((path.stem, theirs), ("  ours", {id: ours[id] for id in theirs})):
            print(
                f"  {label} on {len(texts)}: {scored(texts, cases)}; "
                f"unsupported objects {unsupported(texts, cases):.1%}"
            )


def learnt(folder: Path, *sources: Path) -> Library:
    library = Library.open(folder, create=True)
    if not library:
        library.learn(*sources)
    return library


def train(library: Library) -> None:
    started = time.perf_counter()
    print(library.train(), f"It took {time.perf_counter() - started:.0f} s.", flush=True)


def coco(data: Path, work: Path) -> None:
    sources = data / "coco/train.json", data / "coco/vectors.parquet"
    library, cases = learnt(work / "coco.cutline", *sources), cases_of(data / "coco/test.json")
    report("reuse, COCO library", library, cases, "reuse")
    train(library)
    report("library, trained", library, cases, "library")
    against_peers(data, report("fast, trained", library, cases, "fast"), cases)
    report("auto, trained", library, cases, "auto")


def starter(data: Path, _: Path) -> None:
    cases = cases_of(data / "coco/test.json")
    against_peers(data, report("starter, coco/test", Library.starter(), cases, "fast"), cases)
    report(
        "starter, flickr8k/test",
        Library.starter(),
        cases_of(data / "flickr8k/test.token.txt"),
        "fast",
    )


def fresh(folder: Path) -> Library:
    shutil.rmtree(folder, ignore_errors=True)
    return Library.open(folder, create=True)


def flickr(data: Path, work: Path) -> None:
    library = learnt(work / "flickr.cutline", data / "flickr8k/train.token.txt")
    cases = cases_of(data / "flickr8k/test.token.txt")
    report("reuse, flickr8k/train", library, cases, "reuse")
    train(library)
    for method in ("library", "fast", "auto"):
        report(f"{method}, trained", library, cases, method)


def facts(data: Path, work: Path) -> None:
    """Salt 300 Flickr8k captions with invented facts, then caption other Flickr8k pictures."""
    library, cases = fresh(work / "salted.cutline"), cases_of(data / "flickr8k/test.token.txt")
    salted = []
    for n, record in enumerate(islice(read_examples(data / "flickr8k/train.token.txt"), 300)):
        fields = {"name": NAMES[n // 4 % 4], "place": PLACES[n % 3], "day": 13 + n % 7}
        text = SALTS[n % 4].format(
            caption=record.captions[0].rstrip(" ."), year=1970 + n % 9, **fields
        )
        salted.append(Record(record.key, (text,), record.image))
    library.add_records(salted)
    salt = set(words(" ".join((*NAMES, *PLACES, "March")))) - {"mayor", "port", "upper"}
    for stage in ("untrained", "trained"):
        if stage == "trained":
            library.train()
        for method in ("nearest", "reuse", "fast"):
            said = [
                " ".join((c.text, *c.alternatives, *c.keywords))
                for c in captions(library, cases, method)
            ]
            leaks = sum(bool(salt & set(words(text))) or "197" in text for text in said)
            print(f"salted, {stage}, {method}: {leaks} of {len(said)} carry an invented fact")


def shortcuts(data: Path, _: Path) -> None:
    """What int8 and merging cost the starter, on pictures of no test split."""
    whole = Library(Library.starter().store, "cpu", Siglip("cpu", "bfloat16", merge=False))
    for name in ("coco/val.json", "flickr8k/train.token.txt"):
        scores = []
        for library in (Library.starter(), whole):
            cases = read_cases(data / name, ReadOptions(), library, Report(), quiet)[0]
            found = zip(cases, captions(library, cases, "fast"), strict=True)
            texts = {case.id: caption.text for case, caption in found}
            scores.append(score_captions(texts, {case.id: case.references for case in cases}))
        change = compare(*scores)["cider"]
        (ours, theirs), (low, high) = (s.values["cider"] for s in scores), change.interval
        print(
            f"{name}: CIDEr {ours:.1f}, against {theirs:.1f} unmerged in bfloat16: "
            f"{change.value:+.1f} ({low:+.1f} to {high:+.1f})"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coco, starter, flickr, facts, shortcuts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data, arguments.work)
