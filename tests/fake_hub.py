"""A model hub on 127.0.0.1, with tiny files in place of the pinned ones."""

import functools
import hashlib
import os
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
from huggingface_hub import constants
from safetensors.numpy import save

from cutline.encoders import checksums, hub, shards
from cutline.encoders.checksums import Content
from cutline.encoders.siglip_weights import TOKEN_TABLE

PINNED, LATER = "a" * 40, "b" * 40
_random = np.random.default_rng(0)
TENSORS = {
    "logit_scale": _random.random(1, np.float32),
    TOKEN_TABLE: _random.random((500, 8), np.float32),
    "text_model.head.weight": _random.random((8, 8), np.float32),
    "vision_model.head.bias": _random.random(30, np.float32),
    "vision_model.head.weight": _random.random((30, 30), np.float32),
}


@functools.cache
def published(model, filename):
    if (model, filename) == (hub.SIGLIP2, hub.WEIGHTS):
        return save(TENSORS, {"format": "pt"})
    return f"{filename} of {model}. ".encode() * 20


def header_of(whole):
    return whole[: 8 + int.from_bytes(whole[:8], "little")]


def cut_out(whole, prefix):
    """The bytes of a shard."""
    header, span = shards.layout(header_of(whole), prefix)
    return header + whole[span.start : span.stop]


def tiny_pin(model):
    pin, whole = hub.PINS[model], published(model, hub.WEIGHTS)
    return hub.Pin(
        PINNED,
        {name: Content.of(published(model, name)) for name in pin.files},
        {
            name: shards.Shard(
                prefix, Content.of(header_of(whole)), Content.of(cut_out(whole, prefix))
            )
            for name, (prefix, *_) in pin.shards.items()
        },
    )


def zero(path):
    """Damage that keeps the file's size and modification time."""
    before = path.stat()
    time.sleep(0.02)  # a tick of the file system's clock
    with path.open("r+b") as file:
        file.write(bytes(8))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.commits = [PINNED]  # the last is main
        self.changed = {}  # what a commit has in place of every file
        self.refusal = None  # a status
        self.has_ranges = True
        self.breaks = []  # after how many bytes each of the next transfers breaks; None for never
        self.delay_s = 0
        self.requests, self.ranges, self.sent_bytes = [], [], 0


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        server = self.server
        server.requests.append(self.path)
        model, _, rest = urlsplit(self.path).path[1:].partition("/resolve/")
        revision, _, filename = rest.partition("/")
        commit = server.commits[-1] if revision == "main" else revision
        whole = data = server.changed.get(commit) or published(model, filename)
        status = server.refusal or (200 if commit in server.commits else 404)
        if status != 200:
            data = b"Refused"
        elif server.has_ranges and (asked := self.headers["Range"]):
            first, last = map(int, asked.removeprefix("bytes=").split("-"))
            server.ranges.append(range(first, last + 1))
            status, data = 206, whole[first : last + 1]
        self.send_response(status)
        if status == 206:
            self.send_header("Content-Range", f"bytes {first}-{first + len(data) - 1}/{len(whole)}")
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", f'"{hashlib.sha256(whole).hexdigest()}"')
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return data

    def do_GET(self):
        server = self.server
        data = self.do_HEAD()[: server.breaks.pop(0) if server.breaks else None]
        server.sent_bytes += len(data)
        threading.Event().wait(server.delay_s)
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def use_tiny_pins(set_item=dict.__setitem__):
    for model in hub.PINS:
        set_item(hub.PINS, model, tiny_pin(model))


@contextmanager
def serving(folder, monkeypatch):
    """This process then uses the hub, and keeps its caches in `folder`."""
    with Hub() as server:
        template = server.address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(folder / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setenv("CUTLINE_CACHE", str(folder / "cache"))
        monkeypatch.setattr(checksums, "_intact_stamps", set())
        use_tiny_pins(monkeypatch.setitem)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
