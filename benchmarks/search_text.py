"""What captions and keywords add to a search, and what they cost the pictures that have none.

    python benchmarks/search_text.py ../shared/data/world/val

Each picture is sought by its caption, and holds other text about it: its reference keywords, its
further sentence, or the keywords of `cutline tag`. The table gives the share found first.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from measure import print_table

from cutline import Captioner
from cutline.encoders import batches, unit
from cutline.search.matching import terms_of, text_gains
from cutline.tagging.keywords import keywords_alone
from cutline.tagging.tagger import load_tagger


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    rows = list(map(json.loads, (folder / "metadata.jsonl").read_text("utf-8").splitlines()))
    captioner, queries = Captioner.load(fast=True), [row["caption"] for row in rows]
    images = np.array([p.vector for p in captioner.encode(folder / r["file_name"] for r in rows)])
    texts = np.concatenate([captioner.library.encoder.encode_text(b) for b in batches(queries, 8)])
    cosines = unit(texts) @ images.T

    def first(held):
        terms = list(map(terms_of, held))
        scores = cosines + [text_gains(query, terms) for query in queries]
        return scores.argmax(1) == np.arange(len(rows))

    kinds = {
        "Nothing": [[] for _ in rows],
        "Reference keywords": [row["keywords"] for row in rows],
        "A further sentence": [[row["detail"]] for row in rows],
        "`cutline tag`": [keywords_alone(load_tagger(), vector) for vector in images],
    }
    table = []
    for name, held in kinds.items():
        half = first([[] if at % 2 else texts for at, texts in enumerate(held)])
        table.append([name, *(f"{np.mean(f):.1%}" for f in (first(held), half[::2], half[1::2]))])
    print_table([f"{len(rows)} pictures", "All hold it", "Half do: those", "the others"], table)


if __name__ == "__main__":
    main()
