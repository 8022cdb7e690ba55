"""The steps from pictures to weights. Each keeps its result in the work folder."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import corpus
import numpy as np
import torch
from pictures import Row, read_rows

from cutline.encoders import batches, encode_pictures, load_encoder, ordered_map, unit
from cutline.formats import load_image
from cutline.methods import Settings
from cutline.methods.auto import thresholds
from cutline.methods.auto.drafting import Drafting, Models
from cutline.methods.auto.ranker import Ranker, load_ranker
from cutline.methods.auto.train import Graded, fit_logistic, fit_ranker
from cutline.runtime import Input, compile_network
from cutline.store.starter import starter_store
from cutline.tagging.keywords import bears_out, term_features
from cutline.tagging.tagger import Tagger
from cutline.tagging.train import train_tagger
from cutline.text.modifiers import without_modifiers
from cutline.text.stopwords import STOP_WORDS, content_words
from cutline.text.words import words
from cutline.writer import prompt, tower
from cutline.writer.adapter import Adapter
from cutline.writer.smolvlm import SmolVlm
from cutline.writer.train import Example, Schedule, Text, Trainer
from cutline.writer.writer import Writer

RANK = 16
RATE_ON_GRADES = 4e-4
GOOD_CONTENT_WORDS = 5  # most true drafts of this length were graded good
LARGEST_FOLD = 0.3  # of the captioned pictures
TERM_TEXT = "a picture of {}."


def cached_vectors(path: Path, names: Sequence[str], encode) -> dict[str, np.ndarray]:
    """`encode(names)` for those names that the file lacks."""
    known = dict(zip(*np.load(path).values(), strict=True)) if path.exists() else {}
    for some in batches([name for name in names if name not in known], 4096):
        known |= zip(some, np.asarray(encode(some), np.float16), strict=True)
        np.savez(path, ids=list(known), vectors=list(known.values()))
    return {name: unit(known[name]) for name in names}


def image_vectors(ids: Sequence[str], work: Path) -> dict[str, np.ndarray]:
    def encode(some):
        encoder = load_encoder("siglip2")
        files = batches([work / "pictures" / id for id in some], encoder.batch_size)
        done = ordered_map(lambda batch: encode_pictures(encoder, batch), files, encoder.workers, 8)
        return [picture.vector for batch in done for picture in batch]

    return cached_vectors(work / "vectors.npz", ids, encode)


def term_vectors(terms: Sequence[str], work: Path) -> np.ndarray:
    def encode(some):
        encoder, texts = load_encoder("siglip2"), batches(map(TERM_TEXT.format, some), 8)
        return unit(
            np.concatenate(list(ordered_map(encoder.encode_text, texts, encoder.workers, 8)))
        )

    return np.stack(list(cached_vectors(work / "terms.npz", terms, encode).values()))


def tagger_and_tags(
    rows: Sequence[Row],
    shown: int,
    vectors: dict[str, np.ndarray],
    data: Path,
    work: Path,
    device: str,
) -> tuple[Tagger, dict[str, dict[str, float]]]:
    """The tagger, and tags for the writer: of the first `shown` rows, and of pictures with no row.

    They come from a tagger that never saw the picture's caption, so they err as they will in use.
    """
    terms = corpus.terms(rows, data)
    texts, targets = term_vectors(terms, work), corpus.tag_targets(rows, terms)
    ids = [row["id"] for row in rows]
    images = np.stack([vectors[id] for id in ids])

    def tags_by(tagger: Tagger, some: Iterable[str]) -> dict[str, dict[str, float]]:
        return {id: tagger.best(tagger.probabilities(vectors[id]), prompt.MOST_TAGS) for id in some}

    tags = {}
    for fold in np.array_split(np.arange(shown), math.ceil(shown / len(rows) / LARGEST_FOLD)):
        rest = np.setdiff1d(np.arange(len(rows)), fold)
        blind = train_tagger(terms, texts, images[rest], targets[rest], device)
        tags |= tags_by(blind, (ids[at] for at in fold))
    tagger = train_tagger(terms, texts, images, targets, device)
    return tagger, tags | tags_by(tagger, vectors.keys() - set(ids))


def image_tokens(model: SmolVlm, ids: Sequence[str], work: Path, device: str) -> dict:
    path = work / "image_tokens.pt"
    known = torch.load(path) if path.exists() else {}
    if missing := [id for id in ids if id not in known]:
        pixels = Input((-1, tower.SIDE_PX, tower.SIDE_PX, 3), "uint8")
        network = compile_network(model.tower, [pixels], device, rough=True)

        def see(some):
            images = [load_image(work / "pictures" / id, tower.SIDE_PX) for id in some]
            tokens = torch.tensor(network(tower.square_pixels(images))[0], dtype=torch.bfloat16)
            return dict(zip(some, tokens, strict=True))

        size, threads = (32, 16) if device == "cuda" else (1, network.streams)
        for seen in ordered_map(see, batches(missing, size), threads, 2 * threads):
            known |= seen
        torch.save(known, path)
    return known


def train_writer(
    model: SmolVlm,
    captioned: Sequence[Row],
    counts: tuple[int, int],
    schedule: Schedule,
    graded: Sequence[Row],
    vectors: dict[str, np.ndarray],
    work: Path,
    device: str,
) -> None:
    """First on so many references alone, then on the grades mixed with so many further ones."""
    tags = json.loads((work / "tags.json").read_text("utf-8"))
    first, further = captioned[: counts[0]], [*captioned, *captioned][counts[0] : sum(counts)]

    def examples(rows: Sequence[Row], texts: Callable[[Row], list[Text]]) -> list[Example]:
        tokens = image_tokens(model, [row["id"] for row in rows], work, device)
        return [
            Example(tokens[id].to(device), vectors[id], tags[id], said)
            for row in rows
            if (id := row["id"]) and (said := texts(row))
        ]

    def reference(row: Row) -> list[Text]:
        return [Text(model.tokens(f" {text}{prompt.END}"))] if (text := corpus.target(row)) else []

    if not (supervised := work / "supervised.safetensors").exists():
        terms = Tagger.load(work / "tagger.safetensors").terms
        known = vocabulary(
            model, [f" {t}" for row in captioned if (t := corpus.target(row))], terms
        )
        mean = np.mean([vectors[row["id"]] for row in captioned], 0)
        trainer = Trainer(model, Adapter.untrained(model.layer(0), known, mean, RANK), device)
        trainer.fit(examples(first, reference), schedule)
        trainer.adapter().save(supervised)

    mixed = examples(
        graded, lambda row: [graded_text(model, d) for d in with_mended(row["drafts"])]
    )
    mixed += examples(further, reference)
    trainer = Trainer(model, Adapter.load(supervised), device)
    trainer.fit(mixed, replace(schedule, rate=RATE_ON_GRADES))
    trainer.adapter().save(work / "adapter.safetensors")


def with_mended(drafts: list[Row]) -> list[Row]:
    """Adds the first slip that is true once its one false modifier is left out."""
    for draft in drafts:
        if draft["grade"] == "slip" and len(draft.get("false", [])) == 1:
            said = draft["text"].split()
            for at, text in without_modifiers(draft["text"]).items():
                if [said[at]] == draft["false"] and said.count(said[at]) == 1:
                    grade = "good" if len(content_words(text)) >= GOOD_CONTENT_WORDS else "thin"
                    is_new = all(text != other["text"] for other in drafts)
                    return drafts + [draft | {"text": text, "grade": grade, "false": []}] * is_new
    return drafts


def graded_text(model: SmolVlm, draft: Row) -> Text:
    before = model.tokens(f" {draft['after']}") if "after" in draft else []
    marked = set(words(" ".join(draft.get("false", []))))
    marked = marked - STOP_WORDS or marked
    tokens, false = [], []
    for word in draft["text"].removesuffix(".").split():
        tokens += (pieces := model.tokens(f" {word}"))
        false += [not marked.isdisjoint(words(word))] * len(pieces)
    false = [False] * len(before) + false + [False]
    return Text(before + tokens + model.tokens("."), len(before), draft["grade"], false)


def measured(rows: Sequence[Row], work: Path) -> list[Row]:
    """The features of each picture's graded drafts and of its terms, just as `auto` finds them."""
    path, encoder, bank = work / "features.jsonl", load_encoder("siglip2"), starter_store().view()
    writer = Writer("cpu", work / "adapter.safetensors")
    models = Models(writer, Tagger.load(work / "tagger.safetensors"), load_ranker(), "cpu")

    def measure(row: Row) -> Row:
        [picture] = encode_pictures(encoder, [work / "pictures" / row["id"]])
        [retrieved] = bank.similar_captions(picture.vector[None], thresholds.BANK_WITNESSES)
        drafting, found = Drafting(models, picture, retrieved, Settings()), {}
        for after in dict.fromkeys(draft.get("after", "") for draft in row["drafts"]):
            texts = [draft["text"] for draft in row["drafts"] if draft.get("after", "") == after]
            found |= zip(texts, drafting.features(texts, after), strict=True)
        drafts = drafting.propose()
        terms = term_features(models.tagger, drafting.tags, drafts)
        return {"id": row["id"], "drafts": found, "terms": terms}

    known = {row["id"]: row for row in read_rows(path)} if path.exists() else {}
    with path.open("a", encoding="utf-8") as file:
        for found in ordered_map(
            measure, [r for r in rows if r["id"] not in known], writer.streams, 8
        ):
            known[found["id"]] = found
            print(json.dumps(found), file=file, flush=True)
    return [known[row["id"]] for row in rows]


def train_ranker(rows: Sequence[Row], references: dict[str, Row], work: Path) -> Ranker:
    pictures, terms, borne_out = [], [], []
    for row, found in zip(rows, measured(rows, work), strict=True):
        pictures.append([Graded(found["drafts"][d["text"]], d["grade"]) for d in row["drafts"]])
        if row["id"] in references:
            said = corpus.said_by(references[row["id"]])
            terms += found["terms"].values()
            borne_out += [bears_out(said, term) for term in found["terms"]]
    return fit_ranker(pictures, fit_logistic(terms, borne_out))


def vocabulary(model: SmolVlm, texts: Sequence[str], terms: Sequence[str]) -> np.ndarray:
    """The tokens of the captions and of the terms and their plurals: a third of the model's."""
    forms = [f" {term} {term}s" for term in terms]
    encoded = model.tokenizer.encode_batch([*texts, *forms, prompt.END], add_special_tokens=False)
    return np.unique(np.concatenate([each.ids for each in encoded]))
