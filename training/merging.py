"""Train the projections that merge SigLIP's tokens: python training/merging.py FOLDER_OF_PICTURES

The published weights stay as they are. The image tower's projections learn, on these pictures, to
bring its vector near the unmerged tower's. The text tower's is only fitted, to the caption bank:
training it further does harm. Afterwards, raise the graph version in `encoders/siglip.py`.
"""

import argparse
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from torch.nn import functional

from cutline.cli.messages import progress_bar
from cutline.encoders import batches, siglip_weights
from cutline.encoders import siglip_towers as towers
from cutline.encoders.merging import PLACE_WIDTH, Tokens
from cutline.encoders.siglip import Siglip, square_pixels, tower_file
from cutline.encoders.siglip_towers import LAYERS, WIDTH
from cutline.formats import Report, find_images, load_image
from cutline.progress import Progress
from cutline.runtime.ops import ANY, Span, Tensor
from cutline.runtime.torch_backend import EagerOps, has_bfloat16
from starter import bank_records

BATCH, LEARNING_RATE = 4, 2e-3
PROBED = 160  # examples whose gradients give the projections their start
HARDEST = 1.5  # a step drops up to this many times the usual number of tokens
EVERY_CAPTION = 14


class Learning(EagerOps):
    """A weight may be a parameter. The stream stays in float32 while products are halved."""

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor = None, span: Span = ANY) -> Tensor:
        if isinstance(weight, torch.Tensor):
            return functional.linear(x, weight)
        return super().linear(x, weight, bias).float()


@dataclass(frozen=True)
class Split:
    """A tower in two parts. What comes before its first merge is worked out only once."""

    tower: towers.Tower
    kept: Mapping[int, int]

    def named(self, projections: Iterable[Tensor]) -> dict[str, Tensor]:
        names = (f"encoder.layers.{layer}.merge.weight" for layer in self.kept)
        return dict(zip(names, projections, strict=True))

    def lower(self, inputs: np.ndarray) -> Tensor:
        tower, tokens = self.tower, self.tower.start(torch.tensor(inputs))
        for layer in range(min(self.kept)):
            tokens = tower.mlp_half(tower.attention_half(tokens, layer), layer)
        return tower.attention_half(tokens, min(self.kept)).values

    def upper(self, x: Tensor, kept: Mapping[int, int]) -> tuple[Tensor, list[Tensor]]:
        """The unit vectors, and the stream at each place where it can be merged."""
        tokens, streams = Tokens(x, x.shape[1]), []
        for layer in range(min(self.kept), LAYERS):
            tokens = self.tower.attention_half(tokens, layer) if streams else tokens
            streams += [tokens.values] * (layer in self.kept)
            tokens = self.tower.mlp_half(tokens, layer, kept.get(layer))
        return functional.normalize(self.tower.finish(tokens)), streams


def first_projections(split: Split, starts: Tensor) -> Iterator[Tensor]:
    """Places in the metric of the vector's gradient; lightness by regression on its size."""
    probes = []
    for x in starts.split(BATCH):
        vectors, streams = split.upper(x.float().requires_grad_(), {})
        slopes = torch.autograd.grad((vectors * torch.randn_like(vectors)).sum(), streams)
        probes.append([(x.detach(), slope) for x, slope in zip(streams, slopes, strict=True)])
    for probed in zip(*probes, strict=True):
        x, slopes = map(torch.cat, zip(*probed, strict=True))
        sizes = (slopes.square().sum(2) * x.var(2) + 1e-12).log()
        sizes = (sizes - sizes.mean(1, keepdim=True)).flatten()
        standard = functional.layer_norm(x, (WIDTH,)).flatten(0, 1)
        spread, shared = standard.T.cov(), standard.T @ sizes / len(sizes)
        weight = torch.linalg.solve(spread + 0.01 * torch.eye(WIDTH), shared)
        strengths, ways = torch.linalg.eigh(functional.normalize(slopes.flatten(0, 1)).T.cov())
        metric = ways * strengths.clamp(min=0).sqrt()
        variances, axes = torch.linalg.eigh(metric.T @ spread @ metric)
        places = (metric @ axes)[:, -PLACE_WIDTH:] * 8 / variances.sum().sqrt()
        yield torch.column_stack([places, -0.6 * weight, torch.zeros(WIDTH)]).T.contiguous()


def for_text(encoder: Siglip, ops: Learning) -> dict[str, Tensor]:
    weights = siglip_weights.for_text(siglip_weights.read([tower_file("text")], "text"))
    split = Split(towers.TextTower(ops, weights), towers.KEPT_TEXT)
    texts = encoder.tokenize([record.captions[0] for record in bank_records()][::EVERY_CAPTION])
    short = [ids for ids in texts if len(ids) < towers.SHORT_TEXT_TOKENS]
    return split.named(first_projections(split, split.lower(encoder.embedded(short))))


def for_images(
    encoder: Siglip, ops: Learning, pictures: Sequence[Path], progress: Progress
) -> dict[str, Tensor]:
    weights = siglip_weights.for_images(siglip_weights.read([tower_file("vision")], "vision"))
    split = Split(towers.ImageTower(ops, weights), towers.KEPT_PATCHES)
    lessons = []
    for images in batches(map(load_image, pictures), BATCH):
        x = split.lower(square_pixels(images))
        lessons.append((x.half(), split.upper(x, {})[0]))
        progress("Encoding", len(lessons) * BATCH, len(pictures))
    starts, targets = map(torch.cat, zip(*lessons, strict=True))
    order, whole = torch.randperm(len(starts)), starts.shape[1]
    projections = [p.requires_grad_() for p in first_projections(split, starts[order[:PROBED]])]
    split.tower.weights = {**weights, **split.named(projections)}

    optimiser, steps = torch.optim.Adam(projections, betas=(0.9, 0.98)), order.split(BATCH)
    for step, rows in enumerate(steps):
        rate = min((step + 1) / 20, 1 - step / len(steps))
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate
        harder = float(torch.empty(1).uniform_(1, HARDEST))
        kept = {layer: round(whole - harder * (whole - n)) for layer, n in split.kept.items()}
        vectors, _ = split.upper(starts[rows].float(), kept)
        optimiser.zero_grad()
        (1 - (vectors * targets[rows]).sum(1).mean()).backward()
        torch.nn.utils.clip_grad_norm_(projections, 0.01)
        optimiser.step()
        progress("Training", step + 1, len(steps))
    return split.named(projections)


def save(sides: Mapping[str, Mapping[str, Tensor]]) -> None:
    """They are stored unrotated, as the published weights are."""
    back = siglip_weights.rotation().T
    tensors = {
        f"{side}_model.{name}": (projection.detach().numpy() @ back).astype(np.float16)
        for side, named in sides.items()
        for name, projection in named.items()
    }
    save_file(tensors, siglip_weights.MERGING)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="a few thousand photographs: coco/train")
    pictures = list(find_images([parser.parse_args().pictures], Report()))
    torch.manual_seed(0)
    encoder, ops = Siglip(), Learning("cpu", halved=has_bfloat16("cpu"))
    with progress_bar() as progress:
        text = for_text(encoder, ops)
        save({"text": text, "vision": for_images(encoder, ops, pictures, progress)})


if __name__ == "__main__":
    main()
