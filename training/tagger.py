"""Rebuild the data in src/cutline/text/data. docs/model-cards.md has the commands and their needs.

label    tag captions with spaCy (en_core_web_sm); captions already labelled are kept
fit      train the tagger on those labels, with torch
score    the shipped tagger's agreement with spaCy on held-out captions
lexicon  derive the word lists that tell common words from names
"""

import argparse
import csv
import gzip
import json
import random
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np

from cutline.text.words import tokens

ROOT = Path(__file__).resolve().parents[1]
COCO_CAPTIONS = 40_000
WIDTH, LAYERS, EPOCHS, BATCH = 64, 4, 10, 128


def coco(path):
    return [row["caption"] for row in json.loads(path.read_text("utf-8"))["annotations"]]


def coco_training(data):
    lines = (data / "coco/text_only.jsonl").read_text("utf-8").splitlines()
    return [caption for line in lines for caption in json.loads(line)["captions"]]


def medical(folder):
    with (folder / "metadata.csv").open(encoding="utf-8", newline="") as file:
        return sorted({row["text"] for row in csv.DictReader(file)})


def bank():
    files = sorted((ROOT / "starter/bank").glob("*.txt"))
    lines = [line for file in files for line in file.read_text("utf-8").splitlines()]
    return [text.strip() for line in lines for text in line.split("|")[1:]]  # subject | caption | …


def label(args):
    import spacy

    sets = {
        "train": random.Random(0).sample(coco_training(args.data), COCO_CAPTIONS)
        + medical(args.data / "medical/train")
        + bank(),
        "coco/val": coco(args.data / "coco/val.json"),
        "medical/val": medical(args.data / "medical/val"),
    }
    nlp = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer"])
    labels = json.loads(args.labels.read_text("utf-8")) if args.labels.exists() else {}
    for name, captions in sets.items():
        done = labels.setdefault(name, {})
        todo = [text for text in (" ".join(c.split()) for c in captions) if text not in done]
        # spaCy takes most words in capitals for names.
        docs = nlp.pipe((text.lower() if text.isupper() else text for text in todo), batch_size=256)
        done.update({text: aligned(doc) for text, doc in zip(todo, docs, strict=True)})
    args.labels.write_text(json.dumps(labels), "utf-8")


def aligned(doc):
    """spaCy's tags on our tokens, of which it splits some: "dog's", "well-lit"."""
    pairs, end = [], 0
    for token in tokens(doc.text):
        start = doc.text.index(token, end)
        end = start + len(token)
        span = doc.char_span(start, end, alignment_mode="expand")
        pos = (span[-1] if "-" in token else span[0]).pos_
        if "-" in token and len(span) > 1 and span.root.dep_ == "amod":
            pos = "ADJ"
        pairs.append((token.lower(), {"PROPN": "NOUN", "SYM": "X", "INTJ": "X"}.get(pos, pos)))
    return pairs


def without_marks(pairs):
    return [(word, pos) for word, pos in pairs if len(word) > 1 or word.isalnum()]


def fit(args):
    import torch
    from safetensors.numpy import save
    from torch.nn import functional as F

    from cutline.text.tagger import TAGS, WEIGHTS, features

    torch.manual_seed(0)
    rng = random.Random(0)
    examples = list(json.loads(args.labels.read_text("utf-8"))["train"].values())
    seen = Counter(word for pairs in examples for word, _ in pairs)
    known = [f"={word}" for word, count in seen.items() if count >= 2]
    shared = Counter(feature for word in seen for feature in features(word)[1:])
    known += [feature for feature, count in shared.items() if count >= 4]
    rows = {feature: row for row, feature in enumerate(known, 1)}
    number = {word: i for i, word in enumerate(seen, 1)}  # 0 is the border between sentences
    ids = torch.tensor([[0] * 5] + [[rows.get(f, 0) for f in features(word)] for word in seen])
    hide = torch.tensor([0] + [0.7 / (0.7 + count) for count in seen.values()])

    def encode(pairs):
        return np.array([(number[word], TAGS.index(pos)) for word, pos in pairs] + [(0, -100)])

    forms = [(encode(pairs), encode(without_marks(pairs))) for pairs in examples]
    weights = {
        "embedding": torch.randn(len(rows) + 1, WIDTH) * 0.05,
        "kernels": torch.randn(LAYERS, 3 * WIDTH, WIDTH) * 0.05,
        "biases": torch.zeros(LAYERS, WIDTH),
        "output": torch.randn(WIDTH, len(TAGS)) * 0.05,
    }
    weights["embedding"][0] = 0
    parameters = [weight.requires_grad_() for weight in weights.values()]
    optimiser = torch.optim.AdamW(parameters, weight_decay=0.1, fused=True)
    starts = range(0, len(forms), BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, EPOCHS * len(starts))
    noise = (torch.rand(1 << 16, WIDTH) > 0.15) / 0.85  # dropout masks, drawn once for speed

    def dropout(x):
        start = rng.randrange(len(noise) - len(x))
        return x * noise[start : start + len(x)]

    for epoch in range(EPOCHS):
        rng.shuffle(forms)
        for start in starts:
            batch = np.concatenate([rng.choice(form) for form in forms[start : start + BATCH]])
            word, target = torch.from_numpy(batch).T
            chosen = ids[word]
            chosen[torch.rand(len(word)) < hide[word], 0] = 0  # rare words stand in for unknown
            x = dropout(F.embedding(chosen, weights["embedding"], padding_idx=0).sum(1))
            for kernel, bias in zip(weights["kernels"], weights["biases"], strict=True):
                window = torch.cat([x.roll(1, 0), x, x.roll(-1, 0)], dim=1)
                x = x + dropout(F.relu(window @ kernel + bias)) * (word > 0)[:, None]
            loss = F.cross_entropy(x @ weights["output"], target)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        print(f"epoch {epoch + 1}: loss {loss.item():.3f}")
    arrays = {name: weight.detach().half().numpy() for name, weight in weights.items()}
    WEIGHTS.write_bytes(save(arrays, metadata={"features": " ".join(known)}))


def score(args):
    from cutline.text.tagger import tag

    labels = json.loads(args.labels.read_text("utf-8"))
    for name in ("coco/val", "medical/val"):
        examples = [without_marks(pairs) for pairs in labels[name].values()]
        ours = tag([[word for word, _ in pairs] for pairs in examples])
        total, agreed = Counter(), Counter()
        for pairs, tags in zip(examples, ours, strict=True):
            for (_, theirs), pos in zip(pairs, tags, strict=True):
                if theirs in ("NOUN", "ADJ", "VERB"):
                    total.update([theirs, "all three"])
                    agreed.update([theirs, "all three"] * (pos == theirs))
        print(name, {key: f"{agreed[key] / n:.1%} of {n}" for key, n in sorted(total.items())})


def lexicon(args):
    from huggingface_hub import hf_hub_download

    from cutline.text.facts import lexicon as lex
    from cutline.text.stopwords import STOP_WORDS

    def scowl(kinds, size):
        """SCOWL's lists are graded from 10 (the commonest words) to 95."""
        files = [
            file
            for spelling in ("english", "american", "british")
            for kind in kinds
            for file in args.scowl.glob(f"{spelling}-{kind}.*")
            if int(file.suffix[1:]) <= size
        ]
        return {w.lower() for file in files for w in file.read_text("utf-8").split() if w.isalpha()}

    def usage(captions):
        """Counts of words in lower case, and of words with a capital inside a sentence."""
        inner = [w for c in captions if c[1:2].islower() or c[:2] == "A " for w in tokens(c)[1:]]
        small = Counter(word for word in inner if word.islower() and word.isalpha())
        return small, Counter(word.lower() for word in inner if word.istitle())

    # RoBERTa numbers its tokens by falling frequency; a leading "Ġ" is a space.
    vocabulary = Path(hf_hub_download("FacebookAI/roberta-base", "vocab.json"))
    rank = json.loads(vocabulary.read_text("utf-8"))

    def mostly_capital(word, times=2):
        return rank.get(f"Ġ{word.title()}", len(rank)) < rank.get(f"Ġ{word}", len(rank)) / times

    photographs = coco_training(args.data) + bank()
    reports = medical(args.data / "medical/train")
    small, capital = usage(photographs)
    in_reports, capital_in_reports = usage(reports)
    dictionary, proper = scowl(["words"], 60), scowl(["upper", "proper-names"], 60)
    usual = {w for w, n in small.items() if n >= 3 and n > 2 * capital[w]}
    usual -= {word for word in proper - dictionary if small[word] < 8}
    medical_words = {w for w, n in in_reports.items() if n >= capital_in_reports[w] / 4}
    medical_words -= proper - dictionary
    spared = STOP_WORDS | lex.TERMS | lex.GIVEN | lex.ROLES | lex.MODALITIES | lex.PARTICLES
    spared |= lex.HEADS | lex.TITLES | usual | medical_words
    spared |= {word for word in scowl(["words"], 20) if not mostly_capital(word, times=5)}
    names = {
        w for w in proper - spared if len(w) > 2 and (w not in dictionary or mostly_capital(w))
    }
    names -= {
        w for w in names & dictionary if small[w] > capital[w] or w.removesuffix("s") in usual
    }
    # The rarer of those names are also jargon, foreign words and slips: case must decide.
    names = {word for word in names if f"Ġ{word.title()}" in rank or capital[word] > small[word]}
    rarer = scowl(["words"], 70) | usage(bank())[0].keys()
    rarer -= scowl(["upper", "proper-names"], 95)
    common = dictionary | rarer | usual | medical_words | lex.GIVEN
    everyday = {word for word in usual if small[word] >= 8}
    either = common & (proper | {w for w in common if mostly_capital(w)}) - STOP_WORDS
    phrases = Counter(
        f"{first}+{second}"
        for caption in photographs + reports
        for first, second in pairwise(tokens(caption))
        if first.islower() and second.islower() and {first, second}.isdisjoint(STOP_WORDS)
        if second in lex.HEADS or first in lex.GIVEN or {first, second} <= either
    )
    rare = {word for word in medical_words - dictionary if not small[word]}
    seldom = {word for word in medical_words - scowl(["words"], 20) if small[word] < 3}
    lists = {
        "common": common,
        "everyday": everyday,
        "phrases": {phrase for phrase, count in phrases.items() if count >= 2},
        "names": names,
        "either": either,
        "surnames": either | lex.GIVEN | (common & scowl(["proper-names"], 95)),
        "medical": medical_words,
        "clinical": {word for word in rare if in_reports[word] >= 2 and len(word) > 4},
        "anatomical": {word for word in seldom if in_reports[word] >= 2},
    }
    print({name: len(words) for name, words in lists.items()})
    listings = {name: " ".join(sorted(words)) for name, words in lists.items()}
    lex.LEXICON.write_bytes(gzip.compress(json.dumps(listings).encode(), mtime=0))


if __name__ == "__main__":
    steps = {step.__name__: step for step in (label, fit, score, lexicon)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=steps)
    parser.add_argument("data", type=Path, help="the folder that holds coco/ and medical/")
    parser.add_argument("--labels", type=Path, default=Path("build/tags.json"))
    parser.add_argument("--scowl", type=Path, default=Path("/usr/share/dict/scowl"))
    arguments = parser.parse_args()
    arguments.labels.parent.mkdir(parents=True, exist_ok=True)
    steps[arguments.step](arguments)
