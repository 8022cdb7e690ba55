"""The training loop of every network that writes, with early stopping and resuming."""

import json
import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save

from cutline.formats.files import write_bytes
from cutline.runtime.devices import Device

Batch = TypeVar("Batch")
_CHECKPOINT_EVERY_S = 30.0
_WARM_UP_SHARE = 0.04


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    patience: int = 2  # epochs without a better validation loss before it stops
    weight_decay: float = 0.05


@dataclass(frozen=True)
class Trained:
    weights: dict[str, np.ndarray]
    epochs: int
    validation_loss: float  # infinite when nothing was held out
    resumed: bool


class Network(torch.nn.Module, Generic[Batch]):
    """Whatever is random in training, such as dropout, must come from torch's generator."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.device = torch.device("cuda" if device == "cuda" else "cpu")

    def loss(self, batch: Batch) -> tuple[torch.Tensor, int]:
        """A mean, and of how many things."""
        raise NotImplementedError

    def rate_of(self, parameter: str) -> float:
        """As a share of the schedule's learning rate."""
        return 1.0

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)


@dataclass(frozen=True)
class Checkpoint:
    """One network's progress. It counts only for a run of the same `identity`."""

    path: Path
    identity: str
    guard: Callable[[], AbstractContextManager[Any]] = nullcontext  # held while it is written

    def save(self, tensors: dict[str, torch.Tensor], state: dict[str, float]) -> None:
        data = save(tensors, {"identity": self.identity, "state": json.dumps(state)})
        with self.guard():
            self.path.parent.mkdir(exist_ok=True)
            write_bytes(self.path, data)

    def load(self) -> tuple[dict[str, torch.Tensor], dict[str, float]] | None:
        if not self.path.exists():
            return None
        with safe_open(self.path, "pt") as file:
            if file.metadata()["identity"] != self.identity:
                return None
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
            return tensors, json.loads(file.metadata()["state"])


def batches_by_length(
    lengths: Sequence[float], tokens: int, random: np.random.Generator
) -> list[np.ndarray]:
    """Rows of like length, in random order. How many batches there are never varies."""
    sizes = np.array(lengths)
    order = np.lexsort((random.random(len(sizes)), sizes))
    batches = np.split(order, np.flatnonzero(np.diff(np.cumsum(sizes[order]) // tokens)) + 1)
    return [batches[at] for at in random.permutation(len(batches)) if len(batches[at])]


class Trainer(Generic[Batch]):
    def __init__(
        self, network: Network[Batch], schedule: Schedule, checkpoint: Checkpoint | None = None
    ) -> None:
        self._network, self._schedule = network.to(network.device), schedule
        self._checkpoint = checkpoint
        groups: dict[tuple[float, float], list[torch.Tensor]] = {}
        for name, weights in network.named_parameters():
            decay = schedule.weight_decay if weights.ndim > 1 else 0
            groups.setdefault((network.rate_of(name), decay), []).append(weights)
        self._optimiser = torch.optim.AdamW(
            [{"params": p, "share": share, "weight_decay": d} for (share, d), p in groups.items()],
            betas=(0.9, 0.98),
            fused=True,
        )
        self._best: dict[str, torch.Tensor] = {}
        self._state = {"step": 0, "best_loss": math.inf, "best_epoch": 0, "epochs": 0}

    def run(
        self,
        batches_of: Callable[[np.random.Generator], Sequence[Batch]],
        validation: Sequence[Batch] = (),
        progress: Callable[[int, int], None] = lambda step, steps: None,
    ) -> Trained:
        """`batches_of` gives one epoch's. Returns the weights of the epoch that validated best."""
        schedule, resumed = self._schedule, self._resume()
        state, due = self._state, time.monotonic() + _CHECKPOINT_EVERY_S
        for epoch in range(int(state["epochs"]), schedule.epochs):
            if epoch - state["best_epoch"] >= schedule.patience:
                break
            batches = batches_of(np.random.default_rng(epoch))
            total = len(batches) * schedule.epochs
            for batch in batches[int(state["step"]) - epoch * len(batches) :]:
                self._step(batch, total)
                progress(int(state["step"]), total)
                if time.monotonic() > due:
                    self._save()
                    due = time.monotonic() + _CHECKPOINT_EVERY_S
            loss = self.loss(validation) if validation else math.inf
            state["epochs"] = epoch + 1
            if loss <= state["best_loss"]:
                state.update(best_loss=loss, best_epoch=epoch + 1)
                self._best = {n: t.clone() for n, t in self._network.state_dict().items()}
        self._save()
        weights = {name: tensor.cpu().numpy() for name, tensor in self._best.items()}
        return Trained(weights, int(state["best_epoch"]), state["best_loss"], resumed)

    @torch.no_grad()
    def loss(self, batches: Sequence[Batch]) -> float:
        self._network.eval()
        losses, counts = zip(*map(self._network.loss, batches), strict=True)
        return float(np.average([float(loss) for loss in losses], weights=counts))

    def _step(self, batch: Batch, total: int) -> None:
        step = int(self._state["step"])
        torch.manual_seed(step)  # a resumed run is the run that would have been
        rate = min((step + 1) / (_WARM_UP_SHARE * total + 1), 1, 1.6 * (1 - step / total))
        for group in self._optimiser.param_groups:
            group["lr"] = self._schedule.learning_rate * rate * group["share"]
        self._network.train()
        self._optimiser.zero_grad()
        self._network.loss(batch)[0].backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
        self._optimiser.step()
        self._state["step"] += 1

    def _save(self) -> None:
        if self._checkpoint is None:
            return
        groups = {"now": self._network.state_dict(), "best": self._best}
        groups |= {str(at): s for at, s in self._optimiser.state_dict()["state"].items()}
        flat = {
            f"{g}/{n}": t.cpu().clone() for g, named in groups.items() for n, t in named.items()
        }
        self._checkpoint.save(flat, self._state)

    def _resume(self) -> bool:
        if self._checkpoint is None or (saved := self._checkpoint.load()) is None:
            return False
        groups: dict[str, dict[str, torch.Tensor]] = {}
        for key, tensor in saved[0].items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor
        self._network.load_state_dict(groups.pop("now"))
        self._best, self._state = groups.pop("best", {}), saved[1]
        moments = {int(at): named for at, named in groups.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        return True
