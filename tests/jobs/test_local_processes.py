"""The processes that feed a GPU, run here on torch's CPU."""

import os
import sys
from functools import partial

import pytest
import toy

from cutline import Captioner, CutlineError, ImageError, Library
from cutline.jobs import workers

torch, loky = pytest.importorskip("torch"), pytest.importorskip("loky")


@pytest.fixture
def on_torch(library):
    return Library.open(library.path, device="torch-cpu")


def start_with(monkeypatch, **options):
    monkeypatch.setattr(loky, "ProcessPoolExecutor", partial(loky.ProcessPoolExecutor, **options))


def test_processes_give_the_results_of_a_local_run(library, on_torch, tmp_path, monkeypatch):
    start_with(monkeypatch, initializer=toy.Toy)  # unpickling it registers the toy encoders
    pictures = sorted(toy.write_folder(tmp_path / "new", 4, None, first_seed=50).iterdir())
    pictures[20].write_bytes(b"junk")
    spread = list(Captioner(on_torch)._in_processes(pictures, 2))
    assert isinstance(spread[20], ImageError)
    assert list(map(str, spread)) == list(map(str, Captioner(library).caption_many(pictures)))


def test_a_process_that_dies_is_a_plain_error(on_torch, monkeypatch):
    start_with(monkeypatch, initializer=os._exit, initargs=(1,))
    with pytest.raises(CutlineError, match="process died"):
        list(Captioner(on_torch)._in_processes([toy.picture("red", "box")], 2))


@pytest.mark.parametrize(
    ("pictures", "free_gib", "expected"), [(100, 80, 1), (9_000, 80, 16), (9_000, 9, 2)]
)
def test_only_large_jobs_get_processes_and_no_more_than_fit(
    library, on_torch, monkeypatch, pictures, free_gib, expected
):
    monkeypatch.setattr(loky, "cpu_count", lambda: 16)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free_gib << 30, 80 << 30))
    assert workers.processes_for(on_torch, pictures) == expected
    assert workers.processes_for(library, pictures) == 1  # its encoder is an object of this process


def test_without_loky_a_large_job_stays_in_this_process(on_torch, monkeypatch):
    monkeypatch.setitem(sys.modules, "loky", None)
    assert workers.processes_for(on_torch, 9_000) == 1
