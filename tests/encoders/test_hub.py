"""Pinned models and `cutline download`, with tiny models on a hub that the test serves."""

import hashlib
import os
import time

import pytest
import toy
from fake_hub import LATER, PINNED, published, serving, zero
from huggingface_hub import hf_hub_download

import cutline
from cutline import CutlineError
from cutline.encoders import checksums, hub, siglip
from cutline.encoders.hub import SIGLIP2, SMOLVLM, VGG16, WEIGHTS, model_file
from cutline.store import Store


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with serving(tmp_path, monkeypatch) as server:
        yield server


def test_the_pin_holds_when_main_moves(server):
    server.commits, server.changed = [PINNED, LATER], {LATER: b"other weights"}
    assert model_file(SIGLIP2, WEIGHTS).read_bytes() == published(SIGLIP2, WEIGHTS)
    hf_hub_download(SIGLIP2, WEIGHTS)  # another program follows main
    server.requests.clear()
    assert model_file(SIGLIP2, WEIGHTS).read_bytes() == published(SIGLIP2, WEIGHTS)
    assert server.requests == []


def test_a_mirror_of_main_alone_serves_if_the_bytes_are_the_same(server):
    server.commits = [LATER]
    path = model_file(SIGLIP2, WEIGHTS)
    server.requests.clear()
    assert (model_file(SIGLIP2, WEIGHTS), server.requests) == (path, [])
    server.changed = {LATER: b"other weights"}
    with pytest.raises(CutlineError, match="has 13 bytes, not"):
        model_file(SMOLVLM, WEIGHTS)
    with pytest.raises(CutlineError, match=r"downloaded again, and still .* mirror"):
        cutline.download()


def test_a_file_is_hashed_once_across_runs(monkeypatch):
    path = model_file(SIGLIP2, WEIGHTS)
    checksums._intact_stamps.clear()
    monkeypatch.setattr(hashlib, "file_digest", lambda *_: pytest.fail("hashed again"))
    assert model_file(SIGLIP2, WEIGHTS) == path


@pytest.mark.skipif(os.name != "posix", reason="needs a file's change time")
def test_zeroed_weights_are_named_and_never_compiled():
    path = model_file(SIGLIP2, WEIGHTS)
    zero(path)
    with pytest.raises(CutlineError, match=r"is damaged: .* has SHA-256 .* cutline download"):
        siglip.Siglip().encode([toy.picture("red", "box")])
    path.write_bytes(published(SIGLIP2, WEIGHTS))
    assert model_file(SIGLIP2, WEIGHTS) == path


@pytest.mark.parametrize(
    ("filename", "step", "given"),
    [(WEIGHTS, "embedded", [[5]]), ("tokenizer.model", "tokenize", ["A dog."])],
)
def test_a_truncated_file_gets_one_line(filename, step, given):
    model_file(SIGLIP2, filename).write_bytes(b"cut")
    with pytest.raises(CutlineError, match=f"^{filename} .* has 3 bytes, .* cutline download$"):
        getattr(siglip.Siglip(), step)(given)


def test_a_compiled_graph_is_named_for_the_pin(monkeypatch):
    names = []
    monkeypatch.setattr(siglip, "compile_network", lambda *given, **_: names.append(given[4]))
    siglip.Siglip()._compile("vision", True)
    assert PINNED in names[0]


@pytest.mark.parametrize(
    ("status", "said"), [(429, "limiting requests"), (503, "Try again"), (404, "no such file")]
)
def test_a_refusal_is_said_as_it_is(run, server, monkeypatch, status, said):
    monkeypatch.setattr(time, "sleep", lambda _: None)  # the client's waits between tries
    server.refusal = status
    refused = run("download")
    message = refused.err.splitlines()[-1]
    assert refused.status == 2
    assert said in message and f"HTTP {status}" in message and "connection" not in message


def test_after_download_nothing_needs_the_hub(run, server):
    first = run("download")
    assert (first.status, first.err.count(": downloaded, SHA-256 matches")) == (0, 6)
    server.requests.clear()
    for filename in hub.PINS[SMOLVLM].files:
        assert model_file(SMOLVLM, filename).read_bytes() == published(SMOLVLM, filename)
    for filename in ("tokenizer.model", hub.IMAGE_TOWER, hub.TEXT_TOWER):
        assert model_file(SIGLIP2, filename).is_file()
    assert {file.outcome for file in cutline.download()} == {"present"}
    assert server.requests == []


@pytest.mark.parametrize("model", [SIGLIP2, VGG16])
@pytest.mark.parametrize("linked", [True, False])
def test_download_mends_damage_and_drops_graphs(run, tmp_path, model, linked):
    path = model_file(model, WEIGHTS)
    if not linked:  # as after copying the cache with its links followed
        path.resolve().replace(path)
    zero(path)
    graphs = [tmp_path / "cache" / f"tower-{revision}-int8.blob" for revision in (PINNED, LATER)]
    for graph in graphs:
        graph.touch()
    assert f"{model} {WEIGHTS}: was damaged; downloaded again" in run("download").err
    assert model_file(model, WEIGHTS).read_bytes() == published(model, WEIGHTS)
    assert [graph.exists() for graph in graphs] == [False, True]


@pytest.mark.parametrize(
    ("encoder", "files"),
    [
        (VGG16, [WEIGHTS]),
        ("some/model", ["config.json", WEIGHTS, "preprocessor_config.json"]),
        ("toy", []),
    ],
)
def test_download_fetches_and_mends_a_librarys_encoder(tmp_path, encoder, files):
    Store(tmp_path / "library", encoder).close()
    fetched = cutline.download(tmp_path / "library")[6:]
    assert [(file.model, file.filename) for file in fetched] == [(encoder, f) for f in files]
    for file in fetched:
        zero(file.path)
    again = cutline.download(tmp_path / "library")[6:]
    assert [file.outcome for file in again] == ["repaired"] * len(files)
