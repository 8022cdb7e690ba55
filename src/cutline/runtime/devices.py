"""Choose where a network runs."""

import ctypes
import importlib.util
import sys
from collections.abc import Callable, Sequence
from typing import Literal

from cutline.errors import CutlineError, require
from cutline.runtime.ops import Compiled, Input, Network, Precision

Device = Literal["cpu", "cuda", "torch-cpu"]  # the last runs the CUDA code path without a card


def resolve_device(name: str) -> Device:
    """The device that `auto`, `cpu` or `cuda` means on this machine."""
    if name == "auto":
        return "cuda" if _has_cuda() else "cpu"
    if name == "cuda" and not require("torch", "torch", "--device cuda").cuda.is_available():
        raise CutlineError("torch finds no CUDA device here; use --device cpu")
    if name in ("cpu", "cuda", "torch-cpu"):
        return name  # type: ignore[return-value]
    raise CutlineError(f"unknown device {name!r}; choose auto, cpu or cuda")


def _has_cuda() -> bool:
    try:  # importing torch takes seconds, so look for the driver first
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    if importlib.util.find_spec("torch") is None:
        return False
    import torch

    return torch.cuda.is_available()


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

        return CompiledGraph(build, inputs, precision, cache_name, rough)
    require("torch", "torch", "Running on torch")
    from cutline.runtime.torch_backend import EagerNetwork

    return EagerNetwork(build(), device.removeprefix("torch-"), precision)
