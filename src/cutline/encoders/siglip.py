"""The default encoder: SigLIP 2, built from its safetensors file with no need of torch."""

import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cutline.encoders import siglip_towers as towers
from cutline.encoders import siglip_weights as weights
from cutline.encoders.hub import IMAGE_TOWER, SIGLIP2, TEXT_TOWER, model_file, revision_of
from cutline.encoders.tensors import StoredTensor, stored_tensors
from cutline.runtime.devices import Device, compile_network
from cutline.runtime.ops import Compiled, Input, Network, Precision

_GRAPH_VERSION = 2  # raise it when a tower changes, so that cached graphs are rebuilt
_PAD, _END = 0, 1


def tower_file(side: str) -> Path:
    """A safetensors file with the published weights of the `vision` or the `text` tower."""
    return model_file(SIGLIP2, {"vision": IMAGE_TOWER, "text": TEXT_TOWER}[side])


def square_pixels(images: Sequence[Image.Image]) -> np.ndarray:
    """uint8 [images, 224, 224, 3]"""
    size = towers.SIDE_PX, towers.SIDE_PX
    return np.stack([np.asarray(image.resize(size, Image.Resampling.BILINEAR)) for image in images])


class Siglip:
    """Images and text in one space. Each tower is downloaded and loaded when it is first used."""

    name = SIGLIP2
    side_px = towers.SIDE_PX

    def __init__(
        self, device: Device = "cpu", precision: Precision | None = None, merge: bool = True
    ) -> None:
        self._device, self._precision, self._merge = device, precision, merge
        self._towers: dict[tuple[str, bool], Compiled] = {}
        self._compiling = threading.Lock()
        self.batch_size = 64 if device == "cuda" else 1  # on a CPU, one image to each core is best

    @property
    def workers(self) -> int:
        return self._tower("vision", self._merge).streams

    def encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        pixels = square_pixels(images)
        tower, size = self._tower("vision", self._merge), self.batch_size
        return np.concatenate([tower(pixels[i : i + size])[0] for i in range(0, len(pixels), size)])

    def encode_text(self, texts: Sequence[str]) -> np.ndarray:
        """A text longer than the tower reads is the sum of its windows."""
        room, vectors = towers.TEXT_TOKENS - 1, np.zeros((len(texts), towers.WIDTH), np.float32)
        windows = [
            (row, ids[start : start + room])
            for row, ids in enumerate(self.tokenize(texts))
            for start in range(0, max(len(ids), 1), room)
        ]
        for short in (True, False):
            if some := [w for w in windows if (len(w[1]) < towers.SHORT_TEXT_TOKENS) == short]:
                rows, ids = zip(*some, strict=True)
                embedded = self.embedded(ids)  # first, so that no download holds the towers' lock
                tower = self._tower("text", merge=short and self._merge)
                np.add.at(vectors, list(rows), tower(embedded)[0])
        return vectors

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return self._tokenizer.encode([text.lower() for text in texts])

    def embedded(self, windows: Sequence[Sequence[int]]) -> np.ndarray:
        """What the text tower reads: [windows, 64, 768]."""
        padded = [[*ids, _END] + [_PAD] * (towers.TEXT_TOKENS - 1 - len(ids)) for ids in windows]
        return self._token_table[np.roll(padded, 1, axis=1)]

    @cached_property
    def _token_table(self) -> StoredTensor:
        return stored_tensors(tower_file("text"))[weights.TOKEN_TABLE]  # 786 MB

    @cached_property
    def _tokenizer(self) -> Any:
        from sentencepiece import SentencePieceProcessor

        return SentencePieceProcessor(model_file=str(model_file(self.name, "tokenizer.model")))

    def _tower(self, side: str, merge: bool) -> Compiled:
        with self._compiling:
            if (side, merge) not in self._towers:
                self._towers[side, merge] = self._compile(side, merge)
            return self._towers[side, merge]

    def _compile(self, side: str, merge: bool) -> Compiled:
        def build() -> Network:
            known = weights.read([tower_file(side), weights.MERGING], side)
            if side == "text":
                kept = towers.KEPT_TEXT if merge else {}
                return towers.network(towers.TextTower, weights.for_text(known), kept)
            kept = towers.KEPT_PATCHES if merge else {}
            return towers.network(towers.ImageTower, weights.for_images(known), kept)

        argument = Input((-1, towers.TEXT_TOKENS, towers.WIDTH))
        if side == "vision":
            batch = 1 if self.batch_size == 1 else -1
            argument = Input((batch, self.side_px, self.side_px, 3), "uint8")
        cache_name = (
            f"siglip2-{revision_of(self.name)}-{side}-{'merged' if merge else 'whole'}"
            f"-{_GRAPH_VERSION}"
        )
        return compile_network(
            build, [argument], self._device, self._precision, cache_name, rough=True
        )
