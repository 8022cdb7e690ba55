"""The real command, whose models run in a second process."""

import os
import re
import signal
import subprocess
import sys
from base64 import b64encode

import httpx
import psutil
import pytest
import toy

from cutline import Library

CORRECTED = "A crimson juggling ball resting on a shelf."


@pytest.fixture
def command(inbox, library, tmp_path):
    """The server's process, and a client of it."""
    arguments = [toy.__file__, "serve", inbox, "--library", library.path, "--port", "0"]
    environment = os.environ | {"CUTLINE_TOKEN": "", "TMPDIR": str(tmp_path)}
    with psutil.Popen(
        [sys.executable, *arguments], stderr=subprocess.PIPE, text=True, env=environment
    ) as server:
        try:
            url = next(m[0] for line in server.stderr if (m := re.search(r"http://\S+", line)))
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
                yield server, client
        finally:
            if server.poll() is None:
                server.kill()


def captioning(server):
    [child] = [child for child in server.children() if "spawn_main" in " ".join(child.cmdline())]
    return child


def picture(client, name):
    pictures = client.get("/api/pictures/changes").json()["pictures"]
    [id] = [picture["id"] for picture in pictures if picture["name"] == name]
    return client.get(f"/api/pictures/{id}").json()


def test_a_correction_survives_kill_and_other_processes_are_seen(command, inbox, library, png):
    (server, client), image = command, png("green", "kite")
    assert "green kite" in client.post("/api/caption", content=image).json()["caption"]
    library.add(image, "Learnt by another process.", key="kite")
    assert client.post("/api/caption", content=image).json()["caption"].startswith("Learnt by")
    assert client.post("/api/caption", content=b"words").status_code == 400
    assert client.delete("/api/examples/999").status_code == 404

    url, child = f"/api/pictures/{picture(client, 'box.png')['id']}/caption", captioning(server)
    assert client.put(url, json={"caption": CORRECTED}).status_code == 200
    server.kill()
    server.stderr.read()  # ends only once the child has gone too
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
    assert (inbox / "box.txt").read_text() == f"{CORRECTED}\n"
    with Library.open(library.path) as reopened:
        key = str(inbox / "box.png")
        assert reopened.store.by_keys([key])[key].captions == (CORRECTED,)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and priorities")
def test_a_save_needs_no_captioning_process_and_a_dead_one_is_replaced(command, inbox, png):
    server, client = command
    box, child = picture(client, "box.png"), captioning(server)
    assert child.nice() == min(server.nice() + 10, 19)
    child.suspend()
    change = {"id": box["id"], "version": box["version"], "caption": CORRECTED}
    assert not client.put("/api/pictures/saves/one", json={"changes": [change]}).json()["failures"]
    assert (inbox / "box.txt").read_text() == f"{CORRECTED}\n"

    child.kill()
    new = {"image": b64encode(png()).decode(), "caption": "A ball."}
    statuses = [client.post("/api/examples", json=new).status_code for _ in range(2)]
    assert statuses in ([503, 201], [201, 201])
    server.send_signal(signal.SIGINT)
    assert "Traceback" not in server.stderr.read() and server.wait() == 0
