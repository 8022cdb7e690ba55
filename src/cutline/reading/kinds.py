"""What kind of picture a SigLIP 2 vector shows, among those that hold text."""

import numpy as np
from scipy.special import expit

from cutline.tagging.tagger import load_tagger

_TERMS = "screenshot", "chart", "diagram", "receipt", "document", "page", "sign", "text", "logo"


def holds_text(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors [..., 768] -> bool [...]: whether each picture seems worth reading."""
    tagger = load_tagger()
    rows = [tagger.places[term] for term in _TERMS]
    return expit((vectors - tagger.mean) @ tagger.weight[rows].T + tagger.bias[rows]).max(-1) > 0.4
