"""Blind grading: shuffle several systems' captions onto sheets, then count the readers' grades.

    python benchmarks/judging.py sheets FOLDER ours=ours.jsonl peer=peer.jsonl
    python benchmarks/judging.py count FOLDER

A system's file is what `cutline caption --format jsonl` writes. Readers get FOLDER/sheets, which
names no system, and write a .grades file beside each sheet as INSTRUCTIONS.md there says.
"""

import argparse
import json
import random
import re
from collections import Counter, defaultdict
from pathlib import Path
from string import ascii_lowercase

from sheets import sheet

GRADES = {"g": "good", "t": "thin", "s": "slip", "w": "wrong"}
PER_SHEET, COLUMNS, WIDTH_PX = 6, 3, 1290
INSTRUCTIONS = """\
# Grading captions

Each sheet NNN.jpg holds numbered pictures, and NNN.txt lists captions of each, in random order.
Look at the picture and give each caption one grade.

| Grade | The caption |
|---|---|
| g (good) | says nothing false, is a whole natural sentence, and gives the main subject with \
enough that is particular to this picture to serve as alt text unedited |
| t (thin) | says nothing false, but is too vague or too bare, or is a fragment or clumsy |
| s (slip) | has the main subject right, with a false or invented detail: a colour, count, action, \
object, place, name or text |
| w (wrong) | has the main subject or the kind of picture wrong, or is nonsense |

Judge each caption alone, only by what is visible. Length earns nothing. A name or place that cannot
be told from the picture is invented. Where a line is `[First sentence.] Second sentence.`, grade
only the second, as a further detail: g if it is true, s if anything in it is false.

Write NNN.grades, one line a picture, with every caption's letter and grade. After s or w, copy the
false words from the caption, and only those: the fewest that would have to change.

    17 | a g | b s red | c t | d w cat | e s two bench
"""


def make_sheets(folder, captions, per_sheet=PER_SHEET):
    """`captions` is {picture: texts}. The key stays outside the readers' folder."""
    sheets, chance, key = folder / "sheets", random.Random(0), []
    sheets.mkdir(parents=True)
    (sheets / "INSTRUCTIONS.md").write_text(INSTRUCTIONS, "utf-8")
    for picture in chance.sample(sorted(captions), len(captions)):
        texts = sorted(set(captions[picture]))
        key.append({"picture": str(picture), "texts": chance.sample(texts, len(texts))})
    (folder / "key.json").write_text(json.dumps(key), "utf-8")
    columns = min(per_sheet, COLUMNS)
    for start in range(0, len(key), per_sheet):
        rows, name = dict(enumerate(key[start : start + per_sheet], start)), start // per_sheet
        pictures = {number: row["picture"] for number, row in rows.items()}
        sheet(pictures, columns, WIDTH_PX // columns).save(sheets / f"{name:03}.jpg", quality=90)
        lines = [
            f"{number}{letter} {text}\n"
            for number, row in rows.items()
            for letter, text in zip(ascii_lowercase, row["texts"], strict=False)
        ]
        (sheets / f"{name:03}.txt").write_text("".join(lines), "utf-8")


def read_grades(folder):
    """{picture: {text: (grade, false words)}}"""
    key, grades = json.loads((folder / "key.json").read_text("utf-8")), defaultdict(dict)
    for path in sorted((folder / "sheets").glob("*.grades")):
        for line in filter(str.strip, path.read_text("utf-8").splitlines()):
            number, *verdicts = line.split("|")
            row = key[int(number)]
            texts = dict(zip(ascii_lowercase, row["texts"], strict=False))
            for verdict in verdicts:
                if (found := re.match(r"\s*([a-z]) ([gtsw])\b(.*)", verdict)) and found[1] in texts:
                    grades[row["picture"]][texts[found[1]]] = GRADES[found[2]], found[3].split()
    return grades


def shares(grades):
    counts, total = Counter(grades), len(grades)
    counts["true"] = counts["good"] + counts["thin"]
    cells = (f"{counts[name]} ({counts[name] / total:.1%})" for name in (*GRADES.values(), "true"))
    return f"{total} | {' | '.join(cells)}"


def count(folder):
    grades, systems = read_grades(folder), json.loads((folder / "systems.json").read_text("utf-8"))
    print(
        "| System | Pictures | good | thin | slip | wrong | true |\n|---|--:|--:|--:|--:|--:|--:|"
    )
    for name, rows in systems.items():
        groups = defaultdict(list)
        for row in rows:
            grade, _ = grades[row["image"]][row["caption"]]
            groups[name].append(grade)
            groups[f"{name}, {'/'.join(Path(row['image']).parts[-3:-1])}"].append(grade)
            if row.get("needs_review") is False:
                groups[f"{name}, not flagged"].append(grade)
        for label in sorted(groups):
            print(f"| {label} | {shares(groups[label])} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["sheets", "count"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("systems", nargs="*", metavar="NAME=FILE")
    parser.add_argument("--per-sheet", type=int, default=PER_SHEET, help="1 where print is small")
    given = parser.parse_args()
    if given.step == "count":
        return count(given.folder)
    systems, captions = {}, defaultdict(list)
    for name, file in (each.split("=", 1) for each in given.systems):
        systems[name] = list(map(json.loads, Path(file).read_text("utf-8").splitlines()))
        for row in systems[name]:
            captions[row["image"]].append(row["caption"])
    make_sheets(given.folder, captions, given.per_sheet)
    return (given.folder / "systems.json").write_text(json.dumps(systems), "utf-8")


if __name__ == "__main__":
    main()
