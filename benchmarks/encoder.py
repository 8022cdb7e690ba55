"""SigLIP 2 in Cutline beside transformers: accuracy against float32, speed against bfloat16.

    python benchmarks/encoder.py ../shared/data [--count 200]

All start from the same decoded pictures, and each is warmed up first.
"""

import argparse
from pathlib import Path

import numpy as np
from measure import in_turns, isolated, print_setting, print_table, seconds
from PIL import Image

from cutline.encoders import batches, ordered_map, unit
from cutline.encoders.siglip import SIGLIP2, Siglip

_TORCH_BATCH, _TIMED = 8, 32


def measured(encode, files):
    images, vectors = [Image.open(file).convert("RGB") for file in files], []
    list(encode(images[:_TORCH_BATCH]))
    taken = seconds(lambda: vectors.extend(encode(images)))
    return unit(np.concatenate(vectors)), taken / len(images)


def with_cutline(precision, merge, files):
    encoder = Siglip("cpu", precision, merge)
    workers = encoder.workers
    return measured(
        lambda images: ordered_map(encoder.encode, batches(images, 1), workers, 2 * workers), files
    )


def with_transformers(precision, files):
    import torch
    from transformers import AutoImageProcessor, SiglipVisionModel, logging

    logging.set_verbosity_error()  # or it lists the text tower's weights as unused
    kind = getattr(torch, precision)
    model = SiglipVisionModel.from_pretrained(SIGLIP2, dtype=kind)
    processor = AutoImageProcessor.from_pretrained(SIGLIP2)

    @torch.inference_mode()
    def encode(images):
        return (
            model(**processor(images, return_tensors="pt").to(kind)).pooler_output.float().numpy()
        )

    return measured(lambda images: map(encode, batches(images, _TORCH_BATCH)), files)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--count", type=int, default=200, help="pictures of coco/val")
    parser.add_argument("--precisions", nargs="+", default=["int8", "bfloat16", "float32"])
    options = parser.parse_args()
    files = sorted((options.data / "coco/val").iterdir())[: options.count]
    print_setting("torch", "transformers")
    runs = {f"transformers {p}": (with_transformers, p) for p in ("float32", "bfloat16")}
    runs |= {f"Cutline {p}": (with_cutline, p, True) for p in options.precisions}
    runs["Cutline int8, no merging"] = with_cutline, "int8", False
    results = {name: isolated(*run, files) for name, run in runs.items()}
    few = files[:_TIMED]
    timers = {name: lambda run=run: isolated(*run, few).value[1] for name, run in runs.items()}
    times, truth = in_turns(timers, 3), results["transformers float32"].value[0]
    pace, rows = times["transformers bfloat16"], []
    for name, ((vectors, _), _) in results.items():
        cosines, each_s = (vectors * truth).sum(1), times[name]
        accuracy = f"{cosines.mean():.4f}", f"{cosines.min():.4f}"
        rows.append([name, *accuracy, f"{1e3 * each_s:.1f}", f"{pace / each_s:.2f}"])
    headings = "Mean cosine", "Lowest", "ms an image", "Speed to transformers bfloat16"
    print_table([f"{len(files)} pictures", *headings], rows)


if __name__ == "__main__":
    main()
