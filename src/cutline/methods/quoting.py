"""After a method has chosen its caption: read the picture's text, and quote what identifies it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cutline import reading
from cutline.encoders import Picture
from cutline.encoders.hub import SIGLIP2
from cutline.errors import ImageError
from cutline.language import Language
from cutline.methods.query import Batch
from cutline.methods.results import Caption
from cutline.methods.settings import Settings
from cutline.reading import Page, wording
from cutline.reading.engine import PAGE_PIXELS, SIGN_PIXELS
from cutline.reading.kinds import Kind, holds_print, kind_of, mentions_text
from cutline.reading.secrets import secret_lines
from cutline.text.sentences import sentences
from cutline.text.words import carried_over, says_any

UNREAD = "This picture may hold text, which the `ocr` extra would read."
# The share of quoting captions that were true, among those whose letters were read with certainty.
_QUOTED_TRULY = 0.9
_SURE_KIND = 0.7  # with nothing to quote, such a kind still overrules a caption that missed it


def with_words(batch: Batch, captions: Sequence[Caption], may_quote: bool) -> list[Caption]:
    """A method that may not quote has its pictures read only on request."""
    mode = batch.settings.read_text
    if mode == "never" or (mode == "auto" and not may_quote):
        return list(captions)
    return [
        _with_words(batch, picture, caption, may_quote and _is_ours(caption, batch))
        for picture, caption in zip(batch.pictures, captions, strict=True)
    ]


def _with_words(batch: Batch, picture: Picture, caption: Caption, may_quote: bool) -> Caption:
    is_known, always = batch.view.encoder == SIGLIP2, batch.settings.read_text == "always"
    is_likely = is_known and (
        reading.holds_text(picture.vector) or mentions_text(caption.text, picture.vector)
    )
    if picture.source is None or not (always or is_likely):
        return caption
    page = Page((), 1, 1)
    if reading.is_installed():
        pixels = PAGE_PIXELS if always or holds_print(picture.vector) else SIGN_PIXELS
        try:
            page = reading.read(picture.source, pixels)
        except ImageError as error:  # it has changed or gone since it was encoded
            caption = caption.with_note(f"Its text could not be read: {error}.")
    else:
        caption = caption.with_note(UNREAD)

    # The encoder reads too, and the tagger may take a password for a subject.
    secrets = "\n".join(line.text for line in secret_lines(page.lines))
    keywords = tuple(word for word in caption.keywords if not says_any(secrets, [word]))
    caption = replace(caption, words=page.text, keywords=keywords)
    if not may_quote:
        return caption
    kind = kind_of(picture.vector, page) if is_known else None
    choices = _rewritten(caption, kind, page, batch.settings)
    return next((choice for choice in choices if batch.settings.allows(choice.text)), caption)


def _is_ours(caption: Caption, batch: Batch) -> bool:
    """Not a library's answer, nor in a house style, which would change a quotation's letters."""
    if caption.evidence.is_borrowed or caption.evidence.candidates[0].origin == "pixels":
        return False
    if batch.view.is_starter:
        return True
    style = batch.part(Language).style
    return style.is_plain or style.apply(caption.text) != caption.text


def _rewritten(
    caption: Caption, kind: Kind | None, page: Page, settings: Settings
) -> Iterator[Caption]:
    """The best first. Only the first sentence changes."""
    first, *further = sentences(caption.text)

    def saying(text: str, truth: float, note: str, keeps_words: bool = False) -> Caption:
        """`truth` is of what is new."""
        share = 1 if further else _share_of_error(caption, text) if keeps_words else 0
        confidence = truth * caption.confidence**share
        is_flagged_otherwise = caption.needs_review and caption.confidence >= settings.review_below
        text = " ".join([text, *further])
        return replace(
            caption.with_note(note),
            text=text,
            confidence=confidence,
            needs_review=confidence < settings.review_below or (share > 0 and is_flagged_otherwise),
            alternatives=(caption.text, *caption.alternatives)[: settings.alternatives],
            word_error_probs=carried_over(caption.word_error_probs, caption.text, text)
            if share
            else (),
        )

    if kind and not settings.subject:
        note = "The caption was composed from the kind of picture and the text read in it."
        for said in wording.composed(kind, page):
            yield saying(said.text, kind.probability * said.confidence * _QUOTED_TRULY, note)
        if kind.probability >= _SURE_KIND and not kind.is_named_in(first):
            note = f"The picture is surely a {kind.name}, which the method's caption missed."
            yield saying(f"{wording.named(kind)}.", kind.probability, note)
    note = "Text read in the picture was added to the method's caption."
    extended = (
        saying(said.text, said.confidence * _QUOTED_TRULY, note, keeps_words=True)
        for said in wording.extended(first, page, kind)
    )
    yield from sorted(extended, key=lambda choice: choice.needs_review)


def _share_of_error(caption: Caption, text: str) -> float:
    """How much of a caption's chance of error lies in the words that `text` keeps."""
    errors = caption.word_error_probs or (1.0,) * len(caption.text.split())
    return sum(carried_over(errors, caption.text, text)) / (sum(errors) or 1)
