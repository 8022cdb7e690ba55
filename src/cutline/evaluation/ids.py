"""Work out which image a result is about, when two files spell its id differently."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from cutline.errors import FormatError
from cutline.metrics import Id
from cutline.metrics.scores import listed

_EXTENSION = r"\.[A-Za-z]\w{1,3}$"


def match_ids(
    results: Iterable[Id], references: Collection[Id], file_names: Mapping[Id, str]
) -> dict[Id, Id]:
    """Each result's id among the references, where it has one.

    Two ids match when one is a shorter spelling of the other, so "a/1.jpg" is "1.jpg", "1" and 1,
    but never "b/1.jpg". A reference's file name, where known, outranks its number.
    """
    matched = {key: key for key in results}
    if not (unmatched := [key for key in matched if key not in references]):
        return matched
    whole, shortened = defaultdict(set), defaultdict(set)
    for key in references:
        full, *shorter = _spellings(key)
        whole[full].add(key)
        for spelling in shorter:
            shortened[spelling].add(key)
        if key in file_names and file_names[key] not in shorter:
            whole[file_names[key]].add(key)
    for key in unmatched:
        spellings = _spellings(key)
        found = next((whole[s] for s in spellings if s in whole), shortened[spellings[0]])
        if re.search(_EXTENSION, str(key)):  # "5.jpg" is not image 5 if that one is "7.jpg"
            found = {k for k in found if _spellings(file_names.get(k, key))[-1] == spellings[-1]}
        if len(found) > 1:
            raise FormatError(
                f"the result {key!r} could be about any of {listed(sorted(found, key=str))}; "
                "give it the id that the references use"
            )
        if found:
            matched[key] = next(iter(found))
        else:
            del matched[key]
    return matched


def _spellings(key: Id) -> list[str]:
    """From the fullest to the barest: fewer folders, then no extension, then only COCO's number."""
    parts = [part for part in re.split(r"[/\\]", str(key).strip()) if part.strip(".")] or [""]
    paths = ["/".join(parts[start:]) for start in range(len(parts))]
    stems = [re.sub(_EXTENSION, "", path) for path in paths]
    number = re.sub(r"^(?:COCO_[a-z]+\d{4}_)?0*(?=\d+$)", "", stems[-1])
    return list(dict.fromkeys([*paths, *stems, number]))
