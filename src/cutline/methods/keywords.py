"""Keywords: the detected concepts that a caption bears out, and the caption's own nouns."""

from cutline.language import generalised
from cutline.methods.query import Query
from cutline.methods.ranking import Candidate
from cutline.tagging.concepts import Concepts
from cutline.text.facts.names import is_english
from cutline.text.stopwords import content_of, word_set
from cutline.text.terms import terms
from cutline.text.words import says, says_any, segments

_MOST = 8
_SUPPORTING_CAPTIONS = 3
_VAGUE = word_set(
    """picture image photo photograph view close-up close front top side middle background group
    couple bunch lot pair piece set area"""
)


def keywords(query: Query, chosen: Candidate) -> tuple[str, ...]:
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
        and not any(says(word, banned) for banned in query.settings.ban)
    )[:_MOST]


def _of_another_language(query: Query, text: str) -> tuple[str, ...]:
    """With no tagger for it, the caption's words that the library's pictures bore out."""
    visible = query.language.names.visible
    found = dict.fromkeys(word for word in segments(text) if word.lower() in visible)
    return tuple(word for word in found if not says_any(word, query.settings.ban))[:_MOST]
