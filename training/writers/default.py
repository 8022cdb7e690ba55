"""Rebuild the tagger, and the default method's adapter and ranker.

    python training/writers/default.py ../shared/data WORK_FOLDER

It needs the torch extra, git, and the Debian packages in docs/model-cards.md. Each stage keeps
its result in the work folder and is skipped if that is there, so a run can stop, or move between
machines, and carry on.
"""

import argparse
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import corpus
import numpy as np
import stages
import torch
from pictures import Row, gather

from cutline.encoders import batches, ordered_map
from cutline.formats import load_image
from cutline.methods.auto import ranker
from cutline.methods.auto.drafting import large_models
from cutline.runtime.devices import compile_network, resolve_device
from cutline.runtime.ops import Input
from cutline.runtime.train import Checkpoint, Schedule, Trainer
from cutline.tagging import tagger
from cutline.writer import adapter, smolvlm, train
from cutline.writer.adapter import Adapter
from cutline.writer.large import LargeWriter, Subwords
from cutline.writer.smolvlm import SmolVlm
from cutline.writer.train import Text, graded_text
from cutline.writer.train_large import Example, LargeNetwork

RANK = 16
REFERENCES = 2000, 2200  # what two cores learn in an hour
RATES = 6e-4, 4e-4  # before the grades, and beside them
BATCH_TOKENS = 256, 320  # eight pictures, as a rule


def image_tokens(model: SmolVlm, ids: Sequence[str], work: Path, device: str) -> dict:
    path = work / "image_tokens.pt"
    known = torch.load(path) if path.exists() else {}
    if missing := [id for id in ids if id not in known]:
        pixels = Input((-1, smolvlm.SIDE_PX, smolvlm.SIDE_PX, 3), "uint8")
        network = compile_network(model.tower, [pixels], device, rough=True)

        def see(some):
            images = [load_image(work / "pictures" / id, smolvlm.SIDE_PX) for id in some]
            tokens = torch.tensor(network(smolvlm.square_pixels(images))[0], dtype=torch.bfloat16)
            return dict(zip(some, tokens, strict=True))

        size, threads = (32, 16) if device == "cuda" else (1, network.streams)
        for seen in ordered_map(see, batches(missing, size), threads, 2 * threads):
            known |= seen
        torch.save(known, path)
    return known


def vocabulary(model: SmolVlm, rows: Sequence[Row], terms: Sequence[str]) -> np.ndarray:
    """The tokens of the captions and of the terms and their plurals: a third of the model's."""
    texts = [f" {sentence}" for row in rows for sentence in corpus.sentences(row)]
    forms = [f" {term} {term}s" for term in terms]
    encoded = model.tokenizer.encode_batch([*texts, *forms, adapter.END], add_special_tokens=False)
    return np.unique(np.concatenate([each.ids for each in encoded]))


def train_writer(
    captioned: Sequence[Row],
    counts: Sequence[int],
    graded: Sequence[Row],
    found: tagger.Tagger,
    work: Path,
    device: str,
) -> Adapter:
    """First on so many references alone, then on the grades mixed with so many further ones."""
    model, vectors = SmolVlm(), stages.image_vectors([r["id"] for r in [*captioned, *graded]], work)
    tags = stages.out_of_fold_tags(captioned, found.terms, work, device)
    tags |= stages.tags_by(found, {row["id"]: vectors[row["id"]] for row in graded})
    table = Subwords(model, vocabulary(model, captioned, found.terms))

    def examples(rows: Sequence[Row], texts: Callable[[Row], list[Text]]) -> list[Example]:
        tokens = image_tokens(model, [row["id"] for row in rows], work, device)
        return [
            Example(tokens[id].to(device), vectors[id], tags[id], said)
            for row in rows
            if (id := row["id"]) and (said := texts(row))
        ]

    def reference(row: Row) -> list[Text]:
        said = " ".join(corpus.sentences(row))
        return [Text(table.tokens(said + adapter.END))] if said else []

    def drafts(row: Row) -> list[Text]:
        return [
            graded_text(
                d["text"],
                table.by_word(d["text"]),
                d["grade"],
                d.get("false", []),
                table.tokens(d.get("after", "")),
            )
            for d in corpus.with_mended(row["drafts"])
        ]

    stage_examples = [
        examples(captioned[: counts[0]], reference),
        examples(graded, drafts) + examples(captioned[counts[0] : sum(counts)], reference),
    ]
    mean = np.mean([vectors[row["id"]] for row in captioned], 0)
    learnt = Adapter.untrained(model.layer(0), table.vocabulary, mean, RANK)
    for stage, some in enumerate(stage_examples):
        network = LargeNetwork(model, learnt, device)
        checkpoint = Checkpoint(work / f"default-{stage}.checkpoint", repr((counts, len(graded))))
        trainer = Trainer(network, Schedule(1, RATES[stage], weight_decay=0.01), checkpoint)
        epoch = partial(train.batches, some, BATCH_TOKENS[stage])
        learnt = network.adapter(trainer.run(epoch, progress=stages.show_progress))
    return learnt


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument(
        "--references",
        type=int,
        nargs=2,
        default=REFERENCES,
        help="how many captioned pictures the writer learns before the grades, and beside them",
    )
    parser.add_argument("--graded", type=int, help="take only so many graded pictures of each use")
    given = parser.parse_args()
    data, work, device = given.data, given.work, resolve_device(given.device)

    for_writer = corpus.graded("default", "writer")[: given.graded]
    for_ranker = corpus.graded("default", "ranker")[: given.graded]
    proposed = corpus.proposed()[: given.graded]
    gather([*corpus.captioned(data), *for_writer, *for_ranker, *proposed], data, work)
    learnt = corpus.tagged(data, work)
    shipped = tagger.WEIGHTS, adapter.WEIGHTS, ranker.LARGE
    tagger_file, adapter_file, ranker_file = built = [work / path.name for path in shipped]

    if not tagger_file.exists():
        stages.fitted_tagger(learnt, corpus.terms(learnt, data), work, device).save(tagger_file)
    found = tagger.load_tagger(tagger_file)
    if not adapter_file.exists():
        train_writer(learnt, given.references, for_writer, found, work, device).save(adapter_file)
    models = large_models("cpu", LargeWriter("cpu", adapter_file))._replace(tagger=found)
    features = work / "default_features.jsonl"
    fitted = stages.train_ranker(for_ranker, models, data, features)
    stages.for_libraries(fitted, proposed, models, features).save(ranker_file)
    for new, old in zip(built, shipped, strict=True):
        shutil.copyfile(new, old)


if __name__ == "__main__":
    main()
