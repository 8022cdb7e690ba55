"""The captions, keywords and grades that the shipped models learn from."""

import json
import random
import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
from pictures import Row, read_rows
from scipy import sparse
from signs import draw_sign

from cutline.tagging.keywords import terms_in
from cutline.text.guesses import guesses
from cutline.text.modifiers import without_modifiers
from cutline.text.stopwords import content_words

OURS = Path(__file__).with_name("data")
SIGNS = 400
GOOD_CONTENT_WORDS = 5  # most true drafts of this length were graded good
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


def graded(method: str, use: str | None = None) -> list[Row]:
    """Drafts of the `default` or the `fast` writer, all or those for its `writer` or `ranker`."""
    rows = read_rows(OURS / f"{method}_grades.jsonl")
    return [row for row in rows if use in (None, row["use"])]


def proposed() -> list[Row]:
    """Graded captions that trained libraries wrote, each with its library's `support`."""
    return read_rows(OURS / "library_grades.jsonl")


def tagged(data: Path, work: Path) -> list[Row]:
    """What the tagger and the default writer learn. Grades teach nothing after the reference."""
    rows, held_out = captioned(data), {row["id"] for row in graded("default")}
    return shuffled([row for row in rows if row["id"] not in held_out] + signs(rows, work))


def signs(rows: Sequence[Row], work: Path) -> list[Row]:
    uses = Counter(keyword for row in rows for keyword in row["keywords"])
    things = [keyword for keyword, _ in uses.most_common(400) if " " not in keyword]
    if not (listing := work / "signs.json").exists():
        paths = [work / "pictures" / f"sign-{seed}" for seed in range(SIGNS)]
        drawn = [{"id": path.name, **draw_sign(at, things, path)} for at, path in enumerate(paths)]
        listing.write_text(json.dumps(drawn), "utf-8")
    return json.loads(listing.read_text("utf-8"))


def sentences(row: Row) -> list[str]:
    """What a writer should say: the caption and its further sentence, until one guesses a name."""
    caption = _MAP_OF_A_PLACE.sub("a region", _FLAG_OF_A_PLACE.sub("A flag", row["caption"]))
    return list(takewhile(lambda text: not guesses(text), [caption, row["detail"]]))


def with_mended(drafts: list[Row]) -> list[Row]:
    """Adds the first slip that is true once its one false modifier is left out."""
    for draft in drafts:
        if draft["grade"] == "slip" and len(draft.get("false", [])) == 1:
            said = draft["text"].split()
            for at, text in without_modifiers(draft["text"]).items():
                if [said[at]] == draft["false"] and said.count(said[at]) == 1:
                    grade = "good" if len(content_words(text)) >= GOOD_CONTENT_WORDS else "thin"
                    is_new = all(text != other["text"] for other in drafts)
                    return drafts + [draft | {"text": text, "grade": grade, "false": []}] * is_new
    return drafts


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
