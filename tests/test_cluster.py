"""A real scheduler and two worker processes, on loopback."""

import json
import shutil
import socket
import subprocess
import sys
from collections import namedtuple
from dataclasses import replace

import pytest
import toy
from processes import guarded

from cutline import Captioner, Library, cluster

distributed = pytest.importorskip("distributed")
Dask = namedtuple("Dask", "address file client add_worker folder")

# Each worker notes what it loads, and dies in mid-batch if it is the one to take the file `die`.
PRELOAD = """
import contextlib, os, pathlib
import toy
from cutline.store import Store

here = pathlib.Path.cwd()

def note_calls(kind):
    start = kind.__init__
    def noted(*arguments, **named):
        with (here / "loads").open("a") as log:
            print(os.getpid(), kind.__name__, *arguments[1:2], file=log)
        start(*arguments, **named)
    kind.__init__ = noted

def encode(self, images):
    with contextlib.suppress(FileNotFoundError):
        (here / "die").unlink()
        os.kill(os.getpid(), 9)
    return toy.BlindToy.encode(self, images)

if "encode" not in vars(toy.Toy):  # Dask runs a preload several times
    note_calls(toy.Toy)
    note_calls(Store)
    toy.Toy.encode = encode
"""


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    env, attempts = guarded(folder / "guard", allowed=("127.0.0.1",))
    (folder / "watch.py").write_text(PRELOAD)
    file, processes = folder / "scheduler.json", []

    def start(role, *more):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--scheduler-file", file]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen([*command, *more], env=env, cwd=folder))

    def add_worker():
        start("worker", "--no-nanny", "--nthreads", "2", "--preload", folder / "watch.py")

    try:
        start("scheduler", "--port", "0")
        add_worker()
        add_worker()
        while not (file.exists() and file.stat().st_size):
            with pytest.raises(subprocess.TimeoutExpired):
                processes[0].wait(0.1)
        with distributed.Client(scheduler_file=file, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
            yield Dask(client.scheduler.address, file, client, add_worker, folder)
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert attempts.read_text() == ""


def new_pictures(folder, each):
    return sorted(toy.write_folder(folder, each, None, first_seed=50).iterdir())


def contents(library):
    store = library.store
    examples = [(replace(e, id=0), store.thumbnail(e.id)) for e in store]
    return examples, store.db.run("SELECT * FROM text_vectors")


def test_caption_equals_a_local_run_and_loads_once(dask, run, library, tmp_path, monkeypatch):
    new_pictures(tmp_path / "new", 8)[40].write_bytes(b"junk")
    monkeypatch.chdir(tmp_path)
    command = "caption", "new", "--library", library.path, "--format", "jsonl", "--explain"
    local, spread = run(*command), run(*command, "--cluster", dask.address)
    assert spread.status == local.status == 1
    lines = [
        [json.loads(line, parse_float=lambda x: round(float(x), 3)) for line in r.out.splitlines()]
        for r in (local, spread)
    ]
    assert len(lines[0]) == 96
    assert lines[0] == lines[1]
    loads = (dask.folder / "loads").read_text().splitlines()
    assert len([line for line in loads if "Toy" in line]) == 2
    assert len(loads) == len(set(loads))
    assert not list(library.store.snapshots.iterdir())


def test_learn_equals_a_local_run(dask, run, library, tmp_path):
    arguments = tmp_path / "photos", "--library", tmp_path / "spread", "--encoder", "toy"
    assert run("learn", *arguments, "--cluster", dask.file).status == 0
    assert contents(Library.open(tmp_path / "spread")) == contents(library)


def test_work_in_flight_is_bounded_and_the_library_holds_still(dask, library, tmp_path):
    picture, read = new_pictures(tmp_path / "new", 1)[0], []
    images = (read.append(n) or picture for n in range(400))
    results = cluster.caption_many(dask.address, Captioner.load(library, "nearest"), images)
    first = next(results)
    assert len(read) <= 2 * 4 * 32  # two batches for each of four threads
    library.add(picture, "Added since.")
    assert [result.text for result in results] == [first.text] * 399


@pytest.mark.parametrize("job", ["caption", "learn"])
def test_a_killed_worker_loses_and_repeats_nothing(dask, library, tmp_path, job):
    def midway(items, at):
        for place, item in enumerate(items):
            if place == at:
                (dask.folder / "die").touch()
            yield item

    if len(dask.client.nthreads()) < 2:
        dask.add_worker()
        dask.client.wait_for_workers(2, timeout=300)
    if job == "caption":
        captioner, pictures = Captioner.load(library, "nearest"), new_pictures(tmp_path / "new", 16)
        found = cluster.caption_many(dask.address, captioner, midway(pictures, 150))
        assert [c.text for c in found] == [c.text for c in captioner.caption_many(pictures)]
    else:
        more = toy.write_folder(tmp_path / "more", 10, first_seed=50)
        twin = Library.open(shutil.copytree(library.path, tmp_path / "twin"))
        spread = cluster.spread_learning(dask.address, twin)
        learnt = twin.learn(more, refit=False, spread=lambda jobs: spread(midway(jobs, 10)))
        assert learnt == library.learn(more, refit=False)
        assert contents(twin) == contents(library)
    assert len(dask.client.nthreads()) == 1


def test_no_scheduler_is_a_plain_error(run, library, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_S", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{silent.getsockname()[1]}", ""):
            arguments = tmp_path / "photos", "--library", library.path, "--cluster", address
            status, out, message = run("caption", *arguments)
            assert (status, out, "scheduler" in message) == (2, "", True)
