"""One step of an LSTM language model on the runtime, as beam search calls it."""

from collections.abc import Mapping, Sequence

import numpy as np

from cutline.methods.isia.beam import Step
from cutline.runtime import Device, Input, Network, Ops, Tensor, compile_network

_OFFERS = 48  # words a step; only these leave the device
_ROWS_MULTIPLE = 4  # the CPU prepares kernels for each number of rows that it meets


def lstm_cell(
    ops: Ops, weights: Mapping[str, np.ndarray], x: Tensor, hidden: Tensor, cell: Tensor
) -> tuple[Tensor, Tensor]:
    """The next hidden and cell state, from the weights of a `torch.nn.LSTM` named `lstm`."""
    size = weights["lstm.weight_hh_l0"].shape[1]
    gates = ops.linear(x, weights["lstm.weight_ih_l0"], weights["lstm.bias_ih_l0"])
    gates = gates + ops.linear(hidden, weights["lstm.weight_hh_l0"], weights["lstm.bias_hh_l0"])
    admit, keep, new, show = (ops.slice(gates, 1, i * size, (i + 1) * size) for i in range(4))
    cell = ops.sigmoid(keep) * cell + ops.sigmoid(admit) * ops.tanh(new)
    return ops.sigmoid(show) * ops.tanh(cell), cell


def compile_step(
    network: Network, embedding: np.ndarray, state_widths: Sequence[int], device: Device
) -> Step:
    """`network(ops, embedded, *state)` returns logits, then the state that changes.

    State beyond what it returns, such as what it knows of the picture, is carried along.
    """
    vocabulary, count = len(embedding), min(len(embedding), _OFFERS)

    def offering(ops: Ops, logit_bias: Tensor, *arguments: Tensor) -> list[Tensor]:
        logits, *changed = network(ops, *arguments)
        offers = ops.top(logits + logit_bias, count)
        chances = ops.take(ops.reshape(ops.softmax(logits), (-1, vocabulary, 1)), offers)
        return [offers, chances, *changed]

    inputs = [Input((-1, width)) for width in (embedding.shape[1], *state_widths)]
    compiled = compile_network(lambda: offering, [Input((vocabulary,)), *inputs], device)

    def step(
        tokens: np.ndarray, state: list[np.ndarray], logit_bias: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        rows = np.arange(len(tokens) + -len(tokens) % _ROWS_MULTIPLE) % len(tokens)
        outputs = compiled(logit_bias, embedding[tokens[rows]], *(part[rows] for part in state))
        offers, chances, *changed = (output[: len(tokens)] for output in outputs)
        return offers, np.log(chances[..., 0] + 1e-30), [*changed, *state[len(changed) :]]

    return step
