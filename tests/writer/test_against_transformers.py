"""Our networks compute what transformers' SmolVLM computes."""

import numpy as np
import pytest

from cutline.encoders import Picture, unit
from cutline.encoders.hub import SMOLVLM
from cutline.runtime.devices import compile_network
from cutline.runtime.ops import Input
from cutline.writer import smolvlm
from cutline.writer.adapter import Adapter, prompt
from cutline.writer.context import checked, read_together
from cutline.writer.large import load_large_writer
from cutline.writer.smolvlm import SHAPE

torch = pytest.importorskip("torch", reason="needs the torch extra")
transformers = pytest.importorskip("transformers", reason="needs the torch extra")

TAGS = {"pagoda": 0.8, "lake": 0.4}
TEXTS = "A red pagoda stands beside a lake.", "A red car is parked on a street."
VECTOR = unit(np.random.default_rng(0).standard_normal(768))


@pytest.fixture(scope="module")
def writer(real_models):
    return load_large_writer("cpu")


@pytest.fixture(scope="module")
def theirs(writer, downloaded):
    """Their model, with the shipped adapter's updates added to its matrices."""
    folder = downloaded(SMOLVLM, "config.json", "model.safetensors")
    model = transformers.AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)
    model.requires_grad_(False)
    arrays = {name: torch.tensor(a).float() for name, a in writer.adapter.arrays.items()}
    for at, layer in enumerate(model.model.text_model.layers):
        attention, mlp = layer.self_attn, layer.mlp
        for name, parts in {
            "qkv": (attention.q_proj, attention.k_proj, attention.v_proj),
            "out": (attention.o_proj,),
            "gate_up": (mlp.gate_proj, mlp.up_proj),
            "down": (mlp.down_proj,),
        }.items():
            update = arrays[f"{name}_{at}_b"] @ arrays[f"{name}_{at}_a"]
            for part, rows in zip(
                parts, update.split([p.out_features for p in parts]), strict=True
            ):
                part.weight += rows
    return model


@pytest.fixture(scope="module")
def image_tokens(theirs, photographs):
    pixels = torch.tensor(smolvlm.square_pixels(photographs[:1])).permute(0, 3, 1, 2) / 127.5 - 1
    return theirs.model.connector(theirs.model.vision_model(pixels).last_hidden_state)[0].numpy()


@pytest.fixture(scope="module")
def expected(writer, theirs, image_tokens):
    """Each text's log-probabilities, token by token."""
    model, adapter = writer.model, writer.adapter
    table = model.embeddings()
    asked = adapter.embedded(prompt(model, TAGS), table, image_tokens, VECTOR)

    def logprobs(tokens):
        x = torch.tensor(np.concatenate([asked, table[tokens].astype(np.float32)]))
        logits = theirs(inputs_embeds=x[None]).logits[0, len(asked) - 1 : -1, adapter.vocabulary]
        return logits.log_softmax(-1)[range(len(tokens)), adapter.vocabulary.searchsorted(tokens)]

    return [logprobs(model.tokens(f" {text}")).numpy() for text in TEXTS]


def test_the_tower_without_pooling(writer, photographs, image_tokens, monkeypatch):
    monkeypatch.setattr(smolvlm, "FIRST_POOLED", 12)
    pixels = smolvlm.square_pixels(photographs[:1])
    whole = compile_network(writer.model.tower, [Input(pixels.shape, "uint8")], "cpu", rough=True)
    cosines = (unit(whole(pixels)[0][0]) * unit(image_tokens)).sum(1)
    assert cosines.mean() > 0.99 and cosines.min() > 0.95


def test_the_tower_as_it_runs(writer, theirs, photographs):
    """Theirs, with each late layer wrapped in torch's own pooling."""
    vision = theirs.model.vision_model
    pixels = torch.tensor(smolvlm.square_pixels(photographs[:1])).permute(0, 3, 1, 2) / 127.5 - 1
    x = vision.embeddings(pixels, torch.ones(1, 32, 32, dtype=torch.bool))
    for at, layer in enumerate(vision.encoder.layers):
        if at < smolvlm.FIRST_POOLED:
            x = layer(x, None)
        else:
            means = torch.nn.functional.avg_pool2d(x.mT.unflatten(2, (32, 32)), 2).flatten(2).mT
            update = (layer(means, None) - means).mT.unflatten(2, (16, 16))
            x = x + torch.nn.functional.interpolate(update, scale_factor=2).flatten(2).mT
    expected = theirs.model.connector(vision.post_layernorm(x))[0].numpy()
    cosines = (unit(writer.image_tokens(photographs[0])) * unit(expected)).sum(1)
    assert cosines.mean() > 0.99 and cosines.min() > 0.95


@pytest.fixture
def context(writer, photographs, image_tokens, monkeypatch):
    """After the prompt, with their tower's tokens in it."""
    monkeypatch.setattr(writer, "image_tokens", lambda _: image_tokens)
    return writer.look([Picture(VECTOR, photographs[0])], [TAGS])[0]


def test_the_decoder_reads_two_texts_as_one_tree(writer, photographs, context, expected):
    """On AVX2, int8 moves the mean 0.13 from transformers'. Sharing a tree moves it 0.01."""
    for text, found, logprobs in zip(TEXTS, checked(context, TEXTS), expected, strict=True):
        [unread] = writer.look([Picture(VECTOR, photographs[0])], [TAGS])
        [alone] = checked(unread, [text])
        assert found.per_token == pytest.approx(logprobs.mean(), abs=0.2)
        assert found.per_token == pytest.approx(alone.per_token, abs=0.1)
        total = found.logprobs.sum() + found.ending
        assert total == pytest.approx(found.per_token * len(logprobs), abs=1e-3)


def test_the_decoder_reads_token_by_token(writer, context, expected):
    texts = [tuple(writer.model.tokens(f" {text}")) for text in TEXTS]
    for size in range(1, max(map(len, texts)) + 1):
        read_together({context: [text[:size] for text in texts]})
    for text, logprobs in zip(texts, expected, strict=True):
        ours = [context.logprob(text[:at], t) for at, t in enumerate(text)]
        assert np.abs(ours - logprobs).mean() < 0.2


def test_training_computes_the_same_and_learns_from_grades(writer, image_tokens, expected):
    from cutline.runtime.train import Schedule, Trainer
    from cutline.writer.train import Text
    from cutline.writer.train_large import Example, LargeNetwork

    good, wrong = (tuple(writer.model.tokens(f" {text}")) for text in reversed(TEXTS))
    texts = [
        Text(wrong, 0, "wrong", [at == 2 for at in range(len(wrong))]),
        Text(good, 0, "good", [False] * len(good)),
    ]
    batch = [Example(torch.tensor(image_tokens), VECTOR, TAGS, texts)]
    network = LargeNetwork(writer.model, Adapter.load(), "cpu").eval()
    scored = torch.no_grad()(network.scored)
    before = scored(batch)
    for found, logprobs in zip(before.logprobs.numpy(), expected, strict=True):
        assert np.abs(found[: len(logprobs)] - logprobs).mean() < 0.2

    trained = Trainer(network, Schedule(epochs=3, learning_rate=3e-4)).run(lambda _: [batch])
    network.eval()
    after = scored(batch)
    gains = ((after.logprobs - before.logprobs) * before.counted).sum(1)
    assert gains[1] > 1 and gains[0] < -1
    assert after.checks[0, 2, 0] > before.checks[0, 2, 0] + 0.1
    last = f"down_{SHAPE.layers - 1}_b"
    assert np.any(network.adapter(trained).arrays[last] != Adapter.load().arrays[last])
