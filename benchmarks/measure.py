"""What the speed benchmarks share: a fresh process for each measurement, and tables."""

import os
import platform
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from importlib.metadata import version
from multiprocessing import get_context
from typing import Any, NamedTuple

import psutil

import cutline  # noqa: F401  (opts out of telemetry before OpenVINO or the hub client loads)

os.environ["CUTLINE_PICTURE_CACHE"] = "off"  # or later rounds would time cache hits
_SAMPLE_EVERY_S = 0.02


class Measured(NamedTuple):
    value: Any
    peak_mb: float  # resident, mapped files included


def isolated(function, *arguments) -> Measured:
    """What the function returns in a new process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        process, peak = psutil.Process(pool.submit(os.getpid).result()), 0
        future = pool.submit(function, *arguments)
        while not future.done():
            peak = max(peak, process.memory_info().rss)
            wait([future], _SAMPLE_EVERY_S)
        return Measured(future.result(), peak / 1e6)


def command(*arguments) -> Measured:
    """The seconds that a command takes, from its start to its exit."""
    with tempfile.TemporaryFile("w+") as messages:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([*map(str, arguments)], stdout=subprocess.DEVNULL, stderr=messages)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(_SAMPLE_EVERY_S / 4)
        taken = time.perf_counter() - start
        messages.seek(0)
        if process.returncode:
            raise SystemExit(f"{arguments} failed:\n{messages.read()}")
    return Measured(taken, peak / 1e6)


def seconds(work, repeats=1) -> float:
    """The median time that `work()` takes."""
    spans = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        spans.append(time.perf_counter() - start)
    return sorted(spans)[repeats // 2]


def in_turns(runs, rounds) -> dict[str, Measured]:
    """Each run's median value. They take turns, since a shared machine's speed drifts."""
    results = [{name: run() for name, run in runs.items()} for _ in range(rounds)]
    return {name: sorted(result[name] for result in results)[rounds // 2] for name in runs}


def print_setting(*packages) -> None:
    import openvino

    processor = openvino.Core().get_property("CPU", "FULL_DEVICE_NAME").strip()
    threads = f"{os.cpu_count()} threads, OMP_NUM_THREADS {os.getenv('OMP_NUM_THREADS', 'unset')}"
    versions = ", ".join(f"{name} {version(name)}" for name in ("cutline", "openvino", *packages))
    print(f"{processor}, {threads}; load {psutil.getloadavg()[0]:.1f} at the start")
    print(f"Python {platform.python_version()} on {platform.system()}; {versions}", flush=True)


def print_table(headings, rows) -> None:
    print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
