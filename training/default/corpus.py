"""The captions, keywords and grades that the default models learn from."""

import json
import random
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pictures import Row, read_rows
from scipy import sparse
from signs import draw_sign

from cutline.tagging.keywords import terms_in
from cutline.text.guesses import guesses

OURS = Path(__file__).with_name("data")
SIGNS = 400
_FAVOUR = {"coco": 0.55, "sign": 0.4, "caltech": 0.7, "people": 1.5, "scene": 1.5, "web": 1.5}
_MAP_OF_A_PLACE = re.compile(
    r"(?<=map of )(?:the )?[A-Z][\w'-]*(?: (?:and |of |the )*[A-Z][\w'-]*)*"
)
_FLAG_OF_A_PLACE = re.compile(r"^The (?:former )?flag of [^,]+(?:,(?= with))?")
# How much a term counts as a target, by where the reference has it.
_IN_KEYWORDS, _IN_CAPTION, _IN_DETAIL = 1.0, 0.8, 0.6


def captioned(data: Path) -> list[Row]:
    return read_rows(data / "world" / "train.jsonl") + read_rows(OURS / "captions.jsonl")


def validation(data: Path) -> list[Row]:
    rows = read_rows(data / "world" / "val" / "metadata.jsonl")
    return [row | {"id": Path(row["file_name"]).stem} for row in rows]


def shuffled(rows: Sequence[Row]) -> list[Row]:
    """In an order that favours scarce kinds of picture, and that other rows do not disturb."""

    def place(row: Row) -> float:
        favour = _FAVOUR.get(row["id"].split("-")[0], 1)
        return -(random.Random(row["id"]).random() ** (1 / favour))

    return sorted(rows, key=place)


def graded() -> list[Row]:
    return read_rows(OURS / "grades.jsonl")


def signs(rows: Sequence[Row], work: Path) -> list[Row]:
    uses = Counter(keyword for row in rows for keyword in row["keywords"])
    things = [keyword for keyword, _ in uses.most_common(400) if " " not in keyword]
    if not (listing := work / "signs.json").exists():
        paths = [work / "pictures" / f"sign-{seed}" for seed in range(SIGNS)]
        drawn = [{"id": path.name, **draw_sign(at, things, path)} for at, path in enumerate(paths)]
        listing.write_text(json.dumps(drawn), "utf-8")
    return json.loads(listing.read_text("utf-8"))


def target(row: Row) -> str | None:
    """What the writer should say: the caption and its further sentence, if they guess no name."""
    caption = _MAP_OF_A_PLACE.sub("a region", _FLAG_OF_A_PLACE.sub("A flag", row["caption"]))
    if guesses(caption):
        return None
    return caption if guesses(row["detail"]) else f"{caption} {row['detail']}"


def corrections() -> dict[str, str]:
    """Terms and what replaces each; nothing replaces one that must not be a tag."""
    lines = (OURS / "terms.txt").read_text("utf-8").splitlines()
    return dict(line.partition(">")[::2] for line in lines)


def terms(rows: Sequence[Row], data: Path) -> list[str]:
    listed = (data / "world" / "vocabulary.txt").read_text("utf-8").splitlines()
    better = corrections()
    found = {better.get(t, t) for t in [*listed, *(k for row in rows for k in row["keywords"])]}
    return sorted(term for term in found if term and better.get(term) != "")


def tag_targets(rows: Sequence[Row], known: Sequence[str]) -> sparse.csr_array:
    places, better = {term: at for at, term in enumerate(known)}, corrections()
    targets = sparse.lil_array((len(rows), len(known)), dtype=np.float32)
    for at, row in enumerate(rows):
        keywords = [better.get(keyword, keyword) for keyword in row["keywords"]]
        for weight, said in (
            (_IN_DETAIL, terms_in(row["detail"], places)),
            (_IN_CAPTION, terms_in(" , ".join([row["caption"], *keywords]), places)),
            (_IN_KEYWORDS, [keyword for keyword in keywords if keyword in places]),
        ):
            targets[at, [places[term] for term in said]] = weight
    return targets.tocsr()


def said_by(reference: Row) -> list[str]:
    return [reference["caption"], reference["detail"], *reference["keywords"]]
