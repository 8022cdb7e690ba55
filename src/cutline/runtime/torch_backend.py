"""Run a network eagerly on torch: the CUDA path."""

from collections.abc import Sequence

import numkong
import numpy as np
import torch
from torch.nn import functional

from cutline.runtime.ops import ANY, Network, Precision, Span, Tensor

_CHUNK_ROWS = 65_536  # turned into floats at a time


class EagerOps:
    """`Ops` that compute at once. Weights move to the device on first use."""

    silu = staticmethod(functional.silu)
    sigmoid = staticmethod(torch.sigmoid)
    tanh = staticmethod(torch.tanh)
    exp = staticmethod(torch.exp)
    log = staticmethod(torch.log)

    def __init__(self, device: str, halved: bool) -> None:
        self._device = torch.device(device)
        self._dtype = torch.bfloat16 if halved else torch.float32
        self._weights: dict[int, tuple[np.ndarray, Tensor]] = {}

    def constant(self, array: np.ndarray) -> Tensor:
        if id(array) not in self._weights:  # the array is held too, so that its id stays its own
            self._weights[id(array)] = array, self.moved(array)
        return self._weights[id(array)][1]

    def moved(self, array: np.ndarray) -> Tensor:
        x = torch.tensor(array, device=self._device)
        return self.to_float(x) if x.is_floating_point() else x

    def to_float(self, x: Tensor) -> Tensor:
        return x.to(self._dtype)

    def linear(
        self, x: Tensor, weight: np.ndarray, bias: np.ndarray | None = None, span: Span = ANY
    ) -> Tensor:
        offset = None if bias is None else self.constant(bias)
        return functional.linear(self.to_float(x), self.constant(weight), offset)

    def linears(
        self, x: Tensor, weight: np.ndarray, sizes: Sequence[int], span: Span = ANY
    ) -> Sequence[Tensor]:
        return self.linear(x, weight).split(list(sizes), -1)

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        return a.float() @ b.float()  # distances are differences of these products

    def standardise(self, x: Tensor, eps: float) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], eps=eps)

    def rms_norm(self, x: Tensor, eps: float) -> Tensor:
        return functional.rms_norm(x, x.shape[-1:], eps=eps)

    def attention(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor = None) -> Tensor:
        return functional.scaled_dot_product_attention(
            query.expand(len(key), -1, -1, -1).to(key),
            key,
            value,
            None if bias is None else bias.to(key),
        )

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x, approximate="tanh")

    def softmax(self, x: Tensor) -> Tensor:
        return x.softmax(-1, torch.float32)

    def sum(self, x: Tensor) -> Tensor:
        return x.sum(-1, keepdim=True, dtype=torch.float32)

    def min(self, x: Tensor) -> Tensor:
        return x.amin(-1, keepdim=True)

    def where_less(self, a: Tensor, b: Tensor, x: Tensor, otherwise: float) -> Tensor:
        return torch.where(a < b, x, otherwise)

    def top(self, x: Tensor, count: int) -> Tensor:
        return x.topk(count).indices

    def take(self, x: Tensor, places: Tensor) -> Tensor:
        return x.take_along_dim(places[..., None].long(), 1)

    def mean(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return x.mean(tuple(axes), keepdim=True)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return torch.cat(list(parts), axis)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        return x.reshape([size or x.shape[axis] for axis, size in enumerate(shape)])

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return x.permute(*axes)

    def slice(self, x: Tensor, axis: int, start: int, stop: int) -> Tensor:
        return x.narrow(axis, start, stop - start)


class EagerNetwork:
    def __init__(self, network: Network, device: str, precision: Precision | None) -> None:
        self._network = network
        self._ops = EagerOps(device, halved=device == "cuda" and precision != "float32")
        self.streams = min(torch.get_num_threads(), 4) if device == "cuda" else 1

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with torch.inference_mode():
            outputs = self._network(self._ops, *map(self._ops.moved, inputs))
            return [(y.float() if y.is_floating_point() else y).cpu().numpy() for y in outputs]


class ResidentRows:
    """int8 rows that stay on the device, to be searched there."""

    def __init__(self, rows: np.ndarray, scales: np.ndarray, device: str) -> None:
        self._scales = torch.tensor(scales.copy(), device=device)
        starts = range(0, len(rows), _CHUNK_ROWS)
        self._chunks = [torch.tensor(rows[at : at + _CHUNK_ROWS], device=device) for at in starts]

    def best(self, queries: np.ndarray, count: int, hidden: np.ndarray | None) -> np.ndarray:
        """For each int8 query, the places of its `count` best rows. Of equals the first lead."""
        asked = torch.tensor(queries, device=self._scales.device).float()  # holds the sums exactly
        scores = torch.cat([asked @ chunk.float().T for chunk in self._chunks], 1) * self._scales
        if hidden is not None:
            scores[:, hidden] = -torch.inf
        floor = scores.topk(count).values[:, -1:]
        above, level = scores > floor, scores == floor
        room = count - above.sum(1, keepdim=True)
        chosen = above | (level & (level.cumsum(1, dtype=torch.int32) <= room))
        return chosen.nonzero()[:, 1].view(-1, count).cpu().numpy()


def has_bfloat16(device: str) -> bool:
    """Whether torch should autocast to bfloat16: on a card, or with AVX-512 BF16 instructions."""
    return device == "cuda" or bool(numkong.get_capabilities().get("genoa"))
