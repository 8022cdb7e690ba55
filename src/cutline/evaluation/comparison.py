"""Run several methods on the same pictures and score them."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from cutline.captioner import Captioner
from cutline.encoders import batches
from cutline.errors import CutlineError, LibraryError
from cutline.evaluation.cases import Case, held_out_cases, read_cases
from cutline.evaluation.leaks import find_leaks, starter_overlap, without
from cutline.formats import ReadOptions, Report
from cutline.formats.files import write_bytes
from cutline.language.word_vectors import NoWordVectorsError
from cutline.library import Library, StrPath
from cutline.methods import Method, Settings, find_method
from cutline.metrics import Id, Scores, score
from cutline.progress import Progress, quiet
from cutline.store.starter import starter_for
from cutline.text.words import words_of

DEFAULT_METHODS = ("auto", "reuse", "consensus", "mcdm", "nearest")
DEFAULT_HOLD_OUT = 0.2


@dataclass(frozen=True, eq=False)
class Result:
    """How one method did."""

    scores: Scores
    captions: Mapping[Id, str] = field(repr=False)
    images_per_second: float  # the encoder's time included, if it ran
    distinct: float  # different captions, as a share of all
    needs_review: float  # the share that it flagged

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return self.scores.intervals()

    def save(self, path: StrPath) -> None:
        """Write the captions as a COCO results file."""
        rows = [{"image_id": id, "caption": text} for id, text in self.captions.items()]
        write_bytes(Path(path), json.dumps(rows, indent=1).encode())


@dataclass(frozen=True, eq=False)
class Evaluation:
    results: Mapping[str, Result]  # by method, in the order asked for
    cases: Sequence[Case] = field(repr=False)
    kept_out: int  # examples of the library that were not allowed to answer
    notes: tuple[str, ...]
    failures: tuple[tuple[str, str], ...]  # the name and cause of each input that was unreadable

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Plain values for JSON: an object for each method."""
        return {
            name: {
                **result.scores.values,
                "intervals": result.intervals,
                "images": len(self.cases),
                "images_per_second": result.images_per_second,
                "distinct": result.distinct,
                "needs_review": result.needs_review,
                "kept_out": self.kept_out,
                "signature": result.scores.signature,
                "notes": list(self.notes),
            }
            for name, result in self.results.items()
        }


def evaluate(
    source: StrPath | None = None,
    library: Library | StrPath | None = None,
    methods: str | Sequence[str] | Mapping[str, tuple[str, Settings]] = DEFAULT_METHODS,
    *,
    settings: Settings | None = None,
    options: ReadOptions | None = None,
    hold_out: float | None = None,
    device: str | None = None,
    meteor: bool = False,
    progress: Progress = quiet,
) -> Evaluation:
    """Test methods on a captioned set or, with no source, on a held-out share of the library.

    To compare settings, give `methods` as {label: (method, settings)}.
    """
    if source is not None and hold_out is not None:
        raise CutlineError("name a set to test on, or a share of the library to hold out; not both")
    if source is None and library is None:
        raise CutlineError("name a captioned set to test on, or a --library to hold out part of")
    by_default = methods is DEFAULT_METHODS
    if not isinstance(methods, Mapping):
        names = methods.split(",") if isinstance(methods, str) else methods
        methods = {name.strip(): (name.strip(), settings or Settings()) for name in names}
    if not methods:
        raise CutlineError("name at least one method")
    library = Captioner.load(library, "nearest", device).library
    found = {label: find_method(name) for label, (name, _) in methods.items()}
    for label, (name, chosen) in methods.items():  # a mistake must not wait for the encoder
        found[label].check(chosen)
        if _lacks_its_model(found[label], library):
            raise LibraryError(f"{name} needs its models; run cutline train --method {name} first")

    report, encoding_s = Report(), None
    if source is None:
        cases = held_out_cases(library.store, DEFAULT_HOLD_OUT if hold_out is None else hold_out)
    else:
        read = options or ReadOptions()
        cases, encoding_s = read_cases(Path(source), read, library, report, progress)
    notes = report.passed_over_lines()
    leaks = find_leaks(library.store, cases)
    with without(library, leaks, notes, progress) as fair:
        if not (runnable := [label for label in found if not _lacks_its_model(found[label], fair)]):
            raise LibraryError(f"{notes[-1]} Test it on images that it was not trained on")
        captioners = {label: Captioner(fair, *methods[label]) for label in runnable}
        for label in runnable:  # loading is no part of the speed, and may fail before a long run
            try:
                captioners[label].caption_encoded([cases[0].picture])
            except NoWordVectorsError as error:
                if not by_default:
                    raise
                notes.append(f"{label} is left out: {error}.")
                del captioners[label]
        results = {
            label: _run(label, captioner, cases, encoding_s or 0, meteor, progress)
            for label, captioner in captioners.items()
        }
    if (view := library.view()).is_starter:
        notes += starter_overlap(view, cases)
    elif any(method.uses_starter for method in found.values()) and (
        helper := starter_for(library.store)
    ):
        notes += (
            f"auto and fast may call on the starter. {n}" for n in starter_overlap(helper, cases)
        )
    if encoding_s is None:
        notes.append("Images a second leave out the encoder: the vectors were at hand.")
    notes += next(iter(results.values())).scores.notes
    return Evaluation(results, cases, len(leaks), tuple(notes), tuple(report.failures))


def _lacks_its_model(method: Method, library: Library) -> bool:
    return method.requires is not None and method.requires not in library.view().parts


def _run(
    label: str,
    captioner: Captioner,
    cases: Sequence[Case],
    encoding_s: float,
    meteor: bool,
    progress: Progress,
) -> Result:
    texts: dict[Id, str] = {}
    flagged, started = 0, time.perf_counter()
    for batch in batches(cases, captioner.batch_size):
        captions = captioner.caption_encoded([case.picture for case in batch])
        texts |= {case.id: caption.text for case, caption in zip(batch, captions, strict=True)}
        flagged += sum(bool(caption.needs_review) for caption in captions)
        progress(f"Captioning with {label}", len(texts), len(cases))
    seconds = time.perf_counter() - started + encoding_s
    references, groups = {c.id: c.references for c in cases}, {c.id: c.group for c in cases}
    return Result(
        score(texts, references, groups=groups, meteor=meteor),
        texts,
        len(cases) / seconds,
        len(set(map(words_of, texts.values()))) / len(texts),
        flagged / len(cases),
    )
