"""Run a network, written once against `Ops`, on OpenVINO or on torch."""

from cutline.runtime.devices import Device, compile_network, resolve_device
from cutline.runtime.ops import ANY, WIDE, Compiled, Input, Network, Ops, Precision, Span, Tensor

__all__ = [
    "ANY",
    "WIDE",
    "Compiled",
    "Device",
    "Input",
    "Network",
    "Ops",
    "Precision",
    "Span",
    "Tensor",
    "compile_network",
    "resolve_device",
]
