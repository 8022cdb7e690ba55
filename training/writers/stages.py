"""The steps that both writers' builds take. Each keeps its result in the work folder."""

import json
from collections.abc import Sequence
from pathlib import Path

import corpus
import numpy as np
from pictures import Row, read_rows

from cutline.encoders import batches, encode_pictures, load_encoder, ordered_map, unit
from cutline.methods import Settings
from cutline.methods.auto import thresholds
from cutline.methods.auto.drafting import Drafting, Models
from cutline.methods.auto.ranker import Ranker
from cutline.methods.auto.train import Graded, fit_logistic, fit_ranker, fit_to_libraries
from cutline.store.starter import starter_store
from cutline.tagging.keywords import bears_out, term_features
from cutline.tagging.tagger import Tagger
from cutline.tagging.train import train_tagger
from cutline.writer.words import MOST_TAGS

Tags = dict[str, dict[str, float]]  # by picture
FOLDS = 4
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


def fitted_tagger(rows: Sequence[Row], terms: Sequence[str], work: Path, device: str) -> Tagger:
    images = np.stack(list(image_vectors([row["id"] for row in rows], work).values()))
    targets = corpus.tag_targets(rows, terms)
    return train_tagger(terms, term_vectors(terms, work), images, targets, device)


def tags_by(tagger: Tagger, vectors: dict[str, np.ndarray]) -> Tags:
    return {
        id: tagger.best(found, MOST_TAGS)
        for ids in batches(vectors, 256)
        for id, found in zip(
            ids, tagger.probabilities(np.stack([vectors[id] for id in ids])), strict=True
        )
    }


def out_of_fold_tags(rows: Sequence[Row], terms: Sequence[str], work: Path, device: str) -> Tags:
    """From taggers that never saw the picture's caption, so they err as they will in use."""
    if not (path := work / "tags.json").exists():
        tags: Tags = {}
        for fold in range(FOLDS):
            rest = [row for at, row in enumerate(rows) if at % FOLDS != fold]
            unseen = image_vectors([row["id"] for row in rows[fold::FOLDS]], work)
            tags |= tags_by(fitted_tagger(rest, terms, work, device), unseen)
        path.write_text(json.dumps(tags), "utf-8")
    return json.loads(path.read_text("utf-8"))


def show_progress(step: int, steps: int) -> None:
    if step % 50 == 0:
        print(f"step {step} of {steps}", flush=True)


def measured(rows: Sequence[Row], models: Models, path: Path) -> list[Row]:
    """The features of each picture's graded drafts and terms, as the pipeline finds them."""
    encoder, bank, pictures = (
        load_encoder("siglip2"),
        starter_store().view(),
        path.parent / "pictures",
    )

    def measure(row: Row) -> Row:
        [picture] = encode_pictures(encoder, [pictures / row["id"]])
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
            measure, [r for r in rows if r["id"] not in known], encoder.workers, 8
        ):
            known[found["id"]] = found
            print(json.dumps(found), file=file, flush=True)
    return [known[row["id"]] for row in rows]


def train_ranker(rows: Sequence[Row], models: Models, data: Path, features: Path) -> Ranker:
    references = {row["id"]: row for row in corpus.captioned(data) + corpus.validation(data)}
    pictures, terms, borne_out = [], [], []
    for row, found in zip(rows, measured(rows, models, features), strict=True):
        pictures.append([Graded(found["drafts"][d["text"]], d["grade"]) for d in row["drafts"]])
        if row["id"] in references:
            said = corpus.said_by(references[row["id"]])
            terms += found["terms"].values()
            borne_out += [bears_out(said, term) for term in found["terms"]]
    return fit_ranker(pictures, fit_logistic(terms, borne_out), tuple(models.ranker.weights))


def for_libraries(ranker: Ranker, rows: Sequence[Row], models: Models, features: Path) -> Ranker:
    proposals = [
        Graded(found["drafts"][draft["text"]], draft["grade"], draft["support"])
        for row, found in zip(rows, measured(rows, models, features), strict=True)
        for draft in row["drafts"]
    ]
    return fit_to_libraries(ranker, proposals)
