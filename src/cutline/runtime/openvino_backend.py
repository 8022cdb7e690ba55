"""Trace a network into an OpenVINO graph, compile and cache that, and run it on the CPU."""

import contextlib
import ctypes
import functools
import hashlib
import mmap
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

import numkong
import numpy as np
import openvino as ov
import openvino.opset13 as op
import xxhash

from cutline.formats.files import replacing
from cutline.paths import cache_folder
from cutline.runtime.ops import ANY, WIDE, Input, Network, Precision, Span, Tensor

_VNNI = ("icelake", "alder", "sierra")  # NumKong's names for the int8 dot-product instructions
_LEVELS_BELOW_0 = 20
# A stream that meets a new shape repacks weights and outgrows buffers. Which call that is cannot be
# told, so memory is given back after these calls of each shape.
_TIDY_AT = 1, 2, 4, 8, 32
_MIXED = 32  # neighbours
_OPS_VERSION = 2  # raise it when `GraphOps` changes, so that cached graphs are rebuilt
_CHECKSUM_BYTES = 8
# Linux caches a file in folios as large as its writes or its read-ahead, and maps a folio whole.
# The biases that each call reads lie between the matrices, so large folios keep 250 MB resident.
_WRITE_BYTES = 1 << 16
_CHUNK_BYTES = 1 << 20


class GraphOps:
    """`Ops` that add nodes to a graph."""

    silu = staticmethod(op.swish)
    sigmoid = staticmethod(op.sigmoid)
    tanh = staticmethod(op.tanh)
    exp = staticmethod(op.exp)
    log = staticmethod(op.log)

    def __init__(self, precision: Precision) -> None:
        self._precision = precision

    def constant(self, array: np.ndarray) -> Tensor:
        return op.constant(np.ascontiguousarray(array, np.float32))

    def to_float(self, x: Tensor) -> Tensor:
        return op.convert(x, np.float32)

    def linear(
        self, x: Tensor, weight: np.ndarray, bias: np.ndarray | None = None, span: Span = ANY
    ) -> Tensor:
        if self._precision != "int8":
            y = op.matmul(x, self.constant(weight), False, True)
        elif span not in (ANY, WIDE):
            y = self._gridded(x, weight, *span)
        elif span == WIDE and not _has_vnni():
            y = self._mixed_and_gridded(x, weight)
        else:
            y = op.matmul(x, self._compressed(weight), False, True)
        return y if bias is None else y + self.constant(bias)

    def linears(
        self, x: Tensor, weight: np.ndarray, sizes: Sequence[int], span: Span = ANY
    ) -> Sequence[Tensor]:
        parts = np.split(weight, np.cumsum(sizes)[:-1])  # splitting the result would copy it
        return [self.linear(x, part, span=span) for part in parts]

    def _gridded(self, x: Tensor, weight: np.ndarray, low: float, high: float) -> Tensor:
        """With `x` on one grid of 256 levels. That is a third faster than measuring each group."""
        if high == np.inf:  # each row is scaled to fit, and 0 falls on a level
            fitting = -low * (255 / _LEVELS_BELOW_0 - 1)
            largest = op.reduce_max(x, [-1], True)
            scale = op.maximum(largest * self._number(1 / fitting), self._number(1))
            return self._gridded(x * (self._number(1) / scale), weight, low, fitting) * scale
        reach = np.abs(weight)
        if not _has_vnni():  # the products of two neighbours are added in 16 bits, and must fit
            reach = np.hstack([reach, np.abs(weight[:, :-1:2] + weight[:, 1::2])])
        step = np.maximum(reach.max(1, keepdims=True) / 127, 1e-12)
        levels = np.rint(weight / step)
        gridded = op.fake_quantize(x, *map(self._number, (low, high, 0, 255)), 256)
        product = self._int8_matmul if _has_vnni() else self._int8_convolution
        scales, offsets = step * (high - low) / 255, low * (levels * step).sum(1)
        return product(gridded, levels.astype(np.int8), scales, offsets)

    def _mixed_and_gridded(self, x: Tensor, weight: np.ndarray) -> Tensor:
        """Without VNNI, OpenVINO multiplies compressed weights as floats. So each row gets a grid
        of its own, after a Hadamard matrix has spread any huge number among its neighbours.
        """
        from scipy.linalg import hadamard

        mixer = hadamard(_MIXED, np.float32) / np.sqrt(_MIXED, dtype=np.float32)
        mixed = self.matmul(self.reshape(x, (-1, _MIXED)), self.constant(mixer))
        mixed = op.reshape(mixed, op.shape_of(x), False)
        scale = op.maximum(op.reduce_max(op.abs(mixed), [-1], True), self._number(1e-9))
        weight = (weight.reshape(-1, _MIXED) @ mixer).reshape(weight.shape)
        return self._gridded(mixed * (self._number(1) / scale), weight, -1, 1) * scale

    def _int8_matmul(
        self, x: Tensor, levels: np.ndarray, scales: np.ndarray, offsets: np.ndarray
    ) -> Tensor:
        matrix = self.to_float(op.constant(levels)) * self.constant(scales)
        return op.matmul(x, matrix, False, True) + self.constant(offsets)

    def _int8_convolution(
        self, x: Tensor, levels: np.ndarray, scales: np.ndarray, offsets: np.ndarray
    ) -> Tensor:
        """The same as a 1 x 1 convolution, which with only AVX2 is twice as fast."""
        outputs, inputs = levels.shape
        kernel = self.to_float(op.constant(levels[..., None, None]))
        kernel = kernel * self.constant(scales[..., None, None])
        row = self.transpose(self.reshape(x, (1, 1, -1, inputs)), (0, 3, 1, 2))
        y = op.convolution(row, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
        y = self.transpose(y + self.constant(offsets[None, :, None, None]), (0, 2, 3, 1))
        leading = self.slice(op.shape_of(x), 0, 0, -1)
        return op.reshape(y, self.concat([leading, op.constant(np.array([outputs]))], 0), False)

    def _number(self, value: float) -> Tensor:
        return self.constant(np.array([value]))

    def _compressed(self, weight: np.ndarray) -> Tensor:
        """The convert-subtract-multiply pattern that the CPU plugin runs as an int8 product."""
        low = np.minimum(weight.min(1, keepdims=True), 0)
        step = np.maximum((np.maximum(weight.max(1, keepdims=True), 0) - low) / 255, 1e-12)
        zero = np.rint(-low / step)
        levels = weight / step  # the rest in place: a first run's memory peaks here
        np.rint(levels, out=levels)
        levels += zero
        levels.clip(0, 255, out=levels)
        levels, zero = (self.to_float(op.constant(a.astype(np.uint8))) for a in (levels, zero))
        return (levels - zero) * self.constant(step)

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        return op.matmul(a, b, False, False)

    def standardise(self, x: Tensor, eps: float) -> Tensor:
        return op.mvn(x, op.constant([-1]), True, eps, "inside_sqrt")

    def rms_norm(self, x: Tensor, eps: float) -> Tensor:
        mean_square = op.reduce_mean(op.power(x, self._number(2)), [-1], True)
        return x * op.power(op.sqrt(mean_square + self._number(eps)), self._number(-1))

    def attention(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor = None) -> Tensor:
        width = key.get_output_partial_shape(0)[3].get_length()
        # OpenVINO would move a single number over to the keys, which may be many more.
        logits = op.matmul(query * self.constant(np.full(width, width**-0.5)), key, False, True)
        return self.matmul(op.softmax(logits if bias is None else logits + bias, 3), value)

    def gelu(self, x: Tensor) -> Tensor:
        return op.gelu(x, "tanh")

    def softmax(self, x: Tensor) -> Tensor:
        return op.softmax(x, -1)

    def sum(self, x: Tensor) -> Tensor:
        return op.reduce_sum(x, [-1], True)

    def min(self, x: Tensor) -> Tensor:
        return op.reduce_min(x, [-1], True)

    def where_less(self, a: Tensor, b: Tensor, x: Tensor, otherwise: float) -> Tensor:
        return op.select(op.less(a, b), x, self._number(otherwise))

    def top(self, x: Tensor, count: int) -> Tensor:
        return op.topk(x, count, -1, "max", "value").output(1)

    def take(self, x: Tensor, places: Tensor) -> Tensor:
        return op.gather(x, places, 1, batch_dims=1)

    def mean(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return op.reduce_mean(x, list(axes), True)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        is_last = axis == len(parts[0].get_output_partial_shape(0)) - 1
        return op.concat(list(parts), -1 if is_last else axis)  # only then is RoPE run as one node

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        return op.reshape(x, list(shape), True)

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return op.transpose(x, list(axes))

    def slice(self, x: Tensor, axis: int, start: int, stop: int) -> Tensor:
        return op.slice(x, [start], [stop], [1], [axis])


@functools.cache
def _core() -> ov.Core:
    return ov.Core()


def fastest_precision() -> Precision:
    """int8 where the processor has instructions for it, else bfloat16 likewise, else float32."""
    if numkong.get_capabilities().get("haswell"):  # AVX2
        return "int8"
    return "bfloat16" if _has_bfloat16() else "float32"


def _has_vnni() -> bool:
    return any(map(numkong.get_capabilities().get, _VNNI))


def _has_bfloat16() -> bool:
    return "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class CompiledGraph:
    """A compiled graph with one inference request for each thread that calls it."""

    def __init__(
        self,
        build: Callable[[], Network],
        inputs: Sequence[Input],
        precision: Precision | None,
        cache_name: str | None,
        rough: bool,
        one_stream: bool = False,
    ) -> None:
        precision = precision or fastest_precision()
        halved = precision == "bfloat16" or (precision == "int8" and rough and _has_bfloat16())
        config = {
            "PERFORMANCE_HINT": "THROUGHPUT",
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": "bf16" if halved else "f32",  # of all but int8 products
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": "128",
        }
        if precision == "float32" and numkong.get_capabilities().get("skylake"):
            # With AVX-512, OpenVINO 2026.5 runs some float32 layers as convolutions. When several
            # streams prepare those at once, one may give wrong results from then on.
            config["NUM_STREAMS"] = "1"
        cache = cache_file(cache_name, precision, inputs) if cache_name else None
        self._mapped = _intact(cache) if cache else None  # the model's weights lie here
        if self._mapped is None:
            traced = _traced(build, inputs, precision)
            _trim_heap()  # of the published weights
            self._model = _core().compile_model(traced, "CPU", config)
            del traced
            if cache:  # read back, it holds its weights once and not twice
                _keep(cache, self._model.export_model().getbuffer())
                self._mapped = _intact(cache)
        if self._mapped is not None:
            self._model = None
            _trim_heap()
            self._blob = ov.Tensor(self._mapped, shared_memory=True)
            config |= {"NUM_STREAMS": "1"} if one_stream else {}  # here, so that no cache keeps it
            self._model = _core().import_model(self._blob, "CPU", config)
        self._give_back()
        self.streams = int(self._model.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS"))
        self._local = threading.local()
        self._calls: Counter[Hashable] = Counter()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        if not hasattr(self._local, "request"):
            self._local.request = self._model.create_infer_request()
        outputs = list(self._local.request.infer(inputs, share_inputs=True).to_tuple())
        self._calls[shapes := tuple(array.shape for array in inputs)] += 1
        if self._mapped is not None and self._calls[shapes] in _TIDY_AT:
            self._give_back()
        return outputs

    def _give_back(self) -> None:
        """Without this the default method would hold a gigabyte that it no longer uses."""
        if self._mapped is not None and hasattr(mmap, "MADV_DONTNEED"):  # not on Windows
            # Any page that is needed again is read again.
            self._mapped._mmap.madvise(mmap.MADV_DONTNEED)  # type: ignore[attr-defined]
        _trim_heap()


def _trim_heap() -> None:
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _traced(
    build: Callable[[], Network], inputs: Sequence[Input], precision: Precision
) -> ov.Model:
    parameters = [op.parameter(list(i.shape), np.dtype(i.dtype)) for i in inputs]
    outputs = build()(GraphOps(precision), *parameters)
    return ov.Model([op.result(output) for output in outputs], parameters)


def cache_file(name: str, precision: Precision, inputs: Sequence[Input]) -> Path:
    """A compiled graph suits only the release and the processor that made it."""
    maker = _OPS_VERSION, ov.get_version(), _core().get_property("CPU", "FULL_DEVICE_NAME")
    digest = hashlib.sha256(repr((maker, numkong.get_capabilities(), inputs)).encode()).hexdigest()
    return cache_folder() / f"{name}-{precision}-{digest[:16]}.blob"


def _keep(path: Path, blob: memoryview) -> None:
    """OpenVINO would run a graph with damaged weights, so each ends with a checksum."""
    with contextlib.suppress(OSError):  # a read-only or full disk costs the next run a few seconds
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial, partial.open("wb") as file:
            file.writelines(
                blob[at : at + _WRITE_BYTES] for at in range(0, len(blob), _WRITE_BYTES)
            )
            file.write(xxhash.xxh3_64_digest(blob))


def _intact(path: Path) -> np.ndarray | None:
    """The graph, mapped; None if it is absent or damaged."""
    try:
        with path.open("rb") as file:
            if hasattr(os, "posix_fadvise"):
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)  # no read-ahead
            kept = np.memmap(file, np.uint8, "c")
            blob, checksum = kept[:-_CHECKSUM_BYTES], xxhash.xxh3_64()
            file.seek(0)
            for start in range(0, len(blob), _CHUNK_BYTES):  # through the map, all would stay
                checksum.update(file.read(min(_CHUNK_BYTES, len(blob) - start)))
            return blob if len(blob) and checksum.digest() == file.read() else None
    except (OSError, ValueError):  # absent or empty
        return None
