"""How often a search of coco/test by a picture's caption puts that picture first.

    python benchmarks/search_recall.py ../shared/data WORK

The query is each picture's first caption. The peer is transformers' SigLIP 2 in float32. Its
vectors and Cutline's stay in WORK, so only the first run takes minutes.
"""

import argparse
import json
import os
from pathlib import Path

import numpy as np
from measure import print_setting, print_table
from PIL import Image

from cutline.encoders import batches, unit
from cutline.encoders.hub import SIGLIP2
from cutline.search import PictureIndex


def first_captions(data):
    coco = json.loads((data / "coco/test.json").read_text("utf-8"))
    captions = {row["image_id"]: row["caption"] for row in reversed(coco["annotations"])}
    return {data / "coco/test" / row["file_name"]: captions[row["id"]] for row in coco["images"]}


def float32_vectors(captions):
    import torch
    from transformers import AutoModel, AutoProcessor

    model = AutoModel.from_pretrained(SIGLIP2, dtype=torch.float32)
    processor = AutoProcessor.from_pretrained(SIGLIP2)
    padding = {"padding": "max_length", "max_length": 64, "truncation": True}  # as it was trained
    images, texts = [], []
    with torch.inference_mode():
        for files in batches(captions, 8):
            pictures = [Image.open(file).convert("RGB") for file in files]
            lowered = [captions[file].lower() for file in files]
            output = model(**processor(pictures, lowered, return_tensors="pt", **padding))
            images.append(output.image_embeds.numpy())
            texts.append(output.text_embeds.numpy())
    return {"images": unit(np.concatenate(images)), "texts": unit(np.concatenate(texts))}


def peer_ranks(captions, file):
    if not file.exists():
        np.savez(file, **float32_vectors(captions))
    vectors = np.load(file)
    cosines = vectors["texts"] @ vectors["images"].T
    return (cosines >= cosines.diagonal()[:, None]).sum(1)


def our_ranks(captions, folder):
    with PictureIndex(folder, read_text="never") as index:
        found = ([hit.image for hit in index.search(text, 10)] for text in captions.values())
        return np.array([[*hits, f].index(f) + 1 for f, hits in zip(captions, found, strict=True)])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    os.environ["CUTLINE_PICTURE_CACHE"] = str(options.work)
    print_setting("torch", "transformers")
    captions = first_captions(options.data)
    peer = peer_ranks(captions, options.work / "float32.npz")
    ours = our_ranks(captions, options.data / "coco/test")
    print_table(
        [f"{len(captions)} pictures", "First", "In the first 5", "In the first 10"],
        [
            [name, *(f"{np.mean(ranks <= k):.1%}" for k in (1, 5, 10))]
            for name, ranks in {"Cutline": ours, "transformers, float32": peer}.items()
        ],
    )
    gain = (ours == 1).astype(int) - (peer == 1)
    margin = 196 * gain.std(ddof=1) / np.sqrt(len(gain))
    print(f"\nFirst, less the peer's: {100 * gain.mean():+.1f} points (95%: ±{margin:.1f})")


if __name__ == "__main__":
    main()
