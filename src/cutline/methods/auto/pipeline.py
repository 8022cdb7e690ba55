"""`auto` and `fast`, from top to bottom: route, propose, clean, score, rank, flag."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

import numpy as np

from cutline.encoders import batches, ordered_map
from cutline.encoders.hub import SIGLIP2
from cutline.language import Language
from cutline.methods.auto import thresholds
from cutline.methods.auto.drafting import (
    Drafting,
    Models,
    Scored,
    clean,
    is_clean,
    large_models,
    propose_together,
    small_models,
)
from cutline.methods.auto.features import Features
from cutline.methods.auto.ranker import CRITERIA, WITHOUT_TEXT_TOWER
from cutline.methods.auto.templated import templated
from cutline.methods.calibration import (
    gap,
    is_out_of_distribution,
    near_duplicates,
)
from cutline.methods.criteria import decision_matrix
from cutline.methods.library.method import bare_caption, library_with_own_weights
from cutline.methods.library.pools import LibrarySettings
from cutline.methods.postprocess import postprocess
from cutline.methods.query import Batch, Query
from cutline.methods.ranking import Candidate, rank
from cutline.methods.registry import Method, register
from cutline.methods.results import SHOWN_NEIGHBOURS, Caption, Evidence
from cutline.methods.settings import LIMITS
from cutline.runtime.devices import Device
from cutline.store.view import View
from cutline.tagging.keywords import keywords
from cutline.text.stopwords import content_of
from cutline.text.style import Style
from cutline.text.words import carried_over, says_any, words_of
from cutline.writer.adapter import PROMPT_TAGS
from cutline.writer.large import preload_large_writer
from cutline.writer.small import SmallModel


@dataclass(frozen=True)
class Route:
    """What a user's library has to say about a picture, before the writer is asked."""

    settled: Caption | None = None  # a copy's own caption, or a blank picture's
    answer: Caption | None = None  # what the library alone would say
    proposals: tuple[Candidate, ...] = ()  # those of its candidates that can be said as they are
    has_near_duplicate: bool = False  # an example is far nearer than examples usually are
    support: tuple[Features, ...] = ()  # for each proposal, if the library has been trained
    is_covered: bool = False  # the library has several pictures of this kind
    style: Style | None = None


def auto(batch: Batch) -> list[Caption]:
    if all(picture.thumbnail for picture in batch.pictures):
        return _caption_batch(batch, large_models)
    if len(batch.pictures) > 1:
        return [c for picture in batch.pictures for c in auto(replace(batch, pictures=[picture]))]
    [caption] = fast(replace(batch, settings=replace(batch.settings, weights=None, detailed=False)))
    note = "Only the picture's vector is known, so this caption was made as --fast makes it."
    return [caption.with_note(note)]


def fast(batch: Batch) -> list[Caption]:
    return _caption_batch(batch, small_models)


def _preload(view: View, device: Device) -> None:
    """Not where a template may answer for every picture."""
    language = None if view.is_starter else view.part(Language)
    if view.encoder == SIGLIP2 and not (language and language.attributes):
        preload_large_writer(device)


def _caption_batch(batch: Batch, load: Callable[[Device], Models]) -> list[Caption]:
    """A library's template comes first; the writer is loaded only if a picture is left."""
    queries = batch.queries()
    found = [templated(query) for query in queries]
    rest = [query for query, caption in zip(queries, found, strict=True) if caption is None]
    written = iter(_written(batch, rest, load) if rest else ())
    return postprocess(batch, [caption or next(written) for caption in found], may_reword=True)


def _written(batch: Batch, queries: list[Query], load: Callable[[Device], Models]) -> list[Caption]:
    """Each core takes a few pictures. No picture's caption depends on the others."""
    bank = batch.view if batch.view.is_starter else batch.starter
    if bank is None or bank.encoder != SIGLIP2:
        note = "The shipped writers need the default encoder, so the library answered alone."
        return [library_with_own_weights(query).with_note(note) for query in queries]
    models = load(batch.device)
    retrieved = bank.similar_captions(batch.vectors, thresholds.BANK_WITNESSES, batch.device)
    tags = models.tagger.probabilities(batch.vectors)
    jobs = [
        (q, route(q), Drafting(models, q.picture, retrieved[q.index], q.settings, tags[q.index]))
        for q in queries
    ]
    cores = models.writer.streams
    groups = batches(jobs, min(-(-len(jobs) // cores), models.limits.together))
    return [c for group in ordered_map(_caption_group, groups, cores, len(jobs)) for c in group]


def route(query: Query) -> Route:
    language = query.language
    has_style = language.has_style and not (query.view.is_starter or language.is_foreign)
    style = language.style if has_style else None
    if query.copies or query.is_blank:
        answer = library_with_own_weights(query)
        if answer.evidence.candidates[0].origin in ("copy", "pixels"):
            return Route(settled=answer)
    if query.view.is_starter or is_out_of_distribution(query):
        return Route(style=style)

    near = [hit for hit in query.similar_images if hit.cosine >= thresholds.NEAR_COSINE]
    # Captions that were learnt without pictures cover this one if they fit as well as the bank's.
    described = bool(query.searched) and not query.similar_images and gap(query) <= 0
    is_trained = query.view.part(SmallModel) is not None
    if not (near or described or is_trained):
        return Route(style=style)
    answer = library_with_own_weights(query)
    sayable = tuple(filter(_stands_alone, answer.evidence.candidates))
    proposals = sayable[: thresholds.LIBRARY_PROPOSALS]
    return Route(
        answer=answer,
        proposals=proposals,
        has_near_duplicate=bool(near_duplicates(query)),
        support=_support(query, proposals) if is_trained and proposals else (),
        is_covered=is_trained or described or len(near) >= thresholds.NEAR_EXAMPLES,
        style=style,
    )


def _support(query: Query, proposals: Sequence[Candidate]) -> tuple[Features, ...]:
    """How far the library's captions, writer and detector bear each out, and how much it knows."""
    size = float(np.log1p(len(query.view.captions)))
    matrix = decision_matrix(query, proposals, ("searched", "drafts", "grounded"))
    return tuple(
        {
            "library_searched": min(searched, thresholds.MOST_AGREEMENT),
            "library_drafts": drafts,
            "library_grounded": grounded,
            "library_size": size,
        }
        for searched, drafts, grounded in matrix.tolist()
    )


def _stands_alone(candidate: Candidate) -> bool:
    """A short caption that lost a name or a date is no longer what anybody wrote."""
    if candidate.origin == "fallback":
        return False
    return not candidate.left_out or len(words_of(candidate.text)) >= thresholds.STANDS_ALONE_WORDS


def _caption_group(jobs: list[tuple[Query, Route, Drafting]]) -> list[Caption]:
    propose_together([drafting for _, way, drafting in jobs if not way.settled])
    captions = [_caption(*job) for job in jobs]
    for *_, drafting in jobs:
        drafting.context = None  # the large writer's key-value cache takes 15 MB
    return captions


def _caption(query: Query, way: Route, drafting: Drafting) -> Caption:
    settings, notes = drafting.settings, list[str]()
    dress: Callable[[str], str] = way.style.apply if way.style else str

    # Route: the library answers alone for a copy, and where it has words of its own.
    if way.settled:
        return way.settled
    lent = drafting.score([_plain(c.text, query.language.style) for c in way.proposals])
    if lent and lent[0].features["surprise_per_token"] > drafting.models.limits.own_words_nats:
        if way.has_near_duplicate or way.is_covered:
            return _in_own_words(way)
        lent = []

    # Propose, clean and score.
    drafts = drafting.propose()
    keeps = partial(is_clean, settings=settings, dress=dress)
    written = drafting.score(drafting.shortlist(clean(drafts, keeps), keeps))
    candidates = [Candidate(dress(s.text), "writer", measures=s.criteria) for s in written]
    criteria = drafting.models.ranker.criteria
    borrowed = [
        replace(c, origin="library", text=dress(s.text), measures=criteria(s.features, support))
        for c, s, support in zip_longest(way.proposals, lent, way.support)
        if s
    ]

    # Rank. A library's caption that holds up as well as the writer's best comes first.
    if fitting := _fitting(borrowed, candidates, way):
        notes.append("The library's caption holds up against the writer's, so it comes first.")
        runners_up, candidates = candidates, fitting
    else:
        runners_up = []
    if not candidates:
        notes.append("No draft could be said of this picture as asked.")
        candidates = [Candidate(bare_caption(settings, (way.style or Style()).apply), "fallback")]
    fitted = drafting.models.ranker.weights
    matrix = np.array([[c.measures.get(name, 0.0) for name in fitted] for c in candidates])
    ranking = rank(candidates, matrix, tuple(fitted), settings.weights, fitted, scaled=True)
    text, confidence = ranking.best.text, ranking.best.measures.get("truth", 0.0)
    checked = [s for s in (*written, *lent) if dress(s.text) == text][:1]
    if settings.detailed and confidence:
        further = _further_sentences(first := _plain(text, way.style), drafting, dress)
        text = dress(" ".join([first, *(s.text for s in further)]))
        confidence *= math.prod(s.criteria["truth"] for s in further)
        checked += further

    # Flag.
    tagger = drafting.models.tagger
    found = keywords(tagger, drafting.tags, drafts, drafting.models.ranker.keyword)
    shown = (query.neighbours if way.answer else drafting.retrieved)[:SHOWN_NEIGHBOURS]
    tags = tagger.best(drafting.tags, PROMPT_TAGS)
    evidence = Evidence.of(ranking, not way.answer, shown, tags, ranking.best.left_out, notes)
    others = replace(ranking, candidates=(*ranking.candidates, *runners_up)).runners_up
    return Caption(
        text,
        confidence,
        confidence < settings.review_below or not confidence,
        tuple(term for term in found if not says_any(term, settings.ban)),
        others[: settings.alternatives],
        evidence,
        word_error_probs=_word_error_probs(text, checked),
    )


def _word_error_probs(text: str, checked: list[Scored]) -> tuple[float, ...]:
    """Those of its sentences as they were checked, before a style changed them."""
    probs = [prob for sentence in checked for prob in sentence.word_error_probs]
    return carried_over(probs, " ".join(s.text for s in checked), text) if probs else ()


def _fitting(borrowed: list[Candidate], written: list[Candidate], way: Route) -> list[Candidate]:
    if way.has_near_duplicate:
        return [c for c in borrowed if c.measures["truth"] >= thresholds.CREDIBLE_TRUTH]
    best = max((candidate.measures["usable"] for candidate in written), default=0)
    if way.support:
        offered = sorted(borrowed, key=lambda c: -c.measures["usable"])[:1]
        return [c for c in offered if c.measures["usable"] >= best * thresholds.TRAINED_SHARE]
    return [c for c in borrowed if c.measures["usable"] >= best - thresholds.LIBRARY_LEAD]


def _further_sentences(first: str, drafting: Drafting, dress: Callable[[str], str]) -> list[Scored]:
    """The truest that each say something new."""
    settings, said, chosen = drafting.settings, [first], []
    keeps = partial(is_clean, settings=replace(settings, require=(), max_words=None))
    drafts = clean(drafting.propose(first), keeps)
    for further in sorted(drafting.score(drafts, first), key=lambda s: -s.criteria["truth"]):
        truth, longer = further.criteria["truth"], dress(" ".join([*said, further.text]))
        if len(said) == thresholds.MOST_SENTENCES or (
            len(said) > 1 and truth < thresholds.FURTHER_TRUTH
        ):
            break
        if _is_news(further.text, said) and len(words_of(longer)) <= (settings.max_words or np.inf):
            said.append(further.text)
            chosen.append(further)
    return chosen


def _is_news(sentence: str, said: list[str]) -> bool:
    """It may name the first sentence's subject again, but shares no word with a further one."""
    first, *further = (set(content_of(text)) for text in said)
    content = set(content_of(sentence))
    return 2 * len(content - first) > len(content) and all(map(content.isdisjoint, further))


def _in_own_words(way: Route) -> Caption:
    assert way.answer
    note = "The library describes such pictures in words of its own, so it answers."
    offered = way.proposals[0]
    others = tuple(c for c in way.answer.evidence.candidates if c is not offered)
    evidence = replace(way.answer.evidence, candidates=(offered, *others))
    alternatives = tuple(text for text in way.answer.alternatives if text != offered.text)
    caption = replace(way.answer, text=offered.text, alternatives=alternatives, evidence=evidence)
    return caption.with_note(note)


def _plain(text: str, style: Style | None) -> str:
    """The text as the writer would spell it."""
    return Style().apply(style.without_affixes(text)) or text if style else text


register(
    Method(
        "auto",
        auto,
        CRITERIA,
        LibrarySettings,
        accepts=(*LIMITS, "detailed"),
        uses_starter=True,
        stand_in="fast",
        preload=_preload,
    ),
    Method("fast", fast, WITHOUT_TEXT_TOWER, LibrarySettings, accepts=LIMITS, uses_starter=True),
)
