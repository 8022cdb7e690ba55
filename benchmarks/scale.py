"""Large libraries: adding to 100,000 examples; search, recall, opening and memory at a million.

    python benchmarks/scale.py ../shared/data [--library DIR] [--medium 100000] [--large 1000000]

Each example is a real image vector of coco/vectors.parquet, perturbed, with its caption. Its text
vector is one of the starter's, perturbed likewise, and the fitted parts are the starter's: these
libraries have the size of real ones, not their meaning. The million takes 4 GB of temporary disk.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from measure import command, isolated, print_setting, print_table, seconds

from cutline import Captioner, Library
from cutline.encoders import batches, unit
from cutline.formats import read_examples
from cutline.store import Store, matrices
from cutline.store.search import quantise

_TOP, _PAGE, _NOISE = 100, 20_000, 0.35  # noise this long leaves a cosine of 0.94


def encoded(base, files):
    captioner = Captioner.load(base, "fast", device="cpu")
    list(captioner.encode(files[:4]))
    pictures = []
    taken = seconds(lambda: pictures.extend(captioner.encode(files)))
    return np.stack([picture.vector for picture in pictures]), taken / len(files)


def build(data, base, folder, size, queries):
    """Fill the store's tables in bulk. Returns each query's true top ids, before any rounding."""
    real = list(read_examples(data / "coco/vectors.parquet"))
    view = (Library.open(base) if base else Library.starter()).view()
    images = unit(np.stack([record.vector for record in real]))
    texts = view.captions.vectors(view.captions.blocks[0].ids[:50_000])
    random = np.random.default_rng(0)
    noise = _NOISE * unit(random.standard_normal((_PAGE, images.shape[1]), np.float32))
    store, cosines = Store(folder, view.encoder), []
    db = store.db
    with db.change():
        db.set("dimensions", images.shape[1])
        for start in range(1, size + 1, _PAGE):
            ids = np.arange(start, min(start + _PAGE, size + 1))
            image, text = (
                unit(among[ids % len(among)] + noise[random.integers(_PAGE, size=len(ids))])
                for among in (images, texts)
            )
            cosines.append(image @ queries.T)
            ids = ids.tolist()
            db.run_many(
                "INSERT INTO examples (id, key, name, source, vector) VALUES (?1, ?1, ?1, '', ?2)",
                zip(ids, map(np.ndarray.tobytes, quantise(image)[0]), strict=True),
            )
            captions = ((id, real[id % len(real)].captions[0]) for id in ids)
            db.run_many("INSERT INTO captions VALUES (?1, ?1, ?2)", captions)
            db.run_many("INSERT INTO sentences VALUES (?1, ?1)", zip(ids))
            db.run_many(
                "INSERT INTO text_vectors VALUES (?, ?)",
                zip(ids, map(np.ndarray.tobytes, quantise(text)[0]), strict=True),
            )
        store.parts.save({name: replace(part, seen=size) for name, part in view.parts.items()}, 0)
    matrices.tidy(db)
    return np.argpartition(-np.concatenate(cosines), _TOP, axis=0)[:_TOP].T + 1


def adding(folder, files):
    captioner = Captioner.load(folder, "fast", device="cpu")
    library, new = captioner.library, iter(files)
    five = seconds(lambda: list(captioner.caption_many(files[:5])), repeats=5)

    def add():
        file = next(new)
        library.add(file, f"A photograph that is filed as {file.stem}.")
        library.view()  # what the next caption would wait for

    return seconds(add, repeats=7), five


def searching(folder, queries, files):
    captioner = Captioner.load(folder, "fast", device="cpu")
    view = captioner.library.view()
    found = [ids for ids, _ in view.images.search(queries, _TOP)]
    spans = {}
    for name, size, indexes in (
        ("images, in batches", captioner.batch_size, [view.images]),
        ("images and captions, in batches", captioner.batch_size, [view.images, view.captions]),
        ("images, one query", 1, [view.images]),
    ):
        groups = list(map(np.stack, batches(queries, size)))[:2]
        taken = seconds(lambda i=indexes, g=groups: [x.search(q, _TOP) for x in i for q in g], 3)
        spans[name] = taken / sum(map(len, groups))
    list(captioner.caption_many(files[:4]))
    return found, spans, len(files) / seconds(lambda: list(captioner.caption_many(files)))


def opening(folder):
    program = (
        f"from cutline import Captioner; Captioner.load({folder and str(folder)!r}, fast=True)"
    )
    return min(command(sys.executable, "-c", program).value for _ in range(3))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--library", type=Path, help="in place of the starter")
    parser.add_argument("--medium", type=int, default=100_000)
    parser.add_argument("--large", type=int, default=1_000_000)
    parser.add_argument("--queries", type=int, default=64, help="pictures of coco/val; 7 or more")
    options = parser.parse_args()
    files = sorted((options.data / "coco/val").iterdir())[: options.queries]
    print_setting("numkong", "numpy")
    queries, encoder_s = isolated(encoded, options.library, files).value
    with tempfile.TemporaryDirectory() as scratch:
        medium, large = Path(scratch, "medium"), Path(scratch, "large")
        isolated(build, options.data, options.library, medium, options.medium, queries)
        (add_s, five_s), peak_mb = isolated(adding, medium, files)
        print_table(
            ["Examples", "Adding one, ms", "Captioning five, ms", "Ratio", "Peak MB"],
            [
                [
                    *(f"{n:,.0f}" for n in (options.medium, 1e3 * add_s, 1e3 * five_s)),
                    *(f"{add_s / five_s:.2f}", f"{peak_mb:,.0f}"),
                ]
            ],
        )
        truth = isolated(build, options.data, options.library, large, options.large, queries).value
        (found, spans, rate), peak_mb = isolated(searching, large, queries, files)
        open_s, base_s = opening(large), opening(options.library)
    recall = np.mean([np.isin(true, ids) for true, ids in zip(truth, found, strict=True)])
    print_table(
        [f"{options.large:,} examples", "Measured", "Beside", "Ratio"],
        [
            *(
                [f"Search of {name}", f"{1e3 * span:.1f} ms a picture", beside, ratio]
                for name, span in spans.items()
                for beside, ratio in [
                    (f"encoder {1e3 * encoder_s:.1f} ms", f"{span / encoder_s:.2f}")
                ]
            ),
            [f"Recall of the top {_TOP}", f"{recall:.3f}", "float32 brute force", ""],
            [
                "Opening, in a new process",
                f"{open_s:.2f} s",
                f"{options.library or 'starter'} {base_s:.2f} s",
                f"{open_s / base_s:.2f}",
            ],
            ["Captioning", f"{rate:.1f} images a second", f"peak {peak_mb:,.0f} MB", ""],
        ],
    )


if __name__ == "__main__":
    main()
