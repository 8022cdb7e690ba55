from dataclasses import dataclass

import numpy as np
import pytest
from safetensors.numpy import load

from cutline.methods.calibration import Calibration
from cutline.store.parts import pack, unpack


@dataclass(frozen=True)
class Layer:
    weights: dict[str, np.ndarray]
    gain: float = 1.0


@dataclass(frozen=True)
class Model:
    words: tuple[str, ...]
    layers: tuple[Layer, ...] | None = None


def test_a_part_comes_back_with_its_types_and_a_large_matrix_in_8_bits():
    small, large = np.arange(3), np.random.default_rng(0).uniform(-1, 1, (400, 250))
    data = pack(Model(("猫",), (Layer({"small": small, "large": large}, np.float32(0.5)),)))
    model = unpack(Model, data)
    assert model.words == ("猫",) and model.layers[0].gain == 0.5
    assert model.layers[0].weights["small"].tolist() == [0, 1, 2]
    assert model.layers[0].weights["large"] == pytest.approx(large, abs=1 / 254)
    assert len(data) < 1.1 * large.size


def test_a_field_of_the_wrong_type_is_refused():
    with pytest.raises(ValueError, match="words"):
        unpack(Model, pack(Model(words=3)))


def test_a_renamed_field_keeps_its_name_in_the_file():
    fields = load(pack(Calibration(ood_cosine=0.25, duplicate_cosine=0.5)))["fields"].tobytes()
    assert b'"stranger_cosine": 0.25, "twin_cosine": 0.5' in fields and b'"calibration"' in fields
