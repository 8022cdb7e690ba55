"""Other image models, through torch. Only safetensors are read, and no code from a model runs."""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch.nn import functional

from cutline.encoders.hub import model_file
from cutline.errors import CutlineError, require
from cutline.runtime.devices import Device
from cutline.runtime.torch_backend import has_bfloat16

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_TORCHVISION_IN_TIMM = [
    f"torchvision{part}"
    for part in ("", ".datasets", ".ops", ".ops.misc", ".transforms", ".transforms.functional")
]


class _OnTorch:
    """A function from PIL images to vectors, run in bfloat16 where the hardware has it."""

    batch_size, workers = 8, 2  # one batch decodes while the other runs

    def __init__(self, name: str, device: Device, side_px: int) -> None:
        self.name, self.side_px = name, side_px
        self.device = torch.device("cuda" if device == "cuda" else "cpu")
        self._halved = has_bfloat16(device)
        self.run: Callable[[Sequence[Image.Image]], torch.Tensor]

    def encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        with torch.inference_mode(), torch.autocast(self.device.type, torch.bfloat16, self._halved):
            return self.run(images).flatten(1).float().cpu().numpy()

    def pixels(self, images: Sequence[Image.Image], config: dict[str, Any]) -> torch.Tensor:
        """The central square, standardised: [batch, 3, side, side]."""
        size = self.side_px, self.side_px
        squares = np.stack(
            [np.asarray(ImageOps.fit(image, size)) for image in images]
        ) / np.float32(255)
        standard = (squares - np.float32(config["mean"])) / np.float32(config["std"])
        return torch.from_numpy(standard).permute(0, 3, 1, 2).to(self.device)


class Vgg16(_OnTorch):
    """fc7 of VGG-16 (Simonyan and Zisserman 2015), after its ReLU: 4,096 numbers."""

    _STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))

    def __init__(self, name: str, device: Device) -> None:
        super().__init__(name, device, 224)
        kind = torch.bfloat16 if self._halved else torch.float32
        weights = load_file(model_file(name, "model.safetensors"))
        self._weights = {key: tensor.to(self.device, kind) for key, tensor in weights.items()}
        self.run = self._fc7

    def _fc7(self, images: Sequence[Image.Image]) -> torch.Tensor:
        x, w = self.pixels(images, _IMAGENET), self._weights
        for stage in self._STAGES:
            for at in stage:
                x = functional.conv2d(x, w[f"features.{at}.weight"], w[f"features.{at}.bias"], 1, 1)
                x = x.relu_()
            x = functional.max_pool2d(x, 2)
        for layer in ("pre_logits.fc1", "pre_logits.fc2"):
            x = functional.linear(x.flatten(1), w[f"{layer}.weight"].flatten(1), w[f"{layer}.bias"])
            x = x.relu_()
        return x


def load(name: str, device: Device) -> _OnTorch:
    """A timm or transformers image model, by hub id or folder."""
    try:
        config = json.loads(model_file(name, "config.json").read_bytes())
        weights = model_file(name, "model.safetensors")
        if "pretrained_cfg" in config:
            return _timm(name, device, config, weights)
        return _transformers(name, device, weights.parent)
    except (OSError, ValueError, KeyError, RuntimeError, ImportError, SafetensorError) as error:
        raise CutlineError(f"cannot use {name} as an image encoder: {error}") from error


def _import(library: str, name: str) -> ModuleType:
    """timm or transformers, even where torchvision does not load, as beside a CPU build of torch.

    transformers then prepares pictures with Pillow. timm imports names from torchvision for its
    data loaders, which are not used here, so it is lent empty classes.
    """
    try:
        import torchvision  # noqa: F401

        return require(library, "torch", f"The encoder {name}")
    except (ImportError, RuntimeError, OSError):
        lent = {module: _Lender(module) for module in _TORCHVISION_IN_TIMM}
    try:
        sys.modules.update(lent if library == "timm" else {"torchvision": None})  # type: ignore[dict-item]
        return require(library, "torch", f"The encoder {name}")
    finally:
        sys.modules.update(dict.fromkeys(lent))  # type: ignore[arg-type]  # None marks it absent


class _Lender(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        filters = dict(Image.Resampling.__members__)  # timm reads these of InterpolationMode
        return sys.modules.get(f"{self.__name__}.{name}") or type(name, (), filters)


def _timm(name: str, device: Device, config: dict[str, Any], weights: Path) -> _OnTorch:
    timm = _import("timm", name)
    preparation = config["pretrained_cfg"]
    encoder = _OnTorch(name, device, preparation["input_size"][-1])
    arguments = {"num_classes": config.get("num_classes")} | config.get("model_args", {})
    # The name is split so that it can only be one of timm's own architectures, not a location.
    architecture = config["architecture"].rpartition(":")[2]
    model = timm.create_model(
        architecture,
        **{k: v for k, v in arguments.items() if "path" not in k and "pretrained" not in k},
    )
    model.load_state_dict(load_file(weights))
    model.eval().to(encoder.device)
    encoder.run = lambda images: model.forward_head(
        model.forward_features(encoder.pixels(images, preparation)), pre_logits=True
    )
    return encoder


def _transformers(name: str, device: Device, folder: Path) -> _OnTorch:
    transformers = _import("transformers", name)
    model_file(name, "preprocessor_config.json")
    safely = {"local_files_only": True, "trust_remote_code": False}
    processor = transformers.AutoImageProcessor.from_pretrained(folder, **safely)
    model, loading = transformers.AutoModel.from_pretrained(
        folder, use_safetensors=True, output_loading_info=True, **safely
    )
    untrained_pooler = any("pooler" in key for key in loading["missing_keys"])
    sides = [side for side in dict(processor.size).values() if isinstance(side, int)]
    encoder = _OnTorch(name, device, min(sides, default=224))
    features = getattr(model.eval().to(encoder.device), "get_image_features", model)

    def run(images: Sequence[Image.Image]) -> torch.Tensor:
        output = features(**processor(list(images), return_tensors="pt").to(encoder.device))
        pooled = None if untrained_pooler else getattr(output, "pooler_output", None)
        return output.last_hidden_state[:, 0] if pooled is None else pooled

    encoder.run = run
    return encoder
