"""Put a draft's keywords among a person's, in place of those of an earlier draft."""

from collections.abc import Sequence

from cutline.formats.files import one_line
from cutline.formats.sidecars import embedded, xmp
from cutline.formats.sidecars.reading import gathered

TREES = {xmp.HIERARCHY: "|", xmp.TAGS: "/"}
_FIELDS = (xmp.KEYWORDS, *TREES)


def revised(
    blocks: list[xmp.Values], keywords: Sequence[str] | None, reviewed: bool
) -> tuple[xmp.Values, xmp.Values]:
    """The items that each list should hold, and those that it should lose.

    `cutline:Added` names what a draft added, and nothing else is ever removed. If `keywords`
    is None, as from a table without that column, the earlier ones stay.
    """
    replaces, keywords = keywords is not None, keywords or ()
    marked, present = gathered(blocks, xmp.ADDED), gathered(blocks, *_FIELDS)
    theirs = _persons(blocks)
    ours = [word for word in marked if word.casefold() not in theirs] if replaces else []
    deleted = [] if reviewed else [word for word in ours if word not in present]  # by a person
    stale = tuple(word for word in ours if word not in keywords)

    # A sidecar's list hides the embedded one, and Immich reads a tree in place of the flat
    # list, so each list that we write has to be complete.
    legible = filter(embedded.is_legible, gathered(blocks, xmp.KEYWORDS))
    flat = [word for word in map(one_line, legible) if word not in stale]
    for word in keywords:
        if word.casefold() not in map(str.casefold, (*flat, *deleted)):
            flat.append(word)
    lists = {xmp.KEYWORDS: tuple(flat)}
    for field, separator in TREES.items():
        tree = gathered(blocks, field)
        if tree or field is xmp.HIERARCHY:
            paths = [path for path in tree if path not in stale]
            nodes = {node.casefold() for path in paths for node in (path, *path.split(separator))}
            lists[field] = (*paths, *(word for word in flat if word.casefold() not in nodes))
    dropped = dict.fromkeys(lists, stale)
    if replaces:
        added = [w for w in (*flat, *deleted) if w not in stale and w.casefold() not in theirs]
        lists[xmp.ADDED] = () if reviewed else tuple(added)
        dropped[xmp.ADDED] = tuple(word for word in marked if word not in lists[xmp.ADDED])
    return lists, dropped


def _persons(blocks: list[xmp.Values]) -> set[str]:
    """Casefolded. A draft's word becomes a person's when they file it under another."""
    found = set()
    for block in blocks:
        for field in _FIELDS:
            for item in set(block.get(field, ())) - set(block.get(xmp.ADDED, ())):
                found |= {item, *(item.split(TREES[field]) if field in TREES else ())}
    return {one_line(item).casefold() for item in found}
