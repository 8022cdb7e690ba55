"""The server under load. Each command starts its own server on loopback and stops it.

python benchmarks/serving.py throughput FOLDER --count 300 [--library DIR]
python benchmarks/serving.py soak --count 5000 [--library DIR]
"""

import argparse
import http.client
import io
import json
import os
import random
import re
import runpy
import subprocess
import sys
import tempfile
import threading
import time
from base64 import b64encode
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import psutil

from cutline import Library
from cutline.formats import Report, find_images

TOY = Path(__file__).parents[1] / "tests" / "toy.py"
CUTLINE = [sys.executable, str(TOY)]  # the command itself, with the toy encoder known as well
CLIENTS = 16


@contextmanager
def started(arguments, scratch):
    """Gives the process of `cutline serve`, and its port."""
    command = [*CUTLINE, "serve", "--port", "0", *arguments]
    folders = dict.fromkeys(("XDG_DATA_HOME", "XDG_STATE_HOME"), scratch)
    environment = os.environ | folders | {"CUTLINE_TOKEN": ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            for line in server.stderr:
                if address := re.search(r"http://127\.0\.0\.1:(\d+)", line):
                    break
            else:
                sys.exit(f"The server did not start: {line}")
            threading.Thread(target=sys.stderr.writelines, args=[server.stderr]).start()
            yield psutil.Process(server.pid), int(address[1])
        finally:
            server.terminate()
            server.wait()


@contextmanager
def serving(library, scratch):
    """Gives the process, and a function that sends one request on its thread's connection."""
    local = threading.local()

    def send(method, path, body=None, headers=None):
        if not hasattr(local, "connection"):
            local.connection = http.client.HTTPConnection("127.0.0.1", port)
        local.connection.request(method, path, body, headers or {})
        reply = local.connection.getresponse()
        content = reply.read()
        if reply.status == 413:  # the body that was announced is never sent
            local.connection.close()
        return reply.status, content

    with started(["--fast", *(["--library", library] if library else [])], scratch) as (
        server,
        port,
    ):
        yield server, send


def toy_library(scratch):
    toy, path = runpy.run_path(str(TOY)), Path(scratch, "toy.cutline")
    with Library.open(path, create=True, encoder="toy") as made:
        made.learn(toy["write_folder"](Path(scratch, "photos")))
    return path


def rate(times):
    """Pictures a second, leaving out start-up and the first 34 results (two batches of the CLI)."""
    return (len(times) - 34) / (times[-1] - times[33])


def throughput(folder, count, library, scratch):
    images = list(islice(find_images([folder], Report()), count))
    if len(images) < 4 * CLIENTS:
        sys.exit(f"{len(images)} pictures are too few; give {4 * CLIENTS} or more")
    command = [*CUTLINE, "caption", "--fast", *images, "--format", "jsonl"]
    command += ["--library", library] if library else []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as cli:
        by_cli = [(time.perf_counter(), json.loads(line).get("caption")) for line in cli.stdout]
    if len(by_cli) != len(images):
        sys.exit(f"cutline caption gave {len(by_cli)} results for {len(images)} pictures")

    with serving(library, scratch) as (_, send), ThreadPoolExecutor(CLIENTS) as clients:

        def caption(image):
            _, reply = send("POST", "/api/caption", image.read_bytes())
            return time.perf_counter(), json.loads(reply).get("caption")

        by_server = list(clients.map(caption, images))
    cli_rate, server_rate = (rate(sorted(t for t, _ in run)) for run in (by_cli, by_server))
    same = sum(a == b for (_, a), (_, b) in zip(by_cli, by_server, strict=True))
    print(f"| {len(images)} pictures, {psutil.cpu_count()} cores | Pictures/s | Of the CLI |")
    print("|---|---|---|")
    print(f"| `cutline caption` | {cli_rate:.1f} | 100% |")
    print(
        f"| `cutline serve`, {CLIENTS} clients | {server_rate:.1f} | {server_rate / cli_rate:.0%} |"
    )
    print(f"\nThe same caption for {same} of {len(images)}.")


def mixed_request(number, toy):
    """The statuses that are right, and a request. Every picture is new, so no cache can help."""
    chance, file = random.Random(number), io.BytesIO()
    subject = chance.choice(list(toy["COLOURS"])), chance.choice(toy["THINGS"])
    toy["picture"](*subject, number).save(file, "JPEG")
    image = file.getvalue()
    text, noise = b64encode(image).decode(), chance.randbytes(chance.randrange(2000))
    url, stream = f"data:image/jpeg;base64,{text}", chance.random() < 0.5

    def chat(url, **more):
        content = [{"type": "image_url", "image_url": {"url": url}}]
        return {"messages": [{"role": "user", "content": content}], **more}

    response = {"input": [{"content": [{"type": "input_image", "image_url": url}]}]}
    good = [
        ("/api/caption?explain=true", image),
        ("/v1/chat/completions", chat(url, stream=stream)),
        ("/v1/chat/completions", chat(url, response_format={"type": "json_object"})),
        ("/v1/responses", response | {"stream": stream}),
        ("/api/generate", {"images": [text], "stream": stream}),
        ("/api/chat", {"messages": [{"images": [text]}], "model": "\ud800"}),
        ("/", image),
        ("/models/cutline", {"inputs": text}),
    ]
    path, body = chance.choice(good)
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    damaged = bytearray(body)
    damaged[chance.randrange(len(body))] = chance.randrange(256)
    bad = [
        ({400}, "POST", path, noise),
        ({400}, "POST", path, body[: len(body) // 2]),
        ({200, 400}, "POST", path, bytes(damaged)),
        ({400}, "POST", path, b'{"a":' * 5000),
        ({400}, "POST", "/v1/chat/completions", json.dumps(chat("file:///photo.jpg"))),
        ({400}, "POST", "/api/generate", json.dumps({"images": [text] * 9})),
        ({400}, "POST", "/api/examples", json.dumps({"image": "AAAA", "caption": "\ud800 a"})),
        ({400}, "GET", f"/api/examples?offset={2**70}"),
        ({404}, "GET", f"/api/pictures/{noise[:8].hex()}0/image"),
        ({405}, "DELETE", path),
        ({403}, "POST", path, body, {"Origin": "https://site.example"}),
        ({413}, "POST", path, None, {"Content-Length": str(10**9)}),
    ]
    return ({200}, "POST", path, body) if chance.random() < 0.5 else chance.choice(bad)


def soak(count, library, scratch):
    toy, library = runpy.run_path(str(TOY)), library or toy_library(scratch)
    statuses, wrong = Counter(), 0
    print("| Requests | Server's memory, MiB |\n|---|---|")
    with serving(library, scratch) as (server, send), ThreadPoolExecutor(CLIENTS) as clients:

        def ask(number):
            right, *request = mixed_request(number, toy)
            status, reply = send(*request)
            if status not in right:
                print(f"Request {number}, {request[:2]}: {status} {reply[:200]}", file=sys.stderr)
            return status, status in right

        for done, (status, is_right) in enumerate(clients.map(ask, range(count)), 1):
            statuses[status] += 1
            wrong += not is_right
            if done % max(count // 5, 1) == 0:
                held = sum(process.memory_info().rss for process in (server, *server.children()))
                print(f"| {done:,} | {held / 2**20:.1f} |")
    print(f"\nStatuses: {dict(sorted(statuses.items()))}. Not the expected one: {wrong}.")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["throughput", "soak"])
    parser.add_argument("folder", nargs="?", type=Path, help="of pictures, for throughput")
    parser.add_argument("--count", type=int, help="pictures (300) or requests (5,000)")
    parser.add_argument("--library", help="by default the starter; for soak, a toy library")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.what == "soak":
            soak(given.count or 5000, given.library, scratch)
        else:
            folder = given.folder or parser.error("throughput needs a folder")
            throughput(folder, given.count or 300, given.library, scratch)
