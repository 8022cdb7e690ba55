"""How many of a run's keywords the references bear out.

    python benchmarks/keywords.py ../shared/data/world/test ours.jsonl

A keyword counts if the reference's keywords or sentences use it, in the singular or the plural.
"""

import json
import sys
from pathlib import Path

from cutline.tagging.keywords import bears_out


def rows(path):
    return map(json.loads, path.read_text("utf-8").splitlines())


def main(folder, results):
    references = {row["file_name"]: row for row in rows(folder / "metadata.jsonl")}
    pairs = [
        (references[name], row["keywords"])
        for row in rows(results)
        if (name := Path(row["image"]).name) in references
    ]
    given = sum(len(keywords) for _, keywords in pairs)
    borne = sum(
        bears_out([row["caption"], row["detail"], *row["keywords"]], keyword)
        for row, keywords in pairs
        for keyword in keywords
    )
    listed = sum(keyword in row["keywords"] for row, keywords in pairs for keyword in keywords)
    print(f"{len(pairs)} pictures, {given / len(pairs):.2f} keywords each")
    print(f"borne out: {borne / len(pairs):.2f} each, {borne / given:.1%} of those given")
    print(f"among the reference's own keywords: {listed / len(pairs):.2f}, {listed / given:.1%}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
