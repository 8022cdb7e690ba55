"""Downloading one tower of SigLIP 2 at a time."""

import errno
import hashlib
import mmap
import os
import subprocess
import sys
import time

import numpy as np
import pytest
from fake_hub import LATER, TENSORS, Hub, cut_out, header_of, published, serving, zero
from huggingface_hub import constants, scan_cache_dir
from hypothesis import given
from hypothesis import strategies as st
from processes import environment
from safetensors.numpy import load, load_file, save

import cutline
from cutline import CutlineError
from cutline.encoders import hub, shards
from cutline.encoders.checksums import Content
from cutline.encoders.hub import IMAGE_TOWER, SIGLIP2, TEXT_TOWER, WEIGHTS, model_file
from cutline.encoders.siglip import Siglip, tower_file
from cutline.encoders.siglip_weights import TOKEN_TABLE

WHOLE = published(SIGLIP2, WEIGHTS)
HEADER_BYTES = len(header_of(WHOLE))


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)  # the client's waits between tries
    with serving(tmp_path, monkeypatch) as server:
        yield server


def assert_holds(found, tensors, prefix):
    np.testing.assert_equal(found, {n: t for n, t in tensors.items() if n.startswith(prefix)})


def size_of(side):
    return sum(tensor.nbytes for name, tensor in TENSORS.items() if name.startswith(side))


def interrupted(server, tmp_path):
    """What a run leaves when it loses the hub 1,000 bytes into the image tower."""
    server.breaks = [None, 1000, 0]
    with pytest.raises(CutlineError, match=r"could not download .*image-tower.* cutline download"):
        tower_file("vision")
    assert hub.cached_file(SIGLIP2, IMAGE_TOWER) is None
    server.sent_bytes = 0
    [partial] = tmp_path.rglob("*.incomplete")
    return partial


def started(tmp_path, **settings):
    """Another process that fetches the image tower, configured as a user would."""
    program = (
        "import fake_hub; fake_hub.use_tiny_pins()\n"
        "from cutline.encoders.siglip import tower_file; print(tower_file('vision'))"
    )
    env = {
        name: value
        for name, value in environment().items()
        if not name.startswith("HF_") and not name.lower().endswith("_proxy")
    }
    env |= {"HF_HOME": str(tmp_path / "home"), **settings}
    command, pipe = [sys.executable, "-c", program], subprocess.PIPE
    return subprocess.Popen(command, env=env, stdout=pipe, stderr=pipe, text=True)


@given(st.dictionaries(st.text("abé.", min_size=1), st.integers(0, 9), min_size=1), st.data())
def test_a_shard_is_a_safetensors_file_of_the_tensors_with_its_prefix(sizes, data):
    tensors = {n: np.arange(size, dtype="f2") + at for at, (n, size) in enumerate(sizes.items())}
    prefix = data.draw(st.sampled_from(sorted(sizes)))[0]
    assert_holds(load(cut_out(save(tensors, {"format": "pt"}), prefix)), tensors, prefix)


def test_the_pins_are_those_of_the_published_file(downloaded):
    with (
        (downloaded(SIGLIP2, WEIGHTS) / WEIGHTS).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole,
        memoryview(whole) as view,
    ):
        for prefix, source_header, content in hub.PINS[SIGLIP2].shards.values():
            assert Content.of(header_of(whole)) == source_header
            header, span = shards.layout(header_of(whole), prefix)
            digest = hashlib.sha256(header)
            digest.update(view[span.start : span.stop])
            assert (len(header) + len(span), digest.hexdigest()) == content


def test_a_fast_caption_needs_no_text_tower(downloaded, photographs, monkeypatch):
    downloaded(SIGLIP2, IMAGE_TOWER)
    monkeypatch.setattr(Siglip, "encode_text", lambda *_: pytest.fail("1.1 GB more to download"))
    text = cutline.Captioner.load(fast=True).caption(photographs[1]).text
    assert "dahlia" in text or "flower" in text


@pytest.mark.parametrize("side", ["vision", "text"])
def test_only_the_tower_is_downloaded_and_only_once(server, capsys, side):
    assert_holds(load_file(tower_file(side)), TENSORS, side)
    assert "tower.safetensors: 100%" in capsys.readouterr().err
    tower_file(side)
    assert server.sent_bytes == HEADER_BYTES + size_of(side)
    cache = scan_cache_dir(constants.HF_HUB_CACHE)
    assert (cache.warnings, cache.size_on_disk) == ([], tower_file(side).stat().st_size)


def test_the_requests_do_not_depend_on_the_text(server):
    asked = []
    for tokens in ([5], [7, 400, 499]):
        server.ranges = []
        rows = Siglip().embedded([tokens])[0, 1 : 1 + len(tokens)]
        np.testing.assert_equal(rows, TENSORS[TOKEN_TABLE][tokens])
        asked.append(server.ranges)
        tower_file("text").unlink()
    assert asked[0] == asked[1]


def test_a_whole_file_in_the_cache_serves_both_towers(server):
    whole = model_file(SIGLIP2, WEIGHTS)
    assert tower_file("vision") == tower_file("text") == whole
    ours = [file.filename for file in cutline.download() if file.model == SIGLIP2]
    assert (ours, server.ranges) == ([WEIGHTS, "tokenizer.model"], [])


def test_a_mirror_without_ranges_gives_the_whole_file(server):
    server.has_ranges = False
    assert tower_file("vision").read_bytes() == WHOLE


def test_a_mirror_of_main_alone_serves(server):
    server.commits = [LATER]
    assert_holds(load_file(tower_file("vision")), TENSORS, "vision")


def test_a_broken_transfer_carries_on(server):
    server.breaks = [20, None, 1000, 1, 500]
    assert_holds(load_file(tower_file("vision")), TENSORS, "vision")
    assert server.sent_bytes == HEADER_BYTES + size_of("vision")


def test_the_next_run_carries_on(server, tmp_path):
    partial = interrupted(server, tmp_path)
    assert_holds(load_file(tower_file("vision")), TENSORS, "vision")
    assert server.sent_bytes == HEADER_BYTES + size_of("vision") - 1000
    assert not partial.exists()


@pytest.mark.parametrize("spoil", [lambda b: b[:3], lambda b: b[:-9] + bytes(9), lambda b: b * 9])
def test_a_spoilt_leftover_does_no_harm(server, tmp_path, spoil):
    partial = interrupted(server, tmp_path)
    partial.write_bytes(spoil(partial.read_bytes()))
    assert_holds(load_file(tower_file("vision")), TENSORS, "vision")


@pytest.mark.parametrize(
    ("served", "said"),
    [
        (WHOLE[:-4] + bytes(4), "wrong SHA-256"),
        (b"<html>Sign in to this network</html>".ljust(len(WHOLE)), "not the pinned one"),
    ],
    ids=["tensor", "header"],
)
def test_other_bytes_are_never_kept(server, tmp_path, served, said):
    server.commits, server.changed = [LATER], {LATER: served}
    with pytest.raises(CutlineError, match=f"image-tower.*{said}.*HF_ENDPOINT"):
        tower_file("vision")
    assert not list(tmp_path.rglob("*-tower*"))


def test_damage_is_named_and_only_that_tower_is_fetched_again(server, run):
    cutline.download()
    tower_file("vision").write_bytes(b"cut")
    with pytest.raises(CutlineError, match=r"image-tower.* is damaged: .* cutline download$"):
        tower_file("vision")
    server.sent_bytes = 0
    assert f"{IMAGE_TOWER}: was damaged; downloaded again" in run("download").err
    assert server.sent_bytes == HEADER_BYTES + size_of("vision")
    zero(tower_file("text"))
    assert [f.filename for f in cutline.download() if f.outcome == "repaired"] == [TEXT_TOWER]
    assert_holds(load_file(tower_file("text")), TENSORS, "text")


def test_a_full_disk_is_not_blamed_on_the_network(server, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(CutlineError, match=r"No space left on device.*HF_HOME"):
        tower_file("vision")


def test_two_processes_download_it_once(server, tmp_path):
    server.delay_s = 0.5
    both = [started(tmp_path, HF_ENDPOINT=server.address) for _ in range(2)]
    [path] = {process.communicate()[0].strip() for process in both}
    assert path.startswith(str(tmp_path / "home" / "hub"))
    assert_holds(load_file(path), TENSORS, "vision")
    assert server.sent_bytes == HEADER_BYTES + size_of("vision")
    assert all(request.endswith(WEIGHTS) for request in server.requests)  # and no telemetry


def test_offline_mode_makes_no_request(server, tmp_path):
    _, said = started(tmp_path, HF_ENDPOINT=server.address, HF_HUB_OFFLINE="1").communicate()
    assert "HF_HUB_OFFLINE" in said.splitlines()[-1]
    assert server.requests == []


def test_a_proxy_is_used(server, tmp_path):
    with Hub() as silent:  # it listens, and never answers
        settings = {"HF_ENDPOINT": silent.address, "HTTP_PROXY": server.address}
        path, said = started(tmp_path, HF_HUB_DISABLE_PROGRESS_BARS="1", **settings).communicate()
    assert_holds(load_file(path.strip()), TENSORS, "vision")
    assert server.requests[0].startswith(silent.address) and not said
