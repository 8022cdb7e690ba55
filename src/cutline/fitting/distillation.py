"""Teach the writer to say at once what the whole library would choose from a wide beam."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cutline.encoders import Picture, batches
from cutline.fitting.course import Course
from cutline.fitting.lessons import Line
from cutline.fitting.training import Schedule
from cutline.methods import Batch, Settings
from cutline.methods.flow import decision_matrix
from cutline.methods.own import FAST
from cutline.methods.results import rank
from cutline.models.judge import Judge
from cutline.models.vocabulary import plain_tokens
from cutline.models.writer import CHOSEN, Writer

_TEACHER = Settings(beam=12, finalists=6)
_SCHEDULE = Schedule(epochs=2, learning_rate=4e-4, batch_tokens=1_536)
_BATCH = 32


def distil(course: Course, writer: Writer, pictures: int, noise: float) -> Writer:
    """The writer, trained further on the ranked choices for this many of the library's pictures."""
    lines = list(choices(course, pictures))
    if not lines:
        return writer
    weights = dict(writer.weights, **{"level.weight": writer.weights["level.weight"].copy()})
    weights["level.weight"][CHOSEN] = weights["level.weight"][writer.level]
    start = replace(writer, weights=weights)
    trained = course.teach(
        "distilled writer", lines, [], writer.vocabulary, start, _SCHEDULE, noise
    )
    return replace(writer, weights=trained.weights, level=CHOSEN)


def choices(course: Course, pictures: int) -> Iterator[Line]:
    """What `fast` says of each picture while that picture's own captions are hidden."""
    examples, view = course.corpus.examples, course.store.view()
    judge = replace(view.part(Judge) or Judge(), twin_cosine=2.0)
    view = view.with_parts(judge)
    real = [at for at in np.flatnonzero(~course.sights.imagined) if at not in course.held_out]
    asked = np.random.default_rng(0).permutation(real)[:pictures].tolist()
    for done, owners in enumerate(batches(asked, _BATCH)):
        course.progress("Ranking the writer's drafts", done * _BATCH, len(asked))
        hidden = view.without([examples[at].id for at in owners])
        seen = [Picture(vector) for vector in course.sights.vectors[owners]]
        for owner, query in zip(
            owners, Batch(hidden, seen, _TEACHER, course.device).queries(), strict=True
        ):
            ranked, _ = rank(
                *decision_matrix(query, FAST), FAST.criteria, judge.weights["auto"], True
            )
            yield Line(owner, plain_tokens(ranked[0].text), CHOSEN, 0)
