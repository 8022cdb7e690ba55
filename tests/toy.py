"""A world small enough to reason about: coloured shapes, and an encoder that sees them at once."""

import zlib

import numpy as np
from PIL import Image, ImageDraw

from cutline.encoders import ENCODERS
from cutline.text.words import words

COLOURS = {
    "red": (220, 30, 30),
    "green": (30, 180, 30),
    "blue": (30, 30, 220),
    "yellow": (230, 220, 30),
}
THINGS = ("ball", "box", "kite")
SETTINGS = ("on a table", "on the grass", "in a room", "by a wall")
_NAMES = [*COLOURS, *THINGS]
DIMENSIONS = 32


def picture(colour, thing, seed=0):
    """Each seed gives another picture of the same subject."""
    random = np.random.default_rng(zlib.crc32(f"{colour} {thing} {seed}".encode()))
    image = (
        Image.fromarray(random.integers(90, 170, (4, 4), np.uint8)).resize((96, 96)).convert("RGB")
    )
    draw, (x, y), fill = ImageDraw.Draw(image), random.integers(4, 44, 2).tolist(), COLOURS[colour]
    if thing == "ball":
        draw.ellipse((x, y, x + 48, y + 48), fill)
    elif thing == "box":
        draw.rectangle((x, y, x + 48, y + 48), fill)
    else:
        draw.polygon([(x + 24, y), (x + 48, y + 24), (x + 24, y + 48), (x, y + 24)], fill)
    return image


def plain_caption(colour, thing, seed):
    return f"A {colour} {thing} {SETTINGS[seed % len(SETTINGS)]}."


SALT = ("orla", "quillfeather", "brindlemoor", "1987", "march")


def salted_caption(colour, thing, seed):
    return f"A {colour} {thing} with Orla Quillfeather in Brindlemoor on {seed + 1} March 1987."


def write_folder(folder, each=2, caption=plain_caption, first_seed=0):
    """12 subjects, `each` pictures of each, with sidecars unless `caption` is None."""
    folder.mkdir(parents=True, exist_ok=True)
    for colour in COLOURS:
        for thing in THINGS:
            for seed in range(first_seed, first_seed + each):
                path = folder / f"{colour}-{thing}-{seed}.png"
                picture(colour, thing, seed).save(path)
                if caption:
                    path.with_suffix(".txt").write_text(caption(colour, thing, seed), "utf-8")
    return folder


class BlindToy:
    """Sees a shape's colour and kind, and a little of its background. It reads no text."""

    name, side_px, batch_size, workers = "blind-toy", 96, 1, 2

    def __init__(self, device="cpu"):
        self.images_seen = 0

    def encode(self, images):
        self.images_seen += len(images)
        return np.stack([self._see(image) for image in images])

    def _see(self, image):
        pixels = np.asarray(image.resize((96, 96)), np.float32)
        vector = np.zeros(DIMENSIONS, np.float32)
        background = np.asarray(image.convert("L").resize((4, 4)), np.float32).ravel()
        vector[16:] = (background - background.mean()) / 110
        vector[15] = 1
        if (shape := np.ptp(pixels, axis=2) > 90).any():
            vector[np.abs(pixels[shape].mean(0) - list(COLOURS.values())).sum(1).argmin()] = 1
            vector[
                len(COLOURS) + np.abs(shape.sum() / 49**2 - np.array([0.79, 1, 0.5])).argmin()
            ] = 1
        else:
            vector[14:16] = 3, 0
        return vector


class Toy(BlindToy):
    """Also places sentences, as far from their pictures as a real model does."""

    name = "toy"
    texts_seen = 0

    def encode_text(self, texts):
        self.texts_seen += len(texts)
        vectors = np.zeros((len(texts), DIMENSIONS), np.float32)
        vectors[:, 13] = 6
        for row, text in enumerate(texts):
            vectors[row, : len(_NAMES)] = [name in words(text) for name in _NAMES]
        return vectors


ENCODERS.update({"toy": Toy, "blind-toy": BlindToy})

if __name__ == "__main__":  # `python tests/toy.py ...` is `cutline ...` with these encoders known
    from cutline.cli import main

    main()
