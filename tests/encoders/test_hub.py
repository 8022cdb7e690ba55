"""Pinned models and `cutline download`, with tiny models on a hub that the test serves."""

import hashlib
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import toy
from huggingface_hub import constants, hf_hub_download

import cutline
from cutline import CutlineError
from cutline.encoders import hub, siglip
from cutline.encoders.hub import SIGLIP2, SMOLVLM, VGG16, model_file
from cutline.store import Store

PINNED, LATER = "a" * 40, "b" * 40
WEIGHTS = "model.safetensors"


def published(model, filename):
    return f"{filename} of {model}. ".encode() * 20


class FakeHub(BaseHTTPRequestHandler):
    """The server has `commits`, whose last is main; `changed` files by commit; and a `refusal`."""

    def do_HEAD(self):
        server = self.server
        server.requests.append(self.path)
        model, _, rest = self.path[1:].partition("/resolve/")
        revision, _, filename = rest.partition("/")
        commit = server.commits[-1] if revision == "main" else revision
        data = server.changed.get(commit) or published(model, filename)
        self.send_response(server.refusal or (200 if commit in server.commits else 404))
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return data

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), FakeHub) as server:
        server.commits, server.changed, server.refusal, server.requests = [PINNED], {}, None, []
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setenv("CUTLINE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(hub, "_intact_stamps", set())
        for model, pin in hub.PINS.items():
            files = {name: published(model, name) for name in pin.files}
            tiny = {n: hub.Content(len(d), hashlib.sha256(d).hexdigest()) for n, d in files.items()}
            monkeypatch.setitem(hub.PINS, model, hub.Pin(PINNED, tiny))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def zero(path):
    """Damage that keeps the file's size and modification time."""
    before = path.stat()
    time.sleep(0.02)  # a tick of the file system's clock
    with path.open("r+b") as file:
        file.write(bytes(8))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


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
    hub._intact_stamps.clear()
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
    assert (first.status, first.err.count(": downloaded, SHA-256 matches")) == (0, 5)
    server.requests.clear()
    for model in (SIGLIP2, SMOLVLM):
        for filename in hub.PINS[model].files:
            assert model_file(model, filename).read_bytes() == published(model, filename)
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
    fetched = cutline.download(tmp_path / "library")[5:]
    assert [(file.model, file.filename) for file in fetched] == [(encoder, f) for f in files]
    for file in fetched:
        zero(file.path)
    again = cutline.download(tmp_path / "library")[5:]
    assert [file.outcome for file in again] == ["repaired"] * len(files)
