"""Reading safetensors files in part, against what torch makes of the same tensors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from cutline.encoders.tensors import stored_tensors

torch = pytest.importorskip("torch")
ROWS = 50


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    from safetensors.torch import save_file

    values = torch.randn(ROWS, 7, generator=torch.Generator().manual_seed(0))
    tensors = {"F32": values, "F16": values.half(), "BF16": values.bfloat16()}
    path = tmp_path_factory.mktemp("tensors") / "model.safetensors"
    save_file(tensors, path, {"format": "pt"})
    return stored_tensors(path), {name: x.float().numpy() for name, x in tensors.items()}


def test_a_whole_tensor(saved):
    stored, expected = saved
    assert stored.keys() == expected.keys()
    for name, tensor in stored.items():
        np.testing.assert_array_equal(tensor.read(), expected[name], strict=True)


@settings(derandomize=True, deadline=None)
@given(arrays.arrays(int, arrays.array_shapes(min_side=0), elements=st.integers(0, ROWS - 1)))
def test_any_rows(saved, rows):
    stored, expected = saved
    for name, tensor in stored.items():
        np.testing.assert_array_equal(tensor[rows], expected[name][rows], strict=True)


@pytest.mark.parametrize("row", [-1, ROWS])
def test_another_tensors_bytes_are_never_read_as_a_row(saved, row):
    with pytest.raises(IndexError):
        saved[0]["F16"][[0, row]]
