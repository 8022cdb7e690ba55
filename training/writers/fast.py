"""Rebuild the small writer of `--fast`, and its ranker. They depend on the shipped tagger.

    python training/writers/fast.py ../shared/data WORK_FOLDER

It needs what default.py needs, and the parquet extra. The two may share a work folder, and a run
that was stopped carries on.
"""

import argparse
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import corpus
import numpy as np
import pyarrow.parquet
import stages
from pictures import Row, gather, read_rows

from cutline.encoders import unit
from cutline.methods.auto import ranker
from cutline.methods.auto.drafting import small_models
from cutline.runtime.devices import resolve_device
from cutline.runtime.train import Checkpoint, Schedule, Trainer
from cutline.store.parts import pack
from cutline.tagging.tagger import load_tagger
from cutline.text.fluency import is_sound
from cutline.text.vocabulary import Vocabulary, plain_tokens
from cutline.text.words import tokens
from cutline.writer import small, train
from cutline.writer.small import SmallModel
from cutline.writer.train import graded_text
from cutline.writer.train_small import Example, SmallNetwork, reference, untrained

STYLES = CAPTION, DETAIL, COCO = range(3)
LEAST_USES, COCO_USE = 3, 0.2  # a common word's; what a use in COCO counts for
GROUNDING = Schedule(epochs=4, learning_rate=2e-3, weight_decay=0.1)  # 9 epochs overfit
STYLE = Schedule(epochs=1, learning_rate=6e-4, weight_decay=0.1)
GRADED_READINGS = 2  # of each graded picture, in that epoch
NOISE, DROPOUT, BATCH_TOKENS = 0.4, 0.1, 1024


def coco(data: Path, others: Sequence[Row]) -> list[Row]:
    """COCO's pairs, less the pictures that are among the others or in `world`'s val and test."""
    held = [read_rows(data / "world" / split / "metadata.jsonl") for split in ("val", "test")]
    sources = [row["source"] for rows in (others, *held) for row in rows]
    taken = {f"train2014-{Path(s).stem}" for s in sources if s.startswith("github:syf0122/")}
    table = pyarrow.parquet.read_table(data / "coco" / "vectors.parquet")
    vectors = unit(np.stack(table["embedding"].to_numpy()))
    return [
        {"id": id, "vector": vector, "captions": sound}
        for id, vector, captions in zip(
            table["id"].to_pylist(), vectors, table["captions"].to_pylist(), strict=True
        )
        if id not in taken and (sound := list(filter(is_sound, captions)))
    ]


def vocabulary(ours: Sequence[str], cocos: Sequence[str]) -> Vocabulary:
    """The common words, each spelt as our captions mostly spell it inside a sentence."""
    uses, spellings = Counter(), defaultdict(Counter)
    for captions, worth in ((ours, 1), (cocos, COCO_USE)):
        for word in (word for caption in captions for word in plain_tokens(caption)):
            uses[word] += worth
    for word in (word for caption in ours for word in tokens(caption)[1:]):
        spellings[word.lower()][word] += 1
    common = [word for word, count in uses.most_common() if count >= LEAST_USES]
    spelt = (max(spellings[word], key=spellings[word].get, default=word) for word in common)
    return Vocabulary((*Vocabulary().words, *spelt))


class Examples:
    """Of rows that have a picture in the work folder, or a vector of their own."""

    def __init__(self, words: Vocabulary, blind_tags: stages.Tags, work: Path) -> None:
        self._words, self._tags, self._work = words, blind_tags, work

    def references(self, rows: Sequence[Row], style: int) -> list[Example]:
        def texts(row, spelling):
            said = row["captions"] if style == COCO else corpus.sentences(row)[style : style + 1]
            return [reference(spelling, caption) for caption in said]

        return self._of(rows, texts, style)

    def graded(self, rows: Sequence[Row]) -> list[Example]:
        def texts(row, spelling):
            return [
                graded_text(d["text"], spelling.by_word(d["text"]), d["grade"], d.get("false", []))
                for d in corpus.with_mended([d for d in row["drafts"] if "after" not in d])
            ]

        return self._of(rows, texts, CAPTION)

    def _of(self, rows: Sequence[Row], texts, style: int) -> list[Example]:
        vectors = stages.image_vectors([r["id"] for r in rows if "vector" not in r], self._work)
        vectors |= {row["id"]: row["vector"] for row in rows if "vector" in row}
        untagged = {id: vector for id, vector in vectors.items() if id not in self._tags}
        self._tags |= stages.tags_by(load_tagger(), untagged)
        examples = (
            Example.of(self._words, vectors[id], self._tags[id], partial(texts, row), style)
            for row in rows
            if (id := row["id"])
        )
        return [example for example in examples if example.texts]


def fitted(
    start: SmallModel,
    examples: Sequence[Example],
    schedule: Schedule,
    checkpoint: Path,
    device: str,
) -> SmallModel:
    network = SmallNetwork(start, device, NOISE, DROPOUT)
    trainer = Trainer(network, schedule, Checkpoint(checkpoint, repr((schedule, len(examples)))))
    epoch = partial(train.batches, examples, BATCH_TOKENS)
    return network.model(trainer.run(epoch, progress=stages.show_progress))


def train_writer(data: Path, work: Path, epochs: int, device: str) -> SmallModel:
    """It is grounded on all captions, then learns our style alone, beside the grades."""
    ours, graded = corpus.tagged(data, work), corpus.graded("default")
    cocos = coco(data, [*corpus.captioned(data), *graded])
    words = vocabulary(
        [sentence for row in ours for sentence in corpus.sentences(row)],
        [caption for row in cocos for caption in row["captions"]],
    )
    examples = Examples(
        words, stages.out_of_fold_tags(ours, load_tagger().terms, work, device), work
    )
    captions, details = (examples.references(ours, style) for style in (CAPTION, DETAIL))
    model = untrained(words, np.stack([e.vector for e in captions]), True, len(STYLES))
    grounding = captions + details + examples.references(cocos, COCO)
    schedule = replace(GROUNDING, epochs=epochs)
    model = fitted(model, grounding, schedule, work / "fast-0.checkpoint", device)
    drafts = examples.graded(corpus.graded("default", "writer") + corpus.graded("fast", "writer"))
    styling = captions + GRADED_READINGS * drafts
    return fitted(model, styling, STYLE, work / "fast-1.checkpoint", device)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--epochs", type=int, default=GROUNDING.epochs, help="of the first stage")
    given = parser.parse_args()
    data, work, device = given.data, given.work, resolve_device(given.device)

    writer_file, ranker_file = work / small.WEIGHTS.name, work / ranker.SMALL.name
    for_ranker, proposed = corpus.graded("fast", "ranker"), corpus.proposed()
    graded = [*corpus.graded("default"), *corpus.graded("fast"), *proposed]
    gather([*corpus.captioned(data), *graded], data, work)
    if not writer_file.exists():
        writer_file.write_bytes(pack(train_writer(data, work, given.epochs, device)))
    models = small_models("cpu", small.load_small_model(writer_file).on("cpu"))
    features = work / "fast_features.jsonl"
    fitted = stages.train_ranker(for_ranker, models, data, features)
    stages.for_libraries(fitted, proposed, models, features).save(ranker_file)
    shutil.copyfile(writer_file, small.WEIGHTS)
    shutil.copyfile(ranker_file, ranker.SMALL)


if __name__ == "__main__":
    main()
