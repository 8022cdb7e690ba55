"""The operations that our networks are made of. Tensors also support `+`, `-`, `*` and `/`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np

Tensor = Any  # a node of an OpenVINO graph, or a torch tensor
Precision = Literal["int8", "bfloat16", "float32"]
Span = tuple[float, float]  # from below 0 to above it
ANY: Span = -np.inf, np.inf
WIDE: Span = -1e30, 1e30  # as ANY, but a row's faint numbers matter little beside its largest


@dataclass(frozen=True)
class Input:
    """One argument of a network. A size of -1 may differ from call to call."""

    shape: tuple[int, ...]
    dtype: str = "float32"


class Ops(Protocol):
    """Weights are passed as the same numpy arrays on every call, so a backend may keep them.

    Whatever reduces, reduces the last axis and keeps it.
    """

    def constant(self, array: np.ndarray) -> Tensor: ...
    def to_float(self, x: Tensor) -> Tensor: ...
    def linear(
        self, x: Tensor, weight: np.ndarray, bias: np.ndarray | None = None, span: Span = ANY
    ) -> Tensor:
        """`x` seldom leaves `span`. The more that tells, the less int8 has to measure."""

    def linears(
        self, x: Tensor, weight: np.ndarray, sizes: Sequence[int], span: Span = ANY
    ) -> Sequence[Tensor]:
        """`linear`, with its outputs in parts of these sizes."""

    def matmul(self, a: Tensor, b: Tensor) -> Tensor: ...
    def standardise(self, x: Tensor, eps: float) -> Tensor:
        """Layer normalisation with no gain or offset."""

    def rms_norm(self, x: Tensor, eps: float) -> Tensor:
        """Division by the root mean square, with no gain."""

    def attention(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor = None) -> Tensor:
        """[batch, heads, tokens, width] each; `bias` is added to the logits."""

    def gelu(self, x: Tensor) -> Tensor: ...
    def silu(self, x: Tensor) -> Tensor: ...
    def sigmoid(self, x: Tensor) -> Tensor: ...
    def tanh(self, x: Tensor) -> Tensor: ...
    def exp(self, x: Tensor) -> Tensor: ...
    def log(self, x: Tensor) -> Tensor: ...
    def softmax(self, x: Tensor) -> Tensor: ...
    def sum(self, x: Tensor) -> Tensor: ...
    def min(self, x: Tensor) -> Tensor: ...
    def where_less(self, a: Tensor, b: Tensor, x: Tensor, otherwise: float) -> Tensor: ...
    def top(self, x: Tensor, count: int) -> Tensor:
        """The places of the largest values, largest first."""

    def take(self, x: Tensor, places: Tensor) -> Tensor:
        """[batch, rows, width] and [batch, count] -> [batch, count, width]"""

    def mean(self, x: Tensor, axes: Sequence[int]) -> Tensor: ...
    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor: ...
    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        """A size of 0 keeps that of the same axis."""

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor: ...
    def slice(self, x: Tensor, axis: int, start: int, stop: int) -> Tensor: ...


Network = Callable[..., Sequence[Tensor]]  # (ops, *inputs) -> outputs


class Compiled(Protocol):
    """A network that is ready to run, from any number of threads."""

    streams: int  # how many calls at once keep the device busy

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]: ...
