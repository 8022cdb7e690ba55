"""A chat protocol's reply: the caption as text, or as JSON in the caller's schema."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from cutline.server.backend import Backend
from cutline.server.refusals import Refusal
from cutline.server.uploads import decoded

MODEL = "cutline"
MAX_IMAGES = 8
ANY_JSON = {"properties": {"Description": {"type": "string"}, "Keywords": {"type": "array"}}}
_MAX_SCHEMA_STEPS = 400  # also ends a schema that refers to itself
_CAPTION = re.compile(r"descri|caption|title|headline|summary|^alt(.?text)?$|^(text|answer)$", re.I)
_KEYWORDS = re.compile(r"keyword|tags?$|label|object|subject", re.I)
_KEYWORD = re.compile(r"name|keyword|tag|label", re.I)
_CONFIDENCE = re.compile(r"^(confidence|topicality|score)$", re.I)
_ASKS_JSON = re.compile(r"\A(?=.*\bjson\b).*\b(description|keywords)\b", re.I | re.S)
_DECLINES_JSON = re.compile(r"(\b(no|not|never|without)|n['’]t)( \w+){0,2} json\b", re.I)


@dataclass(frozen=True)
class Answer:
    text: str
    keywords: tuple[str, ...]
    confidence: float
    keyword: str | None = None  # the one that an item of a list stands for


async def answer(backend: Backend, images: Sequence[str], schema: Any = None) -> str:
    """A line for each picture; or, given a schema, one JSON object for them all."""
    if not 0 < len(images) <= MAX_IMAGES:
        raise Refusal(
            400,
            f"the request has {len(images)} pictures; Cutline captions 1 to {MAX_IMAGES}, "
            "and does not follow prompts",
        )
    captions = await backend.caption([decoded(image) for image in images])
    text = "\n".join(caption.text for caption in captions)
    if schema is None:
        return text
    keywords = tuple(dict.fromkeys(word for caption in captions for word in caption.keywords))
    confidence = round(min(float(caption.confidence) for caption in captions), 4)
    return json.dumps(filled(schema, Answer(text, keywords, confidence)), ensure_ascii=False)


def schema_in(prompt: str) -> Any:
    """Tools such as ImageIndexer ask for a description and keywords as JSON only in words."""
    return ANY_JSON if _ASKS_JSON.search(prompt) and not _DECLINES_JSON.search(prompt) else None


def filled(root: Any, said: Answer) -> Any:
    """Properties are known by their names. Others stay empty; none is made up."""
    steps = count()

    def fill(schema: Any, name: str, said: Answer) -> Any:
        if next(steps) > _MAX_SCHEMA_STEPS:
            raise Refusal(400, "the JSON schema is too large, or refers to itself")
        if "$ref" in schema:
            _, section, entry = schema["$ref"].split("/")  # "#/$defs/Label"
            return fill(root[section][entry], name, said)
        choices = schema.get("anyOf") or schema.get("oneOf")
        if isinstance(kind := schema.get("type"), list):
            choices = [schema | {"type": one} for one in kind]
        if choices:
            values = [fill(choice, name, said) for choice in choices]
            return min(values, key=lambda value: (value is ..., value is None))
        if kind == "object" or "properties" in schema:
            return fill_object(schema, said)
        if kind == "array":
            words = said.keywords if _KEYWORDS.search(name) and not said.keyword else ()
            item = schema.get("items") or {"type": "string"}
            items = [fill(item, "name", replace(said, keyword=word)) for word in words]
            return [value for value in items if value is not ...][: schema.get("maxItems")]
        if kind == "string" and not {"enum", "const"} & schema.keys():
            return _string(name, said)[: schema.get("maxLength")]
        if kind == "number" and _CONFIDENCE.match(name):
            return said.confidence
        return None if kind == "null" else ...  # the ellipsis stands for "not known"

    def fill_object(schema: Any, said: Answer) -> dict[str, Any]:
        properties = schema.get("properties", {})
        values = {name: fill(inner, name, said) for name, inner in properties.items()}
        for name in schema.get("required", ()):
            if values.get(name, ...) is ...:
                raise Refusal(
                    400,
                    f"the JSON schema requires {name!r:.60}, which Cutline cannot judge; it gives "
                    "a description, keywords and a confidence",
                )
        return {name: value for name, value in values.items() if value is not ...}

    try:
        return fill_object(root if root.get("properties") else ANY_JSON, said)
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise Refusal(400, "the JSON schema is not one that Cutline can read") from None


def _string(name: str, said: Answer) -> str:
    if said.keyword:
        return said.keyword if _KEYWORD.search(name) else ""
    if _CAPTION.search(name):
        return said.text
    return ", ".join(said.keywords) if _KEYWORDS.search(name) else ""
