import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special

from cutline.probability import expit, log_softmax, logit, softmax


@given(arrays(np.float32, (3, 5), elements=st.floats(-1000, 1000, width=32)))
def test_they_agree_with_scipy(logits):
    for ours, theirs in (
        (expit(logits), special.expit(logits)),
        (softmax(logits), special.softmax(logits, -1)),
        (log_softmax(logits), special.log_softmax(logits, -1)),
        (logit(inner := expit(logits / 200)), special.logit(inner)),
    ):
        assert ours.dtype == np.float32 and np.allclose(ours, theirs, 1e-5, 1e-6)


def test_scipy_is_not_loaded_before_a_picture_needs_it():
    program = "import sys, cutline.captioner; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
