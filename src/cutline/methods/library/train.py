"""Adapt the small writer to a library's captions, and calibrate the library on its drafts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cutline.encoders import unit
from cutline.encoders.hub import SIGLIP2
from cutline.errors import LibraryError
from cutline.language import Language
from cutline.methods.library.fit import fit_calibration, held_out_folds
from cutline.metrics import cider_d
from cutline.options import Count, NonNegative
from cutline.progress import Progress
from cutline.runtime.devices import Device
from cutline.runtime.train import Schedule, Trainer
from cutline.store import Store
from cutline.store.checkpoints import checkpoint
from cutline.store.corpus import Corpus, fit_options, group_hash
from cutline.store.starter import starter_for
from cutline.tagging.concepts import Concepts
from cutline.text.facts import generalise
from cutline.text.fluency import is_sound
from cutline.text.vocabulary import Vocabulary, plain_tokens
from cutline.text.words import words
from cutline.writer.small import SmallModel, load_small_model
from cutline.writer.train import Text, batches
from cutline.writer.train_small import Example, SmallNetwork, reference, untrained, with_vocabulary
from cutline.writer.words import Spelling

_FEWEST_CAPTIONS, _LARGE_CAPTIONS = 20, 50_000
_HELD_OUT_SHARE = 0.15
_MOST_TOKENS = 48  # of a draft; longer captions are assembled
_FEWEST_TO_WEIGH = 3  # captions of one picture
_TEXT_PULL = 0.3  # how far a caption's text vector moves the mean image, where there is no image


@dataclass(frozen=True)
class Options:
    """0 stands for a value that suits the library's size."""

    epochs: Count = 0
    learning_rate: NonNegative = 0.0
    min_count: Count = 0  # a rarer word is written only if the picture's tags have it
    noise: NonNegative = 0.4  # added to image vectors, as a share of their spread
    from_scratch: bool = False


def train(store: Store, options: Options, device: Device, progress: Progress) -> str:
    progress("Preparing the captions", 0, None)
    corpus = Corpus.read(store)
    language, is_siglip = corpus.view.part(Language), store.encoder == SIGLIP2
    assert language
    shipped = load_small_model() if is_siglip else None
    parent = None if options.from_scratch else shipped
    vectors = _vectors(store, corpus, shipped)
    # The writer never meets the facts that belong to one picture alone.
    general = [[generalise(c, language.names).text for c in e.captions] for e in corpus.examples]
    said = {at: sound for at in vectors if (sound := list(filter(is_sound, general[at])))}
    if (count := sum(map(len, said.values()))) < _FEWEST_CAPTIONS:
        raise LibraryError(
            f"a writer needs {_FEWEST_CAPTIONS} captions to learn from, and this library has "
            f"{count} that it can use; until it has more, it captions without training"
        )
    held_out = {group_hash(e) for fold in corpus.folds(_HELD_OUT_SHARE)[:1] for e in fold}
    learnt = [at for at in said if group_hash(corpus.examples[at]) not in held_out]
    captions = [plain_tokens(caption) for at in learnt for caption in said[at]]

    is_large = count >= _LARGE_CAPTIONS
    vocabulary = Vocabulary().extended(captions, options.min_count or (5 if is_large else 2))
    if parent:
        start = with_vocabulary(parent, vocabulary)
    else:
        start = untrained(vocabulary, np.stack([vectors[at] for at in learnt]), is_siglip)
    longest = int(np.quantile([len(caption) for caption in captions], 0.99)) + 2
    start = replace(start, most_tokens=min(longest, _MOST_TOKENS), held_out=tuple(sorted(held_out)))
    examples = {
        at: Example.of(vocabulary, vectors[at], tags, partial(_texts, said[at], language))
        for at, tags in zip(said, start.tags([vectors[at] for at in said]), strict=True)
    }
    taught = [examples.pop(at) for at in learnt]

    schedule = Schedule(
        options.epochs or _epochs(count) * (1 if parent else 4),
        options.learning_rate or (7e-4 if parent else 2e-3),
    )
    tokens = int(np.clip(sum(map(len, captions)) // 60, 128, 2_048))
    network = SmallNetwork(start, device, options.noise, dropout=0.1 if is_large else 0.2)
    recipe = options, len(captions), float(start.arrays["words"].sum())
    trained = Trainer(network, schedule, checkpoint(store, corpus.view, "auto", recipe)).run(
        partial(batches, taught, tokens),
        batches(list(examples.values()), tokens, np.random.default_rng(0)),
        partial(progress, "Training the writer"),
    )

    progress("Fitting the weights", 0, None)
    corpus = replace(corpus, view=corpus.view.with_parts(network.model(trained)))
    concepts = corpus.view.part(Concepts)
    assert concepts
    folds = held_out_folds(corpus, concepts, fit_options(store))
    view = corpus.view.with_parts(fit_calibration(folds, starter_for(store), device))
    store.parts.save({name: view.parts[name] for name in ("Writer", "Judge")}, view.forgettings)
    outcome = f"the writer on {len(captions):,} captions for {trained.epochs} epochs"
    if examples:
        lengths = [sum(t.weight * len(t.tokens) for t in e.texts) for e in examples.values()]
        outcome += (
            f"; its held-out loss is {trained.validation_loss / np.mean(lengths):.2f} nats a word"
        )
    return f"{'Resumed, and trained' if trained.resumed else 'Trained'} {outcome}."


def _epochs(captions: int) -> int:
    """From the shipped writer. With more, a library of a few thousand is learnt by heart."""
    return 6 if captions < 2_000 else 3 if captions < _LARGE_CAPTIONS else 2


def _vectors(store: Store, corpus: Corpus, shipped: SmallModel | None) -> dict[int, np.ndarray]:
    """By place among the examples. For one with no image, its captions' vectors stand in."""
    pictured = [at for at, example in enumerate(corpus.examples) if example.vector]
    others = [at for at, example in enumerate(corpus.examples) if not example.vector]
    found = dict(zip(pictured, corpus.vectors(corpus.pictured), strict=True))
    if others and len(corpus.view.captions) and (shipped or found):
        usual_image = shipped.mean if shipped else np.mean(list(found.values()), 0)
        texts = corpus.text_means([corpus.examples[at] for at in others])
        usual_text = (starter_for(store) or corpus.view).captions.mean()
        found |= zip(others, unit(usual_image + _TEXT_PULL * (texts - usual_text)), strict=True)
    return found


def _texts(captions: Sequence[str], language: Language, spelling: Spelling) -> list[Text]:
    """A caption weighs more the better the same picture's other captions agree with it."""
    weights, said = np.ones(len(captions)), [words(caption) for caption in captions]
    if len(captions) >= _FEWEST_TO_WEIGH:
        for at, one in enumerate(said):
            weights[at] = cider_d([one], said[:at] + said[at + 1 :], language.frequencies)[0] + 0.05
        weights /= weights.mean()
    return [reference(spelling, *pair) for pair in zip(captions, weights.tolist(), strict=True)]
