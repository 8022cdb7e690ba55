"""How many of a run's keywords the references bear out.

    python benchmarks/keywords.py ../shared/data/world/test ours.jsonl
    python benchmarks/keywords.py ../shared/data/world/val     # `cutline tag`, by its threshold

A keyword counts if the reference's keywords or sentences use it, in the singular or the plural.
"""

import json
import sys
from pathlib import Path

from cutline import Captioner
from cutline.tagging.keywords import bears_out, keywords_alone
from cutline.tagging.tagger import load_tagger


def rows(path):
    return map(json.loads, path.read_text("utf-8").splitlines())


def main(folder, results=None):
    references = {row["file_name"]: row for row in rows(folder / "metadata.jsonl")}
    if results:
        found = {Path(row["image"]).name: row["keywords"] for row in rows(results)}
        report([(references[name], found[name]) for name in found if name in references])
        return
    pictures = list(Captioner.load(fast=True).encode(folder / name for name in references))
    for least in (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5):
        print(f"\nthreshold {least}")
        found = (keywords_alone(load_tagger(), picture.vector, least) for picture in pictures)
        report(list(zip(references.values(), found, strict=True)))


def report(pairs):
    given = sum(len(keywords) for _, keywords in pairs)
    borne = sum(
        bears_out([row["caption"], row["detail"], *row["keywords"]], keyword)
        for row, keywords in pairs
        for keyword in keywords
    )
    listed = sum(keyword in row["keywords"] for row, keywords in pairs for keyword in keywords)
    bare = sum(not keywords for _, keywords in pairs)
    print(f"{len(pairs)} pictures, {given / len(pairs):.2f} keywords each; {bare} have none")
    print(f"borne out: {borne / len(pairs):.2f} each, {borne / given:.1%} of those given")
    print(f"among the reference's own keywords: {listed / len(pairs):.2f}, {listed / given:.1%}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
