"""Fit the probe that tells names from ordinary words, and score it by cross-validation.

    pip install faker wordfreq
    python training/name_probe.py

Names and towns come from Faker (MIT), words from wordfreq (CC BY-SA 4.0), and some of each from
name_probe.txt. wordfreq lists names too, so a few of the words are mislabelled.
"""

import random
from pathlib import Path

import numpy as np
from faker import Faker
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from wordfreq import top_n_list

from cutline.encoders import DEFAULT_ENCODER, batches, load_encoder, spread_of, unit
from cutline.names.classify import WEIGHTS, NameProbe
from cutline.store.parts import pack
from cutline.text.words import segments

LOCALES = "en_US", "de_DE", "ru_RU", "ar_AA", "zh_CN", "ja_JP", "ko_KR"
EACH = 90  # names, and words, of a language
PARTICLES = "", "이", "가", "은", "는", "의", "와", "를"  # Korean joins these to a word
WRITTEN_WEIGHT = 3  # the listed words are the kind that captions use, and none is mislabelled


def names_of(locale):
    fake = Faker(locale)
    fake.seed_instance(0)
    makers = [fake.first_name, fake.last_name]
    if locale in ("zh_CN", "ko_KR"):
        makers = [fake.name, fake.name, fake.first_name]
    elif locale in ("en_US", "de_DE", "ru_RU"):
        makers.append(getattr(fake, "city_name", fake.city))
    found = (make().lower() for _ in range(500) for make in makers)
    return list(dict.fromkeys(name for name in found if name.isalpha() and len(name) > 1))


def labelled():
    """Language, word, whether it is a name, and its weight."""
    draw = random.Random(0)
    for locale in LOCALES:
        language, names = locale[:2], names_of(locale)
        ranked = top_n_list(language, 8_000)
        words = [w for w in ranked if w.isalpha() and len(segments(w)) == 1 and w not in names]
        for is_name, some in ((True, names[:EACH]), (False, draw.sample(words, EACH))):
            ends = PARTICLES if language == "ko" else [""]
            yield from ((language, word + draw.choice(ends), is_name, 1) for word in some)
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()[1:]:
        language, kind, *words = line.split()
        yield from ((language, word, kind == "name", WRITTEN_WEIGHT) for word in words)


def main():
    languages, words, is_name, weights = map(np.array, zip(*labelled(), strict=True))
    encoder = load_encoder(DEFAULT_ENCODER, "cpu")
    vectors = unit(np.vstack([encoder.encode_text(some) for some in batches(words.tolist(), 16)]))
    mean, spread = vectors.mean(0), spread_of(vectors)
    inputs, model = (vectors - mean) / spread, LogisticRegression(C=0.01, max_iter=300)
    folds, weighted = KFold(10, shuffle=True, random_state=0), {"sample_weight": weights}
    taken = cross_val_predict(model, inputs, is_name, cv=folds, params=weighted)
    for language in dict.fromkeys(languages):
        names, others = (taken[(languages == language) & (is_name == k)] for k in (True, False))
        print(f"{language}: finds {names.mean():.0%} of names, takes {others.mean():.0%} of words")
    model.fit(inputs, is_name, weights)
    weight = (model.coef_[0] / spread).astype(np.float32)
    WEIGHTS.write_bytes(pack(NameProbe(weight, float(model.intercept_[0] - mean @ weight))))


if __name__ == "__main__":
    main()
