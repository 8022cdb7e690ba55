"""Make a library's parts: `refit` the quick ones when that is due, and `train` the slow ones."""

import importlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from cutline.errors import CutlineError, require
from cutline.language import Language
from cutline.language.fit import fit_attributes, fit_language, fit_names
from cutline.language.word_vectors import WordVectors, fit_word_vectors, has_gensim
from cutline.methods.library.fit import fit_calibration, held_out_folds, is_negligible
from cutline.options import converted
from cutline.progress import Progress, quiet
from cutline.runtime.devices import Device
from cutline.store import Store, View
from cutline.store.corpus import Corpus, fit_options
from cutline.store.manifest import FITTED_PARTS, Manifest
from cutline.tagging.concepts import Concepts, prepare_lists, train_detector
from cutline.text.style import Style

# Each module has a dataclass `Options`, and `train(store, options, device, progress) -> str`.
_TRAINERS = {"auto": "cutline.methods.library.train", "isia": "cutline.methods.isia.train"}
_DUE_AFTER_SHARE = 0.1  # of the captions that were fitted, added or changed since


def kept_words(store: Store) -> list[str]:
    """Those that the user has allowed to be carried to other pictures."""
    return store.db.get("kept words", [])


def is_due(store: Store) -> bool:
    view = store.view()
    if store.is_empty():
        return False
    language, manifest = view.part(Language), Manifest.read(store.db)
    if language is None or not view.is_fitted or manifest != manifest.with_current_writer():
        return True
    if language.attributes is None:  # fitted before templates were looked for
        return True
    if (word_vectors := view.part(WordVectors)) and word_vectors.is_missing and has_gensim():
        return True
    newer = store.count_captions_after(view.parts["Language"].seen)
    return bool(newer > _DUE_AFTER_SHARE * language.captions)


def refit(
    store: Store, starter: View | None, progress: Progress = quiet, device: Device = "cpu"
) -> View:
    """The library with new parts, which are also saved unless it is read-only."""
    options, corpus = fit_options(store), Corpus.read(store)
    progress("Fitting the words", 0, 4)
    language = fit_language(corpus, store.counts()["captions"])
    names = fit_names(corpus, language.names, kept_words(store), device)
    language = replace(
        language,
        names_json=names.to_json(),
        style_json=Style.learn(corpus.captions, names).to_json(),
        attributes=fit_attributes(corpus, names, device),
    )
    word_vectors = fit_word_vectors(corpus, options)
    progress("Fitting the words", 1, 4)
    lists = prepare_lists(corpus, options)
    corpus = Corpus(corpus.view.with_parts(language, word_vectors), corpus.examples)
    progress("Fitting the concepts", 2, 4)
    folds = held_out_folds(corpus, lists, options)
    progress("Fitting the weights", 3, 4)
    reusable = len(folds) == 1 and is_negligible(len(folds[0].vectors), corpus)
    # Calibrating is Python's work, and leaves a core idle.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as meanwhile:
        whole = None if reusable else meanwhile.submit(train_detector, lists, corpus, options)
        calibration = fit_calibration(folds, starter)
        concepts = whole.result() if whole else folds[0].view.part(Concepts)
    assert concepts
    view = corpus.view.with_parts(concepts, calibration)
    if store.db.writable:
        with store.db.transaction("IMMEDIATE"):
            store.parts.save({name: view.parts[name] for name in FITTED_PARTS}, view.forgettings)
            Manifest.read(store.db).with_current_writer().write(store.db)
    progress("Fitting the weights", 4, 4)
    return view


def train(
    store: Store, method: str, device: Device, progress: Progress, given: Mapping[str, Any]
) -> str:
    """`given` holds fields of the trainer's `Options`."""
    if method not in _TRAINERS:
        raise CutlineError(f"{method!r} needs no training; choose from {', '.join(_TRAINERS)}")
    require("torch", "torch", "Training")
    trainer = importlib.import_module(_TRAINERS[method])
    options = trainer.Options(**converted(trainer.Options, given))
    outcome = trainer.train(store, options, device, progress)
    for file in store.checkpoints.glob(f"{method}*"):
        file.unlink()
    return outcome
