"""`--subject`: captions for a set of pictures that teaches an image generator one subject."""

import functools
import re
from dataclasses import replace

import numpy as np

from cutline.encoders import DEFAULT_ENCODER, Picture, load_text_encoder, unit
from cutline.language import Language
from cutline.methods.query import Batch
from cutline.methods.results import Caption
from cutline.probability import softmax
from cutline.runtime.devices import Device
from cutline.text.facts.names import is_english
from cutline.text.modifiers import beginnings
from cutline.text.sentences import sentences
from cutline.text.stopwords import DETERMINERS, STOP_WORDS, word_set
from cutline.text.style import Style
from cutline.text.tagger import tag
from cutline.text.words import carried_over, spans, tokens

# What a generator should not take for part of the subject: a prompt, and what may fill it.
_ASPECTS = {
    "medium": (
        "a {} of a {subject}",
        ("photograph", "painting", "pencil drawing", "cartoon illustration", "3D render"),
    ),
    "framing": ("a {} of a {subject}", ("close-up", "full-length view", "wide view")),
    "pose": ("a {subject} {}", ("standing", "sitting", "lying down", "in motion")),
    "light": (
        "a {subject} in {}",
        ("bright sunlight", "soft daylight", "indoor light", "studio light", "dim light"),
    ),
    "background": (
        "a {subject} against {} background",
        ("a plain", "a blurred", "a natural", "an urban", "an indoor"),
    ),
}
_STAND_INS = "person", "dog", "toy", "thing"
_LOGIT_SCALE = 110  # SigLIP 2's own
_CAN_POSE = "person", "animal", "dog", "cat", "bird", "plush toy", "doll"
_CANNOT_POSE = "object", "vehicle", "building", "food", "plant", "landscape", "bag", "shoe"

# "A close-up of a dog" is about the dog.
_VIEWS = word_set(
    """photo photograph picture image close-up closeup close up view shot portrait painting drawing
    illustration sketch render rendering cartoon"""
)
_SHOWS = word_set("of shows showing depicts depicting")
_WITHIN = word_set("and , -")  # "a black and white dog"


def with_subject(caption: Caption, picture: Picture, batch: Batch) -> Caption:
    settings, style = batch.settings, batch.part(Language).style
    subject = " ".join(settings.subject.split())
    if caption.evidence.candidates[0].origin == "pixels":
        return caption

    def named(text: str) -> str:
        if not is_english(text):
            return text if subject in text else f"{subject}, {text}"
        head = style.prefix if text.startswith(style.prefix) else ""
        text = head + naming(text.removeprefix(head), subject)
        shorter = (start for start in beginnings(text) if subject in start)
        return next((each for each in (text, *shorter) if settings.allows(each)), text)

    text = named(caption.text)
    if settings.detailed and is_english(caption.text) and batch.view.encoder == DEFAULT_ENCODER:
        longer = _with_aspects(text, picture.vector, style, batch.device)
        text = longer if settings.allows(longer) else text
    others = dict.fromkeys(map(named, caption.alternatives))
    return replace(
        caption,
        text=text,
        word_error_probs=carried_over(caption.word_error_probs, caption.text, text),
        needs_review=caption.needs_review or not settings.allows(text),
        alternatives=tuple(other for other in others if other != named(caption.text)),
    )


def _with_aspects(text: str, vector: np.ndarray, style: Style, device: Device) -> str:
    prompts = _prompts(device)
    seen = {name: terms[(prompts[name] @ vector).argmax()] for name, (_, terms) in _ASPECTS.items()}
    can_pose = softmax(_LOGIT_SCALE * prompts["kinds"] @ vector)[: len(_CAN_POSE)].sum() > 0.5
    pose = seen["pose"] * bool(can_pose)
    if style.tags:
        background = f"{seen['background'].split()[1]} background"
        tags = seen["medium"], seen["framing"], pose, seen["light"], background
        return ", ".join(dict.fromkeys([*text.split(", "), *filter(None, tags)]))
    sentence = (
        f"The {seen['medium']} is a {seen['framing']} of the subject{f' {pose}' * bool(pose)}, "
        f"in {seen['light']} against {seen['background']} background."
    )
    body = text.removesuffix(style.suffix)
    added = replace(style, prefix="", capital_after_prefix=True).apply(sentence)
    return f"{body}{'.' * body[-1].isalnum()} {added}"


@functools.cache
def _prompts(device: Device) -> dict[str, np.ndarray]:
    encoder = load_text_encoder(DEFAULT_ENCODER, device)

    def vectors(texts: list[str]) -> np.ndarray:
        return unit(encoder.encode_text(texts))

    def mean(prompt: str, term: str) -> np.ndarray:
        return unit(vectors([prompt.format(term, subject=each) for each in _STAND_INS]).mean(0))

    found = {
        name: np.array([mean(p, term) for term in terms]) for name, (p, terms) in _ASPECTS.items()
    }
    return found | {"kinds": vectors([f"a photo of a {k}" for k in (*_CAN_POSE, *_CANNOT_POSE)])}


def naming(text: str, subject: str) -> str:
    """The first noun phrase gives way to `subject`, as does "the dog" in a later sentence.

    A caption that has no such phrase gets the subject before it.
    """
    if re.search(rf"(?<!\w){re.escape(subject)}(?!\w)", text):
        return text
    first, *further = sentences(text)
    if (found := _main_phrase(first)) is None:
        return f"{subject}, {text}"
    start, end = found
    again = re.compile(rf"(?i)\bthe {re.escape(tokens(first[:end])[-1])}\b")
    renamed = (again.sub(lambda _: subject, sentence) for sentence in further)
    return " ".join([first[:start] + subject + first[end:], *renamed])


def _main_phrase(sentence: str) -> tuple[int, int] | None:
    said = tokens(sentence)
    lower = [word.lower() for word in said]
    tags, places, start = tag([lower])[0], spans(sentence, said), 0
    while (end := _phrase_end(lower, tags, start)) > start:
        if lower[end - 1] not in _VIEWS or not _SHOWS.intersection(lower[end : end + 1]):
            return places[start][0], places[end - 1][1]
        start = end + 1
    return None


def _phrase_end(words: list[str], tags: list[str], start: int) -> int:
    """Just after the last noun of the phrase that opens at `start`; `start` if it has none."""
    end = start
    for at in range(start, len(words)):
        word, has_noun = words[at], end > start
        if word in _VIEWS or (tags[at] == "NOUN" and word not in STOP_WORDS):
            is_verb = has_noun and word.endswith("s") and words[start] in ("a", "an")
            if is_verb and not word.endswith(
                ("ss", "us")
            ):  # "a dog rests", whatever the tagger says
                break
            end = at + 1
        elif (
            has_noun and not (tags[at] == "ADJ" and tags[at + 1 : at + 2] == ["NOUN"])
        ) or word in STOP_WORDS - DETERMINERS - _WITHIN:
            break
    return end
