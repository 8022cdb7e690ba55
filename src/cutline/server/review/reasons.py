"""A decision in words that need no knowledge of the method."""

from typing import Any, NamedTuple

import numpy as np

from cutline.methods import Evidence


class Criterion(NamedTuple):
    label: str
    meaning: str
    shortfall: str  # completes "It ...", of a caption that scores lower


_AGREES_LESS = "agrees less with the captions of similar pictures"
_SHARED = Criterion("Agreement", "Shares words with similar pictures’ captions", _AGREES_LESS)
CRITERIA = {
    "truth": Criterion("True", "The chance that it says nothing false", "is likelier to be wrong"),
    "usable": Criterion(
        "Worth keeping",
        "The chance that it is true and also tells this picture from others",
        "says less that is both true and specific",
    ),
    "likeness": Criterion(
        "Fits picture", "Its meaning matches the picture", "fits the picture less"
    ),
    "likelihood": Criterion("Natural", "The writer would put it this way", "reads less naturally"),
    "grounded": Criterion(
        "Seen", "What it names was detected", "names things that were not detected"
    ),
    "coverage": Criterion(
        "Complete", "It names what was detected", "leaves out more of what was seen"
    ),
    "drafts": Criterion(
        "Consistent", "The other drafts say the same", "differs from the other drafts"
    ),
    "searched": Criterion(
        "Like known captions",
        "Shares words with known captions that fit this picture",
        "agrees less with known captions that fit the picture",
    ),
    "neighbours": _SHARED._replace(label="Like similar pictures"),
    "length": Criterion("Usual length", "As long as captions here are", "has a less usual length"),
    "brevity": Criterion("Short", "It claims little, so little can be wrong", "claims more"),
    **dict.fromkeys(
        ("source", "nearness"),
        Criterion(
            "Similar source",
            "It was written for a picture like this one",
            "was written for a less similar picture",
        ),
    ),
    **{
        name: Criterion(
            name.title(), f"It names the {name} seen", f"names fewer of the {name} seen"
        )
        for name in ("objects", "attributes", "actions")
    },
    **dict.fromkeys(("density", "divergence", "expansion", "consensus"), _SHARED),
}


def reasons(evidence: Evidence) -> dict[str, Any]:
    """The criteria that count for this picture, and why the runner-up lost."""
    matrix = np.array([candidate.scores for candidate in evidence.candidates])
    counts = {
        name: column
        for column, (name, weight) in enumerate(evidence.weights.items())
        if weight >= 0.005 and np.ptp(matrix[:, column]) > 0
    }
    criteria = [{"name": n, "column": at, **_about(n)._asdict()} for n, at in counts.items()]
    winner = evidence.candidates[0]
    other = next((c for c in evidence.candidates if c.text != winner.text), None)
    if other is None:
        return {"criteria": [], "runner_up": None}
    if not evidence.scaled:  # as TOPSIS does
        matrix = matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-12)
    lead = matrix[0] - matrix[evidence.candidates.index(other)]
    leads = {name: evidence.weights[name] * lead[column] for name, column in counts.items()}
    most = max(leads.values(), default=0)
    if other.closeness > winner.closeness:
        why = "It scored higher, but the library’s own wording comes first."
    elif most <= 0:
        why = "It scored the same, and was proposed later."
    else:
        chief = [name for name in sorted(leads, key=lambda n: -leads[n]) if leads[name] >= most / 2]
        why = f"It {' and '.join(_about(name).shortfall for name in chief[:2])}."
    return {"criteria": criteria, "runner_up": {"text": other.text, "why": why}}


def _about(name: str) -> Criterion:
    return CRITERIA.get(name) or Criterion(name, "A criterion of your own", f"has less {name}")
