"""What follows a ranking: confidence and keywords, then text in the picture and wording."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from cutline.language import Language, generalised
from cutline.methods.calibration import (
    OOD_CONFIDENCE,
    calibration_of,
    confidence_features,
    is_out_of_distribution,
)
from cutline.methods.query import Batch, Query
from cutline.methods.quoting import with_words
from cutline.methods.ranking import Candidate, Ranking
from cutline.methods.results import SHOWN_NEIGHBOURS, Caption, Evidence
from cutline.methods.settings import Settings
from cutline.methods.subject import with_subject
from cutline.store import Hit
from cutline.tagging.concepts import Concepts
from cutline.text.facts import generalise
from cutline.text.facts.names import is_english
from cutline.text.fragments import whole_sentence
from cutline.text.stopwords import content_of, word_set
from cutline.text.terms import terms
from cutline.text.words import carried_over, says_any, segments

_SUGGESTING = 3  # how many of the leading candidates offer what was left out of them
_MOST_KEYWORDS = 8
_SUPPORTING_CAPTIONS = 3
_VAGUE = word_set(
    """picture image photo photograph view close-up close front top side middle background group
    couple bunch lot pair piece set area"""
)


def calibrated_caption(
    query: Query,
    ranking: Ranking,
    neighbours: Sequence[Hit] = (),
    notes: Sequence[str] = (),
    needs_review: bool = False,
) -> Caption:
    """The best candidate, with the library's confidence and keywords.

    `neighbours` are those that the method used; by default the nearest few are shown.
    """
    best, settings = ranking.best, query.settings
    if best.origin == "pixels" or _is_of_a_copy(best, query):
        confidence = 1.0
    elif best.origin == "fallback":
        confidence = 0.0
    else:
        confidence = calibration_of(query).confidence(confidence_features(query, best))
        if is_out_of_distribution(query):
            confidence, needs_review = min(confidence, OOD_CONFIDENCE), True
            notes = [*notes, "This picture is unlike the library's."]
    shown = neighbours or query.neighbours[:SHOWN_NEIGHBOURS]
    left_out = [fact for each in ranking.candidates[:_SUGGESTING] for fact in each.left_out]
    return Caption(
        best.text,
        confidence,
        needs_review or confidence < settings.review_below,
        _keywords(query, best),
        ranking.runners_up[: settings.alternatives],
        Evidence.of(ranking, query.view.is_starter, shown, query.concepts, left_out, notes),
    )


def verbatim_caption(
    query: Query, ranking: Ranking, neighbours: Sequence[Hit] = (), notes: Sequence[str] = ()
) -> Caption:
    """For a method that edits no caption: another picture's names and dates stay, and flag it."""
    caption = calibrated_caption(query, ranking, neighbours, notes)
    _, facts = generalised(caption.text, query.language)
    if not facts or _is_of_a_copy(ranking.best, query):
        return caption
    note = f"These may be true only of another picture: {'; '.join(facts)}."
    return caption.with_note(note, flag=True)


def _is_of_a_copy(candidate: Candidate, query: Query) -> bool:
    return any(candidate.source == copy.key for copy in query.copies)


def each_picture(caption: Callable[[Query], Caption]) -> Callable[[Batch], list[Caption]]:
    """A `Method.run` that captions the pictures one at a time."""
    return lambda batch: postprocess(batch, [caption(query) for query in batch.queries()])


def postprocess(
    batch: Batch, captions: Sequence[Caption], may_reword: bool = False
) -> list[Caption]:
    """Every method's last step. Text is read only now, so that it cannot steer the method."""
    done = with_words(batch, captions, may_reword)
    if may_reword and _wants_sentences(batch):
        done = [_in_whole_sentences(caption, batch.settings) for caption in done]
    if not batch.view.is_starter:
        done = [_language_checked(caption, batch.part(Language)) for caption in done]
    if batch.settings.subject.strip():
        done = [with_subject(c, p, batch) for c, p in zip(done, batch.pictures, strict=True)]
    return done


def _wants_sentences(batch: Batch) -> bool:
    """A training set does not, nor a library whose captions are not written as sentences are."""
    language = batch.part(Language)
    if batch.settings.subject.strip():
        return False
    is_styled = language.has_style and not batch.view.is_starter
    return not is_styled or (language.style.is_plain and not language.style.noun_phrases)


def _in_whole_sentences(caption: Caption, settings: Settings) -> Caption:
    """What a writer composed, as far as the settings allow. What a person wrote stays as it is."""
    evidence, best = caption.evidence, caption.evidence.candidates[0]
    is_ours = best.origin == "writer" and not evidence.is_borrowed
    if not (is_ours or (best.origin == "library" and not (best.source or best.pieces))):
        return caption

    @cache
    def whole(text: str) -> str:
        return new if settings.allows(new := whole_sentence(text)) else text

    text, *others = dict.fromkeys(map(whole, (caption.text, *caption.alternatives)))
    candidates = tuple(replace(c, text=whole(c.text)) for c in evidence.candidates)
    return replace(
        caption,
        text=text,
        alternatives=tuple(others),
        evidence=replace(evidence, candidates=candidates),
        word_error_probs=carried_over(caption.word_error_probs, caption.text, text),
    )


def _language_checked(caption: Caption, language: Language) -> Caption:
    """Flagged if it is not in the library's language, or has a word that may be a name."""
    if caption.evidence.candidates[0].origin == "copy":
        return caption
    is_starters = caption.evidence.library == "starter"
    ours = {
        c.text
        for c in caption.evidence.candidates
        if c.origin in ("writer", "pixels", "fallback") and is_english(c.text)
    }
    if is_starters or caption.evidence.candidates[0].text in ours:
        note = "This caption is in English, and the library is not."
        caption = caption.with_note(note, flag=True) if language.is_foreign else caption
    elif unsure := generalise(caption.text, language.names).unsure:
        note = f"These may be names from another picture: {', '.join(unsure)}."
        keywords = tuple(k for k in caption.keywords if not any(word in k for word in unsure))
        caption = replace(caption, keywords=keywords).with_note(note, flag=True)
    if is_starters or caption.needs_review:
        return caption
    # No flag warns of an alternative's words.
    sure = (
        t for t in caption.alternatives if t in ours or not generalise(t, language.names).unsure
    )
    return replace(caption, alternatives=tuple(sure))


def _keywords(query: Query, chosen: Candidate) -> tuple[str, ...]:
    """The detected concepts that a caption bears out, and the caption's own nouns."""
    if chosen.origin in ("pixels", "fallback"):
        return ()
    names = query.language.names
    if not (names.reads_as_english(chosen.text) or is_english(chosen.text)):
        return _of_another_language(query, chosen.text)
    concepts = query.batch.part(Concepts)
    # The detector may have learnt a name, and errs on subjects that it never met. So a concept
    # counts only if this caption or a well-fitting one, less its facts, says it too.
    nearby = [text for hit in (query.searched or query.neighbours) for _, text in hit.captions]
    said = [
        chosen.text,
        *(generalised(text, query.language)[0] for text in nearby[:_SUPPORTING_CAPTIONS]),
    ]
    borne_out = {word for text in said for word in content_of(text)}
    found = [
        w for w in query.concepts if w in borne_out and concepts.tags[concepts.places[w]] == "NOUN"
    ]
    listed = dict.fromkeys([*found, *terms([chosen.text])[0].objects])
    return tuple(
        word
        for word in listed
        if word not in _VAGUE
        and word.removesuffix("s") not in listed.keys() - {word}
        and not says_any(word, query.settings.ban)
    )[:_MOST_KEYWORDS]


def _of_another_language(query: Query, text: str) -> tuple[str, ...]:
    """With no tagger for it, the caption's words that the library's pictures bore out."""
    visible = query.language.names.visible
    found = dict.fromkeys(word for word in segments(text) if word.lower() in visible)
    return tuple(word for word in found if not says_any(word, query.settings.ban))[:_MOST_KEYWORDS]
