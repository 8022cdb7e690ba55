"""Each protocol through its makers' own client, pointed at a server on loopback."""

import json
from base64 import b64encode
from contextlib import suppress

import ollama
import openai
import pytest
from huggingface_hub import InferenceClient
from huggingface_hub.errors import BadRequestError
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from cutline import Captioner
from cutline.server.protocols.answers import Answer, filled
from cutline.server.refusals import Refusal


class Label(BaseModel):
    name: str
    confidence: float
    topicality: float


class Described(BaseModel):
    Description: str
    Keywords: list[str]
    labels: list[Label]
    location: str | None


@pytest.fixture
def expected(library, png):
    caption = Captioner.load(library).caption(png())
    assert "red ball" in caption.text and "ball" in caption.keywords
    return caption


def data_url(image):
    return f"data:image/png;base64,{b64encode(image).decode()}"


def asking(*urls):
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [{"role": "user", "content": [{"type": "text", "text": "Write a poem."}, *parts]}]


def openai_client(client):
    """Strict: a reply that breaks the types generated from OpenAI's specification fails."""
    options = {"api_key": "unused", "max_retries": 0, "_strict_response_validation": True}
    return openai.OpenAI(base_url=f"{client.url}/v1", **options)


def test_openai_chat_completions(serve, png, expected):
    with openai_client(serve()) as client:
        chat, ask = client.chat.completions, {"model": "any", "messages": asking(data_url(png()))}
        assert [model.id for model in client.models.list()] == ["cutline"]
        assert client.models.retrieve("cutline").id == "cutline"
        assert chat.create(**ask).choices[0].message.content == expected.text

        *said, usage = chat.create(**ask, stream=True, stream_options={"include_usage": True})
        assert "".join(chunk.choices[0].delta.content or "" for chunk in said) == expected.text
        assert (said[-1].choices[0].finish_reason, usage.choices) == ("stop", [])

        reply = chat.create(**ask, response_format={"type": "json_object"})
        assert json.loads(reply.choices[0].message.content) == {
            "Description": expected.text,
            "Keywords": list(expected.keywords),
        }
        parsed = chat.parse(**ask, response_format=Described).choices[0].message.parsed
        assert (parsed.Description, parsed.location) == (expected.text, "")
        assert [label.name for label in parsed.labels] == parsed.Keywords == list(expected.keywords)

        both = asking(data_url(png("blue", "box")), data_url(png()))
        lines = chat.create(model="any", messages=both).choices[0].message.content.splitlines()
        assert "blue box" in lines[0] and lines[1] == expected.text

        for messages, why in [
            (asking(), "does not follow prompts"),
            (asking(f"{client.base_url}models"), "never fetches"),
            (asking(data_url(b"words")), "not a picture"),
        ]:
            with pytest.raises(openai.BadRequestError) as refused:
                chat.create(model="any", messages=messages)
            assert why in refused.value.body["message"]


def test_openai_responses(serve, png, expected):
    content = [{"type": "input_image", "image_url": data_url(png()), "detail": "low"}]
    system = {"role": "system", "content": [{"type": "input_text", "text": "Be brief."}]}
    ask = {"model": "cutline", "input": [system, {"role": "user", "content": content}]}
    with openai_client(serve()) as client:
        assert client.responses.create(**ask).output_text == expected.text
        parsed = client.responses.parse(**ask, text_format=Described).output_parsed
        assert parsed.Description == expected.text
        with client.responses.stream(**ask) as stream:
            deltas = [e.delta for e in stream if e.type == "response.output_text.delta"]
            assert "".join(deltas) == stream.get_final_response().output_text == expected.text


def test_ollama(serve, png, expected):
    server = serve()
    client = ollama.Client(server.url, trust_env=False)
    ask = {"model": "cutline", "prompt": "Describe.", "images": [png()]}
    assert [model.model for model in client.list().models] == ["cutline:latest"]
    assert "vision" in client.show("cutline").capabilities
    assert client.generate(**ask).response == expected.text
    assert client.generate("cutline").done_reason == "load"
    parts = list(client.generate(**ask, stream=True))
    assert "".join(part.response for part in parts) == expected.text and parts[-1].done
    assert json.loads(client.generate(**ask, format="json").response)["Keywords"]
    messages = [{"role": "user", "content": "What is this?", "images": [png()]}]
    reply = client.chat("cutline", messages, format=Described.model_json_schema())
    assert Described.model_validate_json(reply.message.content).Description == expected.text
    with pytest.raises(ollama.ResponseError, match="does not follow prompts"):
        client.generate("cutline", "Why is the sky blue?")

    # As `curl -d` sends it: labelled a form, and streamed because it does not say otherwise.
    body = json.dumps({"images": [b64encode(png()).decode()]})
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    lines = server.post("/api/generate", content=body, headers=headers).text.splitlines()
    assert [json.loads(line)["response"] for line in lines] == [expected.text, ""]


def test_hugging_face(serve, png, expected):
    server = serve()
    for url in (server.url, f"{server.url}/models/some/name"):
        client = InferenceClient(url, token="unused")
        assert client.image_to_text(png()).generated_text == expected.text
    with pytest.raises(BadRequestError, match="not a picture"):
        client.image_to_text(b"words")
    reply = server.post("/", json={"inputs": b64encode(png()).decode(), "parameters": {}})
    assert reply.json() == [{"generated_text": expected.text}]
    assert server.post("/", json={"inputs": 3}).status_code == 400


SAID = Answer("A red ball.", ("ball", "table"), 0.8)


def test_a_schema_gets_no_made_up_judgement():
    schema = {"properties": {"caption": {"type": "string"}, "nsfw": {"type": "boolean"}}}
    assert filled(schema, SAID) == {"caption": "A red ball."}
    with pytest.raises(Refusal, match="nsfw"):
        filled(schema | {"required": ["nsfw"]}, SAID)
    endless = {"properties": {"a": {"$ref": "#/properties/a"}}}
    with pytest.raises(Refusal, match="refers to itself"):
        filled(endless, SAID)


KINDS = st.sampled_from(["object", "array", "string", "number", "#/properties/tags", 3, None, []])
KEYS = st.sampled_from(["type", "properties", "items", "anyOf", "$ref", "required", "maxItems"])
LEVEL = st.dictionaries(KEYS, KINDS, max_size=3)


@given(LEVEL, LEVEL, KEYS)
def test_any_schema_gives_json_or_a_refusal(outer, inner, key):
    for nested in (inner, [inner], {"name": inner}):
        with suppress(Refusal):
            reply = filled({"properties": {"tags": outer | {key: nested}}}, SAID)
            assert json.loads(json.dumps(reply)).keys() <= {"tags"}


@pytest.mark.parametrize(
    ("prompt", "is_json"),
    [
        (
            "Return a JSON object containing a Description for the image and\na list of Keywords",
            True,
        ),
        ('List keywords in json, as {"Keywords": []}', True),
        ("Describe the image. Be specific", False),
        ("Write a description. Do not use JSON.", False),
    ],
)
def test_json_may_be_asked_for_in_words_as_imageindexer_does(serve, png, expected, prompt, is_json):
    client, [message], image = serve(), asking(data_url(png())), b64encode(png()).decode()
    message["content"][0]["text"] = prompt

    def post(path, **body):
        return client.post(path, json=body | {"stream": False}).json()

    turn = {"role": "user", "content": prompt, "images": [image]}
    replies = [
        post("/v1/chat/completions", messages=[message])["choices"][0]["message"]["content"],
        post("/v1/responses", input=[message])["output"][0]["content"][0]["text"],
        post("/api/generate", prompt=prompt, images=[image])["response"],
        post("/api/chat", messages=[turn])["message"]["content"],
    ]
    wanted = {"Description": expected.text, "Keywords": list(expected.keywords)}
    assert replies == [json.dumps(wanted) if is_json else expected.text] * 4
