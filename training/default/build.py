"""Rebuild the default method's tagger, adapter and ranker.

    python training/default/build.py ../shared/data WORK_FOLDER

It needs the torch extra, git, and the Debian packages that docs/writer.md lists. Each stage keeps
its result in the work folder and is skipped if that is there, so a run can stop, or move between
machines, and carry on.
"""

import argparse
import json
import shutil
from pathlib import Path

import corpus
import stages
from pictures import gather

from cutline.encoders.hub import SMOLVLM
from cutline.methods.auto import ranker
from cutline.runtime import resolve_device
from cutline.tagging import tagger
from cutline.writer import adapter
from cutline.writer.smolvlm import SmolVlm
from cutline.writer.train import Schedule

REFERENCES = 2000, 2200  # what two cores learn in an hour


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--model", default=SMOLVLM, help="or a folder that holds it")
    parser.add_argument("--until-ranker", action="store_true", help="stop before the ranker")
    parser.add_argument(
        "--references",
        type=int,
        nargs=2,
        default=REFERENCES,
        help="how many captioned pictures the writer learns before the grades, and beside them",
    )
    parser.add_argument("--graded", type=int, help="take only so many graded pictures of each use")
    parser.add_argument("--epochs", type=int, default=Schedule.epochs)
    parser.add_argument("--batch", type=int, default=Schedule.batch)
    given = parser.parse_args()
    data, work, device = given.data, given.work, resolve_device(given.device)

    schedule = Schedule(given.epochs, given.batch)
    captioned, graded = corpus.captioned(data), corpus.graded()
    references = {row["id"]: row for row in captioned + corpus.validation(data)}
    for_writer = [row for row in graded if row["use"] == "writer"][: given.graded]
    for_ranker = [row for row in graded if row["use"] == "ranker"][: given.graded]
    gather([*captioned, *for_writer, *([] if given.until_ranker else for_ranker)], data, work)
    # A picture's grades would teach nothing if its reference had been learnt first.
    held_out = {row["id"] for row in graded}
    learnt = [row for row in captioned if row["id"] not in held_out] + corpus.signs(captioned, work)
    learnt, counts = corpus.shuffled(learnt), tuple(given.references)
    vectors = stages.image_vectors([row["id"] for row in learnt + for_writer], work)

    if not (work / tagger.WEIGHTS.name).exists():
        fitted, tags = stages.tagger_and_tags(
            learnt, min(sum(counts), len(learnt)), vectors, data, work, device
        )
        (work / "tags.json").write_text(json.dumps(tags), "utf-8")
        fitted.save(work / tagger.WEIGHTS.name)
    if not (work / adapter.WEIGHTS.name).exists():
        stages.train_writer(
            SmolVlm(given.model), learnt, counts, schedule, for_writer, vectors, work, device
        )
    if given.until_ranker:
        return
    if not (work / ranker.WEIGHTS.name).exists():
        stages.train_ranker(for_ranker, references, work).save(work / ranker.WEIGHTS.name)
    for shipped in (tagger.WEIGHTS, adapter.WEIGHTS, ranker.WEIGHTS):
        shutil.copyfile(work / shipped.name, shipped)


if __name__ == "__main__":
    main()
