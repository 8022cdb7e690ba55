"""Make this folder's libraries with release 0.1.0, and record what that release says of them.

mkdir release && git archive 5515272 | tar -x -C release
PYTHONPATH=release/src:release/tests python tests/store/format_1/make.py
"""

import io
import json
import lzma
from pathlib import Path
from tempfile import TemporaryDirectory

import toy
from cutline.fitting import writer_network
from cutline.models.beam import Beam
from cutline.models.writer import Writer

from cutline import Captioner, Library
from cutline.encoders import unit
from cutline.runtime import openvino_backend
from cutline.store import FORMAT_VERSION

HERE = Path(__file__).parent
SUBJECTS = [(colour, thing) for colour in toy.COLOURS for thing in toy.THINGS]
UNSEEN_SEED = 50


def learn(library):
    """Pictures go in as bytes, so that no key holds a path. One is corrected, one forgotten."""
    library.configure("concept_hidden=32")
    for colour, thing in SUBJECTS:
        for seed in range(4):
            png = io.BytesIO()
            toy.picture(colour, thing, seed).save(png, "PNG")
            caption = toy.plain_caption(colour, thing, seed)
            library.add(png.getvalue(), caption, f"photos/{colour}-{thing}-{seed}.png")
    library.add(png.getvalue(), ["A yellow kite.", "Élodie's kite."], "photos/yellow-kite-3.png")
    library.forget("photos/red-ball-3.png")
    library.refit()


def train(library):
    # At its usual widths the writer takes megabytes. Whoever runs it reads them from the weights.
    writer_network._WORD = writer_network._HIDDEN = 32
    writer_network._FEATURES = writer_network._SIGHT = 32
    library.train(epochs=60, learning_rate=0.02)
    library.train("isia", bands=1, width=24, epochs=60, learning_rate=0.02, batch_tokens=40)


def keep(library, name, methods):
    pictures = [toy.picture(*subject, UNSEEN_SEED) for subject in SUBJECTS]
    said = {
        "examples": {example.key: example.captions for example in library},
        "captions": {
            method: [c.text for c in Captioner.load(library, method).caption_many(pictures)]
            for method in methods
        },
    }
    if writer := library.view().part(Writer):
        drafts = writer.write(unit(toy.Toy().encode(pictures)), Beam(), "cpu")
        said["drafts"] = [writer.vocabulary.decode(best.tokens) for best, *_ in drafts]
    (HERE / f"{name}.json").write_text(json.dumps(said) + "\n")
    data = (library.path / "library.sqlite").read_bytes()
    (HERE / f"{name}.sqlite.xz").write_bytes(lzma.compress(data))


if __name__ == "__main__":
    assert FORMAT_VERSION == 1, "run this with the source of release 0.1.0"
    openvino_backend.fastest_precision = lambda: "float32"  # which every processor has
    with TemporaryDirectory() as folder, Library.open(folder, True, "toy") as library:
        learn(library)
        keep(library, "learnt", ["nearest", "mcdm", "auto"])
        train(library)
        keep(library, "trained", ["nearest", "mcdm", "auto", "isia"])
