"""The real model against transformers' float32."""

import json

import numpy as np
import pytest
from processes import cutline_command, finished, guarded

from cutline import Captioner, Library
from cutline.encoders import unit
from cutline.encoders.siglip import SIGLIP2, Siglip
from cutline.runtime.openvino_backend import fastest_precision
from cutline.store import Store
from cutline.store.starter import STARTER

TEXTS = ["A red temple among trees.", "an orange flower", "Größe 3: 東京の写真", ""]


@pytest.fixture(scope="module")
def folder(downloaded):
    files = "config.json", "preprocessor_config.json", "tokenizer.json", "tokenizer.model"
    return downloaded(SIGLIP2, *files, "tokenizer_config.json", "model.safetensors")


@pytest.fixture(scope="module")
def oracle(folder, photographs):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)
    pixels = transformers.AutoImageProcessor.from_pretrained(folder)(
        photographs, return_tensors="pt"
    )
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(
        [text.lower() for text in TEXTS], padding="max_length", max_length=64, return_tensors="pt"
    )
    with torch.inference_mode():
        images = model.get_image_features(**pixels).pooler_output
        texts = model.get_text_features(input_ids=tokens["input_ids"]).pooler_output
    return unit(images.numpy()), unit(texts.numpy())


@pytest.mark.parametrize(
    ("device", "precision", "merge", "floor"),
    [
        ("cpu", "int8", False, 0.995),
        ("cpu", "int8", True, 0.99),  # single pictures lie either side of the benchmark's mean
        ("cpu", "bfloat16", True, 0.99),
        ("cpu", "float32", False, 0.9999),
        ("torch-cpu", None, False, 0.9999),
        ("torch-cpu", None, True, 0.99),
    ],
)
def test_both_towers(oracle, photographs, monkeypatch, device, precision, merge, floor):
    if precision == "int8" and fastest_precision() != "int8":
        pytest.skip("needs AVX2")
    if (precision, merge) != ("int8", True):  # these graphs are large, and of no use to later runs
        monkeypatch.setattr("cutline.runtime.openvino_backend._keep", lambda *_: None)
    encoder = Siglip(device, precision, merge)
    if device == "torch-cpu":
        encoder.batch_size = 64  # as on a card
    found = encoder.encode(photographs), encoder.encode_text(TEXTS)
    for ours, theirs in zip(found, oracle, strict=True):
        assert (unit(ours) * theirs).sum(1).mean() >= floor


def test_the_cards_half_precision_runs_the_whole_flow(folder, photographs, monkeypatch):
    backend = pytest.importorskip("cutline.runtime.torch_backend")
    method = "auto" if backend.has_bfloat16("cpu") else "fast"  # emulated, the writer takes minutes
    start = backend.EagerOps.__init__
    monkeypatch.setattr(backend.EagerOps, "__init__", lambda ops, *_, **__: start(ops, "cpu", True))
    encoder = Siglip("torch-cpu")
    encoder.batch_size = 64
    library = Library(Store(STARTER, read_only=True), "torch-cpu", encoder)
    _, flower = Captioner(library, method).caption_many(photographs)
    assert any(word in flower.text.lower() for word in ("flower", "dahlia"))
    halved, usual = (unit(e.encode(photographs)) for e in (encoder, Siglip()))
    assert (halved * usual).sum(1).min() > 0.98


def test_a_texts_vector_does_not_depend_on_its_company(folder):
    encoder, texts = Siglip(), ["a red kite", "a kite that is red and flies high " * 4, "a cat"]
    alone = np.concatenate([encoder.encode_text([text]) for text in texts])
    assert (unit(encoder.encode_text(texts)) * unit(alone)).sum(1).min() > 0.999


def test_a_long_text_is_read_to_its_end(folder, photographs):
    encoder, start = Siglip(), "this is one of the pictures that we have here, " * 7
    texts = unit(encoder.encode_text([start + "a chinese pagoda", start + "an orange dahlia"]))
    assert (unit(encoder.encode(photographs)) @ texts.T).argmax(1).tolist() == [0, 1]


def test_captioning_attempts_no_connection_and_needs_no_torch(folder, photographs, tmp_path):
    for photograph, name in zip(photographs, ("temple", "flower"), strict=True):
        photograph.save(tmp_path / f"{name}.jpg")
    with Library.open(tmp_path / "own.cutline", create=True, device="cpu") as library:
        library.add(tmp_path / "temple.jpg", "A temple.")
        library.add(tmp_path / "flower.jpg", "A flower.")
        library.refit()
    env, attempts = guarded(tmp_path / "guard")
    settings = "CI", "HF_", "OPENVINO", "XDG_", "CUTLINE", "DO_NOT_TRACK"
    env = {name: value for name, value in env.items() if not name.startswith(settings)}
    (home := tmp_path / "home").mkdir()
    env |= {"HOME": str(home), "USERPROFILE": str(home), "HF_HUB_CACHE": str(folder.parents[2])}
    arguments = tmp_path / "flower.jpg", "--library", library.path, "--format", "jsonl"
    report = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules))"
    result = finished(cutline_command("caption", *arguments, "--device=cpu", before=report), env)
    assert result.returncode == 0, result.stderr
    row, loaded_torch = result.stdout.splitlines()
    assert (json.loads(row)["caption"], loaded_torch) == ("A flower.", "False")
    assert attempts.read_text() == ""


def test_the_guard_notices_a_connection(tmp_path):
    env, attempts = guarded(tmp_path / "guard")
    connect = """
import socket
own = socket.create_server(("127.0.0.1", 0))
socket.socket().connect(own.getsockname())
"""
    assert "allows no connection" in finished(cutline_command(before=connect), env).stderr
    assert attempts.read_text() == "socket.connect 127.0.0.1\n"
