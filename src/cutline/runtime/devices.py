"""Choose where a network runs."""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Literal

from cutline.errors import CutlineError, require
from cutline.runtime.ops import Compiled, Input, Network, Precision

Device = Literal["cpu", "cuda", "torch-cpu"]  # the last runs the CUDA code path without a card
_for_latency = threading.Event()


def resolve_device(name: str) -> Device:
    """The device that `auto`, `cpu` or `cuda` means on this machine."""
    if name == "auto":
        return "cuda" if _has_cuda() else "cpu"
    if name == "cuda" and not _card_works(require("torch", "torch", "--device cuda")):
        raise CutlineError("torch finds no CUDA device here that it can use; use --device cpu")
    if name in ("cpu", "cuda", "torch-cpu"):
        return name  # type: ignore[return-value]
    raise CutlineError(f"unknown device {name!r}; choose auto, cpu or cuda")


def _has_cuda() -> bool:
    try:  # importing torch takes seconds, so look for the driver first
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    try:
        import torch
    except (ImportError, OSError):  # absent, or missing one of its own libraries
        return False
    # The CUDA path computes in bfloat16, which older cards only emulate.
    return _card_works(torch) and torch.cuda.is_bf16_supported(including_emulation=False)


def _card_works(torch: ModuleType) -> bool:
    """`is_available` is also true of a card that is full, or that this build has no kernels for."""
    try:
        return torch.cuda.is_available() and torch.ones(2, device="cuda").sum().item() == 2
    except RuntimeError:
        return False


@contextmanager
def for_latency() -> Iterator[None]:
    """Networks that load meanwhile put every core on one call, for the rest of the process.

    They give the same results. One picture is done sooner, and many a tenth more slowly.
    """
    _for_latency.set()
    try:
        yield
    finally:
        _for_latency.clear()


def is_compiled(cache_name: str, inputs: Sequence[Input], device: Device) -> bool:
    """Whether `compile_network` has kept this network, so that it loads at once and offline."""
    if device != "cpu":
        return False
    from cutline.runtime.openvino_backend import cache_file, fastest_precision

    return cache_file(cache_name, fastest_precision(), inputs).exists()


def compile_network(
    build: Callable[[], Network],
    inputs: Sequence[Input],
    device: Device,
    precision: Precision | None = None,
    cache_name: str | None = None,
    rough: bool = False,
) -> Compiled:
    """Compile `build()`, by default at the device's fastest accurate precision.

    With a `cache_name` the CPU's result is kept on disk, and `build` is not called again. With
    `rough`, what lies between int8 products may be bfloat16.
    """
    if device == "cpu":
        from cutline.runtime.openvino_backend import CompiledGraph

        return CompiledGraph(build, inputs, precision, cache_name, rough, _for_latency.is_set())
    require("torch", "torch", "Running on torch")
    from cutline.runtime.torch_backend import EagerNetwork

    return EagerNetwork(build(), device.removeprefix("torch-"), precision)
