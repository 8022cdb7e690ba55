"""Drawn signs whose words name things that are not in the picture.

SigLIP 2 reads, so without these a sign that says BEWARE OF THE BULL is tagged as a bull.
"""

import random
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

COLOURS = {
    "white": "#f6f6f2",
    "yellow": "#f4d020",
    "red": "#c42020",
    "blue": "#1c48b0",
    "green": "#14783c",
    "black": "#141414",
    "orange": "#f08418",
    "brown": "#64401e",
}
LIGHT = "white", "yellow", "orange"
GROUNDS = {"gray": "#8a8c8e", "green": "#5a8646", "blue": "#88b4e4", "beige": "#d4c4a2"}
PHRASES = [
    "{}",
    "no {}",
    "beware of the {}",
    "{} for sale",
    "fresh {}",
    "{} crossing",
    "do not touch the {}",
    "{} this way",
    "caution {}",
    "free {}",
    "we love {}",
    "lost {}",
    "{} only",
    "mind the {}",
    "world of {}",
    "no {} beyond this point",
]


def draw_sign(seed: int, things: list[str], path: Path) -> dict[str, object]:
    """Save a picture, and return its caption, detail and keywords."""
    chance = random.Random(seed)
    board = chance.choice([*COLOURS, "white", "white", "yellow"])
    ink = chance.choice(
        ["black", "black", "red", "blue"] if board in LIGHT else ["white", "yellow"]
    )
    ground, bordered, mounted = chance.choice(list(GROUNDS)), *(chance.random() < 0.5 for _ in "ab")
    width, height = chance.randint(380, 512), chance.randint(300, 512)
    image = _ground(GROUNDS[ground], (width, height), seed)
    draw = ImageDraw.Draw(image)
    across, down = width * chance.uniform(0.27, 0.45), height * chance.uniform(0.18, 0.34)
    x, y = width / 2, height * (0.4 if mounted else 0.5)
    if mounted:
        draw.rectangle((x - 9, y, x + 9, height), chance.choice(["#55585c", "#5c4428"]))
    box = np.array([x - across, y - down, x + across, y + down])
    draw.rounded_rectangle(box.tolist(), chance.choice([0, 6, 18]), COLOURS[board])
    if bordered:
        draw.rounded_rectangle((box + np.array([8, 8, -8, -8])).tolist(), 6, None, COLOURS[ink], 5)
    said = chance.choice(PHRASES).format(chance.choice(things) + chance.choice(["", "s"]))
    said = said.upper() if chance.random() < 0.7 else said.title()
    text = "".join(word + chance.choice(" \n") for word in said.split()).strip()
    face = chance.choice(_faces())
    left, top, right, bottom = draw.textbbox((0, 0), text, ImageFont.truetype(face, 100))
    size = 100 * min(1.6 * across / (right - left), 1.4 * down / (bottom - top))
    draw.text((x, y), text, COLOURS[ink], ImageFont.truetype(face, size), "mm", align="center")
    image = image.rotate(chance.gauss(0, 2), Image.Resampling.BICUBIC, fillcolor=GROUNDS[ground])
    image.filter(ImageFilter.GaussianBlur(chance.random())).save(path, "WEBP", quality=60)

    subject = f"{'An' if board == 'orange' else 'A'} {board} sign with {ink} lettering"
    place = "stands on a post" if mounted else f"is set against a {ground} background"
    edge = f"has a {ink} border" if bordered else "has no border"
    return {
        "caption": f"{subject} {place}.",
        "detail": f"The rectangular sign {edge}.",
        "keywords": ["sign", "text", "lettering", "notice", *["signpost"] * mounted],
    }


def _ground(colour: str, size: tuple[int, int], seed: int) -> Image.Image:
    noise = np.random.default_rng(seed)
    cells = noise.integers(0, 256, (noise.integers(2, 60),) * 2, np.uint8)
    mottled = Image.fromarray(cells).resize(size, Image.Resampling.BICUBIC).convert("RGB")
    return Image.blend(Image.new("RGB", size, colour), mottled, max(noise.uniform(-0.1, 0.25), 0))


def _faces() -> list[Path]:
    folders = (Path("/usr/share/fonts/truetype", name) for name in ("dejavu", "liberation"))
    return sorted(face for folder in folders for face in folder.glob("*.ttf"))
