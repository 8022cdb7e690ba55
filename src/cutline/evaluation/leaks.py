"""See to it that no test picture answers for itself, in a search or through a fitted part."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cutline.encoders import Picture, batches, pixels
from cutline.errors import LibraryError
from cutline.evaluation.cases import Case
from cutline.evaluation.ids import match_ids
from cutline.library import TRAINED_PARTS, Library
from cutline.methods.library.fit import unseen_by
from cutline.progress import Progress
from cutline.store import Example, Hit, Store, View
from cutline.store.export import export
from cutline.text.words import words_of

_SAME_VECTOR = 0.98  # one picture through two builds of an encoder keeps about 0.995
_SAME_HASH_BITS, _ALIKE = 2, 0.8  # a resized copy's hash seldom moves by more than one bit
_NEIGHBOURS, _BATCH = 20, 64


def find_leaks(store: Store, cases: Sequence[Case]) -> dict[Example, str]:
    """The examples that would give a test picture away, each with the reason."""
    view = store.view()
    keys, digests = {case.key for case in cases}, {case.digest for case in cases} - {None}
    copies = _copies(view, [case.picture for case in cases])
    described: defaultdict[tuple[str, ...], set[int]] = defaultdict(set)
    for at, case in enumerate(cases):
        for text in case.references:
            described[words_of(text)].add(at)

    def reason(example: Example) -> str | None:
        if example.key in keys:
            return "test images"
        if example.digest in digests or example.id in copies:
            return "copies"
        if example.vector is None and not view.is_starter:
            owners = (described.get(words_of(text), set()) for text in example.captions)
            return "their captions alone" if set.intersection(*owners) else None
        return None

    leaks = {example: why for example in store if (why := reason(example))}
    groups = ({case.group for case in cases} | {example.group for example in leaks}) - {None, ""}
    mates = store.by_groups(groups)
    return dict.fromkeys(mates, "of the same group") | leaks


def _copies(view: View, pictures: Sequence[Picture]) -> set[int]:
    """Copies may crowd more copies out of a picture's neighbours, so it looks again."""
    found: set[int] = set()
    while pictures:
        rest, again = view.without(found), []
        for batch in batches(pictures, _BATCH):
            near = rest.similar_images(np.stack([p.vector for p in batch]), _NEIGHBOURS)
            for picture, hits in zip(batch, near, strict=True):
                same = rest.copies(picture, hits) + _suspects(picture, hits)
                found.update(hit.example for hit in same)
                again += [picture] if same else []
        pictures = again
    return found


def _suspects(picture: Picture, hits: Sequence[Hit]) -> list[Hit]:
    """Likely copies. Captioning wants proof, but here a copy missed is worse than one too many."""
    own = pixels.perceptual_hash(picture.thumbnail) if picture.thumbnail else None

    def is_suspect(hit: Hit) -> bool:
        if own is None or hit.pixel_hash is None:
            return hit.cosine >= _SAME_VECTOR
        return pixels.hashes_agree(own, hit.pixel_hash, _SAME_HASH_BITS) and hit.cosine >= _ALIKE

    return list(filter(is_suspect, hits))


@contextmanager
def without(
    library: Library, leaks: Mapping[Example, str], notes: list[str], progress: Progress
) -> Iterator[Library]:
    """The library itself if nothing leaks; else a temporary copy, fitted afresh without those."""
    if not leaks:
        notes.append("Kept out 0 examples: the library holds no test image, nor a copy of one.")
        yield library
        return
    if len(leaks) == len(library):
        raise LibraryError(
            f"all {len(leaks):,} of the library's examples are test images, their copies or of "
            "their groups; name other images, or none to hold out part of the library"
        )
    reasons = ", ".join(f"{count:,} {why}" for why, count in Counter(leaks.values()).most_common())
    notes.append(
        f"Kept out {len(leaks):,} of the library's {len(library):,} examples ({reasons}), and "
        "fitted a temporary copy without them."
    )
    store, ids = library.store, {example.id for example in leaks}
    with TemporaryDirectory(prefix="cutline-") as temporary:
        progress("Copying the library", 0, None)
        export(store, Path(temporary, "library"), lambda e: e.id not in ids, with_parts=False)
        with Library.open(Path(temporary, "library"), device=library.device) as copy:
            for name in TRAINED_PARTS:
                _carry(name, store, copy.store, list(leaks), notes)
            copy.refit(progress)
            yield copy


def _carry(name: str, store: Store, copy: Store, leaks: list[Example], notes: list[str]) -> None:
    """Training is too slow to repeat, so a trained model comes along as it is, or not at all."""
    if (part := store.view().parts.get(name)) is None:
        return
    model = f"The model trained for {TRAINED_PARTS[name]}"
    if seen := len(leaks) - len(unseen_by(name, store.view(), leaks)):
        notes.append(f"{model} had seen {seen:,} of those, so it was left out.")
        return
    if tuned := sum(example.id <= part.seen for example in leaks):
        notes.append(f"{model} was not trained on those, but {tuned:,} served to validate it.")
    older = store.count_up_to(part.seen)
    copy.parts.save({name: replace(part, seen=older - tuned)}, 0)  # the copy's ids run from 1


def starter_overlap(starter: View, cases: Sequence[Case]) -> Iterator[str]:
    """The starter ships without the pictures that it learnt from, so only their ids can tell."""
    for use, seen in starter.db.get("seen ids", {}).items():
        if known := match_ids((case.id for case in cases), set(seen), {}):
            yield (
                f"{len(known):,} of the {len(cases):,} test images have the id of a COCO image "
                f"that the starter was {use} on. If they are COCO's, its scores are too high."
            )
