"""What every method owes a library and its user: its template, its language, and the subject."""

from dataclasses import replace

from cutline.language import Language
from cutline.methods import ranking
from cutline.methods.query import Batch
from cutline.methods.registry import Method, Pipeline
from cutline.methods.results import Caption
from cutline.methods.subject import with_subject
from cutline.methods.templated import templated
from cutline.text.facts import generalise
from cutline.text.facts.names import is_english


def caption_batch(batch: Batch, method: Method | Pipeline) -> list[Caption]:
    """A caption for each picture."""
    if method.published or batch.view.is_starter:
        captions = ranking.caption_batch(batch, method)
    else:
        language = batch.part(Language)
        captions = [_checked(caption, language) for caption in _from_library(batch, method)]
    if not batch.settings.subject.strip():
        return captions
    return [with_subject(c, p, batch) for c, p in zip(captions, batch.pictures, strict=True)]


def _from_library(batch: Batch, method: Method | Pipeline) -> list[Caption]:
    if not method.uses_starter:
        return ranking.caption_batch(batch, method)
    language = batch.part(Language)
    found: list[Caption | None] = [None] * len(batch.pictures)
    if language.attributes:
        found = [templated(query, method.name) for query in batch.queries()]
    rest = [p for p, caption in zip(batch.pictures, found, strict=True) if caption is None]
    if len(rest) < len(found):
        batch = replace(batch, pictures=rest)
    others = iter(ranking.caption_batch(batch, method) if rest else ())
    return [caption or next(others) for caption in found]


def _checked(caption: Caption, language: Language) -> Caption:
    """Flagged if it is not in the library's language, or has a word that may be a name."""
    if _origin(caption) == "copy":
        return caption
    is_starters = caption.evidence.library == "starter"
    ours = {
        c.text
        for c in caption.evidence.candidates
        if c.origin in ("writer", "pixels", "fallback") and is_english(c.text)
    }
    if is_starters or caption.evidence.candidates[0].text in ours:
        note = "This caption is in English, and the library is not."
        caption = _flagged(caption, note) if language.is_foreign else caption
    elif unsure := generalise(caption.text, language.names).unsure:
        note = f"These may be names from another picture: {', '.join(unsure)}."
        keywords = tuple(k for k in caption.keywords if not any(word in k for word in unsure))
        caption = _flagged(replace(caption, keywords=keywords), note)
    if is_starters or caption.needs_review:
        return caption
    # No flag warns of an alternative's words.
    sure = (
        t for t in caption.alternatives if t in ours or not generalise(t, language.names).unsure
    )
    return replace(caption, alternatives=tuple(sure))


def _flagged(caption: Caption, note: str) -> Caption:
    evidence = replace(caption.evidence, notes=(*caption.evidence.notes, note))
    return replace(caption, needs_review=True, evidence=evidence)


def _origin(caption: Caption) -> str:
    return caption.evidence.candidates[0].origin
