"""`--device auto` on machines with a card, which is mocked."""

import ctypes
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from cutline.errors import CutlineError
from cutline.runtime.devices import resolve_device


def with_card(monkeypatch, has_kernels=True, has_bfloat16=True):
    def ones(count, device):
        if not has_kernels:
            raise RuntimeError("CUDA error: no kernel image is available")
        return np.ones(count)

    def is_bf16_supported(including_emulation=True):
        return has_bfloat16 or including_emulation

    cuda = SimpleNamespace(is_available=lambda: True, is_bf16_supported=is_bf16_supported)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda, ones=ones))
    monkeypatch.setattr(ctypes, "CDLL", lambda name: None)


@pytest.mark.parametrize(
    ("card", "expected"),
    [({}, "cuda"), ({"has_kernels": False}, "cpu"), ({"has_bfloat16": False}, "cpu")],
)
def test_auto_takes_only_a_card_that_can_do_the_work(monkeypatch, card, expected):
    with_card(monkeypatch, **card)
    assert resolve_device("auto") == expected


def test_asking_for_a_card_that_cannot_is_a_plain_error(monkeypatch):
    with_card(monkeypatch, has_kernels=False)
    with pytest.raises(CutlineError, match="--device cpu"):
        resolve_device("cuda")
