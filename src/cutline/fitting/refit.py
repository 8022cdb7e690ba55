"""Fit a generation of a library's parts, and know when one is due."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from cutline.fitting.concepts import prepare_lists, train_detector
from cutline.fitting.corpus import Corpus, Progress, group_hash, quiet
from cutline.fitting.house import fit_attributes, fit_names
from cutline.fitting.judge import Fold, fit_judge
from cutline.fitting.options import FitOptions
from cutline.fitting.wording import fit_language, fit_word_vectors, has_gensim
from cutline.language import Language
from cutline.models.concepts import Concepts
from cutline.models.judge import Judge
from cutline.models.word_vectors import WordVectors
from cutline.runtime import Device
from cutline.store import Store, View
from cutline.store.manifest import FITTED_PARTS, Manifest
from cutline.text.style import Style
from cutline.writer.small import SmallModel

_DUE_AFTER_SHARE = 0.1  # of the captions that were fitted, added or changed since
_FEWEST_TO_HOLD_OUT = 20
_CROSS_VALIDATE_BELOW = 400
_NEGLIGIBLE_SHARE = 0.03


def fit_options(store: Store) -> FitOptions:
    return FitOptions(**store.db.get("fit options", {}))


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
    reusable = len(folds) == 1 and _is_negligible(len(folds[0].vectors), corpus)
    # Judging is Python's work, and leaves a core idle.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as meanwhile:
        whole = None if reusable else meanwhile.submit(train_detector, lists, corpus, options)
        judge = fit_judge(folds, starter) if folds else Judge()
        concepts = whole.result() if whole else folds[0].view.part(Concepts)
    view = corpus.view.with_parts(concepts, judge)
    if store.db.writable:
        with store.db.transaction("IMMEDIATE"):
            store.parts.save({name: view.parts[name] for name in FITTED_PARTS}, view.forgettings)
            Manifest.read(store.db).with_current_writer().write(store.db)
    progress("Fitting the weights", 4, 4)
    return view


def rejudge(store: Store, corpus: Corpus, starter: View | None, device: Device) -> Judge:
    """The judge for a corpus whose view has a new writer."""
    concepts = corpus.view.part(Concepts)
    assert concepts
    folds = held_out_folds(corpus, concepts, fit_options(store))
    return fit_judge(folds, starter, device) if folds else Judge()


def held_out_folds(corpus: Corpus, lists: Concepts, options: FitOptions) -> list[Fold]:
    """Pictures that the writer never saw, each fold with a detector that never saw them either."""
    if len(corpus.pictured) < _FEWEST_TO_HOLD_OUT:
        return []
    among = None
    if writer := corpus.view.part(SmallModel):
        unseen, seen_up_to = set(writer.held_out), corpus.view.parts["Writer"].seen
        among = [e for e in corpus.pictured if e.id > seen_up_to or group_hash(e) in unseen]
    small = len(corpus.pictured) < _CROSS_VALIDATE_BELOW
    folds = []
    for held in corpus.folds(0.25, among)[: None if small else 1]:
        rest = corpus.without(held)
        # A large library's own detector was trained without this fold, and can serve again.
        reusable = lists.layers and _is_negligible(len(held), corpus)
        view = rest.view.with_parts(lists if reusable else train_detector(lists, rest, options))
        vectors = corpus.vectors(held)
        own = np.einsum("ij,ij->i", corpus.text_means(held), vectors) if len(view.captions) else ()
        folds.append(Fold(view, vectors, [example.captions for example in held], list(own)))
    return folds


def _is_negligible(held_out: int, corpus: Corpus) -> bool:
    return held_out < _NEGLIGIBLE_SHARE * len(corpus.pictured)
