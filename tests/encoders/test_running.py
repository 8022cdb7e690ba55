"""Compiled graphs, downloads, and the threads that feed an encoder."""

import threading

import huggingface_hub
import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

from cutline import CutlineError, ImageError
from cutline.encoders import batches, encode_ahead, encode_pictures, ordered_map
from cutline.encoders.hub import model_file
from cutline.runtime import openvino_backend
from cutline.runtime.devices import compile_network, for_latency, is_compiled
from cutline.runtime.ops import Input
from cutline.writer import decoder


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped"])
def test_a_damaged_graph_is_rebuilt(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("CUTLINE_CACHE", str(tmp_path))
    weight, builds = np.random.default_rng(0).normal(size=(128, 128)).astype(np.float32), []

    def build():
        builds.append(1)
        return lambda ops, x: [ops.linear(x, weight)]

    def check():
        graph = compile_network(build, [Input((128, 128))], "cpu", "float32", "small")
        np.testing.assert_allclose(graph(np.eye(128, dtype=np.float32))[0], weight.T, atol=1e-5)
        return len(builds)

    assert (check(), check()) == (1, 1)
    (file,) = tmp_path.iterdir()
    blob = bytearray(file.read_bytes())
    blob[len(blob) // 2 : len(blob) // 2 + 8] = b"\x7f" * 8
    file.unlink()
    file.write_bytes({"empty": b"", "cut": blob[:999], "flipped": blob}[damage])
    assert (check(), check()) == (2, 2)


def test_a_graph_for_latency_gives_the_same_numbers_and_slows_no_later_run(tmp_path, monkeypatch):
    monkeypatch.setenv("CUTLINE_CACHE", str(tmp_path))
    weight, x = np.random.default_rng(0).normal(size=(2, 128, 128)).astype(np.float32)
    inputs = [Input((128, 128))]

    def compiled(name):
        return compile_network(
            lambda: lambda o, x: [o.linear(x, weight)], inputs, "cpu", None, name
        )

    assert not is_compiled("small", inputs, "cpu")
    with for_latency():
        single = compiled("small")
    assert is_compiled("small", inputs, "cpu")
    later, usual = compiled("small"), compiled("other")
    assert (single.streams, later.streams) == (1, usual.streams)
    assert np.array_equal(single(x)[0], usual(x)[0])


@pytest.mark.skipif(openvino_backend.fastest_precision() != "int8", reason="needs AVX2")
@pytest.mark.parametrize("span", [(-4.5, 4.5), (-0.17, np.inf)])
def test_int8_on_a_grid_is_near_the_true_product(span):
    random = np.random.default_rng(0)
    weight, x, bias = (random.normal(size=s).astype(np.float32) for s in ((64, 256), (9, 256), 64))
    x[0, 0], x[1] = 400, 0  # the first lies beyond a fixed grid, so counts as its end

    def network(ops, x):
        return [ops.linear(x, weight, bias, span)]

    [found] = compile_network(lambda: network, [Input(x.shape)], "cpu", "int8")(x.clip(span[0]))
    true = x.clip(*span) @ weight.T + bias
    errors, sizes = (np.linalg.norm(rows, axis=1) for rows in (found - true, true))
    assert (errors < 0.05 * np.maximum(sizes, np.median(sizes))).all()


@pytest.mark.skipif(openvino_backend.fastest_precision() != "int8", reason="needs AVX2")
def test_int8_sums_do_not_overflow_without_vnni(monkeypatch):
    monkeypatch.setattr(openvino_backend, "_has_vnni", lambda: False)
    weight, x = np.ones((32, 64), np.float32), np.full((2, 3, 64), 4.5, np.float32)

    def network(ops, x):
        return [ops.linear(x, weight, span=(-4.5, 4.5))]

    [found] = compile_network(lambda: network, [Input((-1, -1, 64))], "cpu", "int8")(x)
    np.testing.assert_allclose(found, x @ weight.T, rtol=0.02)


def test_float32_convolutions_which_corrupt_parallel_streams_get_only_one():
    weight = np.random.default_rng(0).normal(size=(768, 768)).astype(np.float32)

    def network(ops, x):
        return [ops.gelu(ops.linear(x, weight, weight[0]))]

    graph = compile_network(lambda: network, [Input((1, 196, 768))], "cpu", "float32")
    nodes = graph._model.get_runtime_model().get_ops()
    kernels = " ".join(node.get_rt_info()["primitiveType"].astype(str) for node in nodes)
    assert graph.streams == 1 or "conv" not in kernels


def test_a_processor_without_fast_int8_gets_floats(monkeypatch):
    monkeypatch.setattr(openvino_backend.numkong, "get_capabilities", lambda: {"neon": True})
    assert openvino_backend.fastest_precision() in ("bfloat16", "float32")


def test_a_model_that_cannot_be_had_is_explained(tmp_path, monkeypatch):
    def unreachable(*_, **__):
        raise OSError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(CutlineError, match=r"could not download config\.json"):
        model_file("nobody/nothing", "config.json")
    with pytest.raises(CutlineError, match=r"has no config\.json"):
        model_file(str(tmp_path), "config.json")


def test_an_unreadable_picture_keeps_its_place():
    red, bad, blue = encode_pictures(
        toy.Toy(), [toy.picture("red", "box"), b"junk", toy.picture("blue", "box")]
    )
    assert isinstance(bad, ImageError)
    assert (red.vector[:4].argmax(), blue.vector[:4].argmax()) == (0, 2)


def test_refused_files_do_not_load_the_model():
    class Unloadable(toy.Toy):
        encode = workers = property(lambda _: pytest.fail("the model was loaded"))

    assert [type(r) for r in encode_ahead(Unloadable(), [b"junk"] * 70)] == [ImageError] * 70


@given(st.lists(st.booleans(), max_size=20))
def test_encoding_ahead_gives_each_file_its_own_result(readable):
    images = [toy.picture("red", "box") if good else b"junk" for good in readable]
    results = encode_ahead(toy.Toy(), images)
    assert [not isinstance(result, ImageError) for result in results] == readable


@given(st.integers(0, 40), st.integers(1, 4), st.integers(0, 6))
def test_order_is_kept_and_reading_ahead_is_bounded(count, workers, ahead):
    read = []
    items = batches((read.append(n) or n for n in range(count)), 1)
    results = [(result, len(read)) for result in ordered_map(sum, items, workers, ahead)]
    assert [result for result, _ in results] == list(range(count))
    assert all(so_far <= result + ahead + 1 for result, so_far in results)


def test_batches_overlap():
    meeting = threading.Barrier(2, timeout=60)
    assert sorted(ordered_map(lambda _: meeting.wait(), range(2), 2, 2)) == [0, 1]


def test_rope_runs_as_one_node():
    def network(ops, heads, cos, sin):
        return [decoder._turned(ops, heads, cos, sin)]

    heads, turns = Input((-1, -1, 5, 64)), Input((-1, -1, 1, 64))
    graph = compile_network(lambda: network, [heads, turns, turns], "cpu", "float32")
    nodes = graph._model.get_runtime_model().get_ops()
    assert "RoPE" in {node.get_rt_info()["layerType"].astype(str) for node in nodes}
