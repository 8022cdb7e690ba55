"""Reproduce Tables 3, 4 and 5 of Liang et al. (2017), and set `auto` beside `isia`.

python benchmarks/isia.py ../shared/data
python benchmarks/isia.py ../shared/data --encoder siglip2 --tables defaults

The library and every run's captions are kept in --work, so a second call trains nothing again.
"""

import argparse
import json
import re
import sys
import time
from functools import cached_property
from pathlib import Path

import numpy as np

from cutline import Captioner, Library
from cutline.encoders import batches
from cutline.evaluation.cases import read_cases
from cutline.evaluation.leaks import find_leaks
from cutline.formats import ReadOptions, Report
from cutline.methods.isia.model import Isia
from cutline.metrics import compare, score
from cutline.progress import quiet
from cutline.text.phrasing import terms_of
from cutline.text.words import words

BANDS = "13,30,100"
ALONE = {"isia_supplement": False}
# Each run's word limits, its settings, and the paper's BLEU-1 to 4, METEOR, ROUGE-L and CIDEr.
TABLE_4 = {
    "one LSTM, 20 words": ("20", ALONE, (4.2, 1.8, 0.7, 0.3, 2.8, 8.8, 3.2)),
    "one LSTM, 45 words": ("45", ALONE, (4.7, 2.2, 0.9, 0.4, 3.3, 10.5, 3.4)),
    "one LSTM, 60 words": ("60", ALONE, (5.8, 2.8, 1.3, 0.6, 3.6, 11.0, 5.5)),
    "two bands": ("20,45", ALONE, (9.8, 4.5, 2.0, 0.9, 4.0, 10.7, 4.4)),
    "three bands": (BANDS, ALONE, (13.4, 6.1, 2.6, 1.2, 4.3, 11.3, 5.3)),
}
TABLE_5 = {
    "three bands": TABLE_4["three bands"],
    "+ neighbour, unscaled": (BANDS, {"isia_scaled": False}, (14.4, 6.8, 3.5, 2.0, 5.8, 12.7, 4.9)),
    "+ neighbour, scaled": (BANDS, {}, (17.1, 9.9, 6.5, 4.7, 7.7, 14.4, 9.5)),
}
TABLE_3 = {  # precision, recall and F1
    "1-13": (0.62, 0.61, 0.62),
    "14-30": (0.44, 0.47, 0.45),
    "31 or more": (0.71, 0.68, 0.70),
    "weighted mean": (0.60, 0.59, 0.60),
}
PUBLISHED = ("bleu_1", "bleu_2", "bleu_3", "bleu_4", "meteor", "rouge_l", "cider")
MODALITIES = {
    "CT": re.compile(r"(?i)\b(?:HR)?CTA?\b|computed tomograph"),
    "MR": re.compile(r"(?i)\bMR[IA]?\b|magnetic resonance"),
}


class Bench:
    def __init__(self, options):
        self.options, self.folder = options, options.work / options.encoder
        self.folder.mkdir(parents=True, exist_ok=True)
        medical = options.data / "medical"
        self.library = Library.open(self.folder / "library", True, options.encoder)
        if not self.library:
            self.library.learn(medical / "train")
        source = medical / options.split
        self.cases, _ = read_cases(source, ReadOptions(), self.library, Report(), quiet)
        if leaks := find_leaks(self.library.store, self.cases):
            self.library.forget(*(example.key for example in leaks))
            print(f"Removed {len(leaks)} training images that may be test images.", file=sys.stderr)
        self.limits = None  # of the models that the library now holds

    def kept(self, name, make):
        file = self.folder / f"{self.options.split} {name}.json"
        if not file.exists():
            file.write_text(json.dumps(make()), "utf-8")
        return json.loads(file.read_text("utf-8"))

    def train(self, limits):
        if limits != self.limits:
            start = time.process_time()
            outcome = self.library.train("isia", limits=limits)
            print(f"{outcome} CPU time: {time.process_time() - start:.0f} s.", file=sys.stderr)
            self.limits = limits

    def captions(self, method, **settings):
        captioner = Captioner.load(self.library, method, **settings)
        pictures = batches((case.picture for case in self.cases), 64)
        return [caption.text for some in pictures for caption in captioner.caption_encoded(some)]

    def isia(self, limits, settings):
        def make():
            self.train(limits)
            return self.captions("isia", **settings)

        return self.kept(" ".join(["isia", limits, *settings]), make)

    def bands(self):
        self.train(BANDS)
        vectors = np.stack([case.picture.vector for case in self.cases])
        return self.library.view().part(Isia).bands_of(vectors).tolist()

    @cached_property
    def baselines(self):
        texts = [text for example in self.library for text in example.captions]
        return {
            "nearest": self.kept("nearest", lambda: self.captions("nearest")),
            "constant": [most_typical(texts)] * len(self.cases),
        }

    def scores(self, texts):
        return score(
            dict(enumerate(texts)),
            {at: case.references for at, case in enumerate(self.cases)},
            groups={at: case.group for at, case in enumerate(self.cases)},
            meteor=self.options.meteor,
        )


def most_typical(texts):
    """The training caption that shares most distinct words with the others, by mean F score."""
    from sklearn.feature_extraction.text import CountVectorizer

    has = CountVectorizer(analyzer=terms_of, binary=True).fit_transform(texts)
    shared = (has @ has.T).toarray()
    sizes = shared.diagonal()
    return texts[(shared / np.maximum(sizes[:, None] + sizes, 1)).sum(1).argmax()]


def table(title, heading, rows):
    print(f"\n### {title}\n")
    for row in (heading, ["---"] * len(heading), *rows):
        print("|", " | ".join(row), "|")


def cell(value, interval, digits=1):
    return f"{value:.{digits}f} ({interval[0]:.{digits}f} to {interval[1]:.{digits}f})"


def score_table(title, bench, runs, metrics, papers=None):
    rows = []
    for name, texts in runs.items():
        scores = bench.scores(texts)
        intervals, shown = scores.intervals(), [m for m in metrics if m in scores.values]
        cells = [cell(scores.values[metric], intervals[metric]) for metric in shown]
        rows.append([name, *cells, f"{np.mean([len(words(text)) for text in texts]):.0f}"])
        if paper := (papers or {}).get(name):
            rows.append(["*paper*", *(f"*{paper[m]}*" if m in paper else "" for m in shown), ""])
    table(title, ["run", *shown, "words"], rows)


def caption_table(title, bench, recipes, others):
    runs = {name: bench.isia(limits, settings) for name, (limits, settings, _) in recipes.items()}
    papers = {name: dict(zip(PUBLISHED, r[2], strict=True)) for name, r in recipes.items()}
    score_table(title, bench, runs | others, (*PUBLISHED, "rouge_1"), papers)


def band_scores(truth, chosen):
    """Precision, recall and F1 of each band, then their means weighted by support: [4, 3]."""
    confusion = np.bincount(3 * truth + chosen, minlength=9).reshape(3, 3)
    support, picked = confusion.sum(1), confusion.sum(0)
    sizes = np.column_stack([picked, support, (picked + support) / 2])
    each = confusion.diagonal()[:, None] / np.maximum(sizes, 0.5)
    return np.vstack([each, support @ each / support.sum()])


def band_table(bench):
    truth = np.searchsorted([13, 30], [len(words(case.references[0])) for case in bench.cases])
    chosen = np.array(bench.kept("bands", bench.bands))
    labels = np.array([case.group or case.key for case in bench.cases])
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    draws = np.random.default_rng(0).integers(len(groups), size=(1000, len(groups)))
    samples = (np.concatenate([groups[at] for at in draw]) for draw in draws)
    intervals = np.percentile([band_scores(truth[s], chosen[s]) for s in samples], [2.5, 97.5], 0)
    values, support = band_scores(truth, chosen), [*np.bincount(truth, minlength=3), len(truth)]
    rows = []
    for at, (name, paper) in enumerate(TABLE_3.items()):
        cells = [cell(values[at, column], intervals[:, at, column], 2) for column in range(3)]
        rows.append([name, *cells, str(support[at]), " / ".join(f"{p:.2f}" for p in paper)])
    table("Table 3: the SVM", ["words", "precision", "recall", "F1", "images", "paper"], rows)
    commonest = max(support[:3]) / len(truth)
    print(f"\nAccuracy {np.mean(truth == chosen):.0%}; the commonest band holds {commonest:.0%}.")


def modalities(text):
    return {name for name, pattern in MODALITIES.items() if pattern.search(text)}


def defaults_table(bench):
    runs = {"isia": bench.isia("", {}), "isia, no repeats": bench.isia("", {"isia_repeats": False})}
    runs |= {m: bench.kept(m, lambda m=m: bench.captions(m)) for m in ("fast", "consensus")}
    runs, metrics = runs | bench.baselines, ("rouge_1", "rouge_l", "cider", "bleu_1")
    score_table("Each method at its defaults", bench, runs, metrics)
    lead = compare(bench.scores(runs["fast"]), bench.scores(runs["isia"]))
    print(
        "\nfast less isia:",
        "; ".join(f"{m} {cell(lead[m].value, lead[m].interval)}" for m in metrics),
    )
    rows = []
    for name, texts in runs.items():
        pairs = zip(texts, bench.cases, strict=True)
        asked = [(modalities(t), true) for t, c in pairs if (true := modalities(c.references[0]))]
        right = [ours <= true for ours, true in asked if ours]
        shares = f"{len(right) / len(asked):.1%}", f"{np.mean(right):.1%}" if right else ""
        rows.append([name, *shares, f"{len(set(texts)) / len(texts):.0%}"])
    heading = ["run", "names CT or MR", "and no wrong one", "distinct captions, of all"]
    table(f"The {len(asked)} images whose reference names CT or MR", heading, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--encoder", choices=["vgg16", "siglip2"], default="vgg16")
    parser.add_argument("--tables", choices=["paper", "defaults"], default="paper")
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--work", type=Path, default=Path("build/isia"))
    parser.add_argument("--meteor", action="store_true", help="needs Java")
    bench = Bench(parser.parse_args())
    if bench.options.tables == "paper":
        band_table(bench)
        caption_table("Table 5: the nearest image's caption", bench, TABLE_5, bench.baselines)
        caption_table("Table 4: bands of length", bench, TABLE_4, {})
    else:
        defaults_table(bench)
    constant = bench.baselines["constant"]
    print(f'\nThe constant caption: "{constant[0]}"\n\n{bench.scores(constant).signature}')


if __name__ == "__main__":
    main()
