"""Every number of `auto` and `fast` that was chosen and not fitted."""

from typing import NamedTuple


class ForWriter(NamedTuple):
    beams: int
    length_nats: float  # what a draft earns for each token
    together: int  # pictures that one core drafts for in step
    finalists: int  # drafts that are scored in full
    own_words_nats: float  # a token: a caption that surprises it more is beyond its checking


LARGE = ForWriter(beams=4, length_nats=0.0, together=4, finalists=4, own_words_nats=5.5)
SMALL = ForWriter(beams=6, length_nats=0.5, together=32, finalists=6, own_words_nats=6.5)

MONOCHROME_LEVELS = 15  # of chroma: readers marked most "black-and-white" captions above it false
FEWEST_WORDS = 3  # fewer make no sentence
CHECKED = 10  # drafts that the writer checks, the likeliest first
MODIFIER_LOGIT = -2.2  # an adjective with one chance in ten of being false is tried without
LIKELIHOOD_WEIGHT = 0.1  # of a draft's log-probability beside its checks, for the shortlist
BANK_WITNESSES = 20  # captions of the starter's bank that bear on a draft's words

# --detailed
MOST_SENTENCES = 4
FURTHER_TRUTH = 0.6  # the least probability of being true, for a third or fourth sentence

# When a library comes first. Cosines are between SigLIP 2's image vectors.
NEAR_COSINE = 0.75  # an example this near may lend its caption
NEAR_EXAMPLES = 3  # so many near examples show that the library covers such pictures
LIBRARY_PROPOSALS = 3
LIBRARY_LEAD = 0.05  # in probability of being good: what a library's caption may lack and still win
TRAINED_SHARE = 2 / 3  # of the writer's probability, for a trained library's caption to win
MOST_AGREEMENT = 0.25  # with a library's other captions, that counts: 1 in 40 graded ones had more
CREDIBLE_TRUTH = 0.25  # a near duplicate's caption stands if it is this likely to be true
STANDS_ALONE_WORDS = 12  # a caption that lost a name must have this many words left
