"""Fit the tagger. Every term starts from its text vector, so that unseen ones can be found too."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from cutline.tagging.tagger import Tagger

_OWN_ROW_USES = 2  # a term that is used this often also gets weights of its own
_START_GAIN, _START_BIAS = 100.0, -13.0
_BATCH = 256
_RATES, _DECAY = [5e-4, 3e-2, 3e-2], 0.1  # a rate each for the shared map, own rows and the rest


def train_tagger(
    terms: Sequence[str],
    term_vectors: np.ndarray,
    vectors: np.ndarray,
    targets: sparse.csr_array,
    device: str = "cpu",
    epochs: int = 5,
) -> Tagger:
    """`targets` is [pictures, terms], from 0 to 1. All vectors have length 1.

    A term's row is its text vector under a map that all terms share, plus weights of its own. Its
    bias follows from its text vector and from how often it is used. Unused terms are left out of
    the loss, which would only teach that they never occur.
    """
    torch.manual_seed(0)

    def moved(array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=device)

    def zeros(*shape: int) -> torch.Tensor:
        return torch.zeros(shape, device=device, requires_grad=True)

    mean, uses = vectors.mean(0), np.asarray((targets > 0).sum(0))
    owners, width = np.flatnonzero(uses >= _OWN_ROW_USES), vectors.shape[1]
    used = np.concatenate([owners, np.flatnonzero((uses > 0) & (uses < _OWN_ROW_USES))])
    images, texts = moved(vectors - mean), moved(term_vectors - term_vectors.mean(0))
    priors = moved(np.stack([np.ones(len(terms)), np.log(uses + 0.5), 20 * term_vectors @ mean], 1))
    priors[:, 2] -= priors[:, 2].mean()
    shared, rows, biases = zeros(width, width), zeros(len(owners), width), zeros(len(owners))
    prior_weights = moved(np.array([_START_BIAS, 1, 1])).requires_grad_()
    gain = zeros(1)

    def text_map() -> torch.Tensor:
        return _START_GAIN * (torch.eye(width, device=device) * gain.exp() + shared)

    groups = [([shared], _DECAY), ([rows], _DECAY), ([biases, prior_weights, gain], 0)]
    optimiser = torch.optim.AdamW(
        [{"params": params, "weight_decay": strength} for params, strength in groups], eps=1e-4
    )
    steps = epochs * -(-len(images) // _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _RATES, steps, pct_start=0.1, cycle_momentum=False
    )
    used_texts, used_priors, wanted = texts[used], priors[used], moved(targets[:, used].toarray())
    for _ in range(epochs):
        for batch in torch.randperm(len(images), device=device).split(_BATCH):
            logits = images[batch] @ text_map().T @ used_texts.T + used_priors @ prior_weights
            logits[:, : len(owners)] += functional.linear(images[batch], rows, biases)
            loss = functional.binary_cross_entropy_with_logits(
                logits, wanted[batch], reduction="sum"
            )
            optimiser.zero_grad()
            (loss / len(batch)).backward()
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        weight, bias = texts @ text_map(), priors @ prior_weights
        weight[owners] += rows
        bias[owners] += biases
    return Tagger(tuple(terms), weight.cpu().numpy(), bias.cpu().numpy(), mean)
