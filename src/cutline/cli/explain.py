"""Lay a caption's evidence out as text."""

from textwrap import shorten
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cutline.methods import Caption, Evidence

_NEIGHBOURS, _CANDIDATES, _TEXT_WIDTH = 5, 8, 90


def explain(caption: "Caption") -> str:
    """From what was seen, through the decision matrix, to the choice."""
    from cutline.store.examples import short_name

    evidence = caption.evidence
    library = "the starter" if evidence.library == "starter" else "your library"
    review = ", needs review" if caption.needs_review else ""
    lines = [f"{evidence.method} on {library}; confidence {caption.confidence:.2f}{review}"]
    lines += evidence.notes
    lines.append(f"Neighbours ({len(evidence.neighbours)}), by cosine:")
    lines += [
        f"  {near.cosine:.3f}  {short_name(near.key)}  {shorten(near.captions[0], _TEXT_WIDTH)}"
        for near in evidence.neighbours[:_NEIGHBOURS]
    ]
    concepts = ", ".join(f"{word} {chance:.2f}" for word, chance in evidence.concepts.items())
    lines.append(f"Concepts: {concepts or 'none'}")

    if evidence.weights:
        lines += _decision_matrix(evidence)
    if evidence.suggestions:
        lines.append(f"Left out, as facts of other pictures: {'; '.join(evidence.suggestions)}")
    if caption.keywords:
        lines.append(f"Keywords: {', '.join(caption.keywords)}")
    return "\n".join(f"    {line}" for line in lines)


def _decision_matrix(evidence: "Evidence") -> list[str]:
    shown = evidence.candidates[:_CANDIDATES]
    lines = [f"Decision matrix, best {len(shown)} of {len(evidence.candidates)} by closeness:"]
    headings = [*evidence.weights, "closeness"]

    def row(values: list[str], label: str) -> str:
        cells = (
            value.rjust(max(len(name), 5)) for value, name in zip(values, headings, strict=True)
        )
        return f"  {'  '.join(cells)}  {label}"

    lines.append(row(headings, "candidate"))
    weights = [f"{weight:.2f}" for weight in evidence.weights.values()]
    lines.append(row([*weights, ""], f"({evidence.weighting} weights)"))
    for candidate in shown:
        values = [*(f"{score:.2f}" for score in candidate.scores), f"{candidate.closeness:.3f}"]
        lines.append(row(values, f"{candidate.text} [{candidate.origin}]"))
    return lines
