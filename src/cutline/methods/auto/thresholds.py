"""Every number of `auto` that was chosen and not fitted."""

BEAMS = 4
PICTURES_TOGETHER = 4  # that one core drafts for in step
MONOCHROME_LEVELS = 15  # of chroma: readers marked most "black-and-white" captions above it false
FEWEST_WORDS = 3  # fewer make no sentence
CHECKED = 10  # drafts that the writer checks, the likeliest first
MODIFIER_LOGIT = -2.2  # an adjective with one chance in ten of being false is tried without
LIKELIHOOD_WEIGHT = 0.1  # of a draft's log-probability beside its checks, for the shortlist
FINALISTS = 4  # drafts that are scored in full
BANK_WITNESSES = 20  # captions of the starter's bank that bear on a draft's words

# --detailed
MOST_SENTENCES = 4
FURTHER_TRUTH = 0.6  # the least probability of being true, for a third or fourth sentence

# When a library comes first. Cosines are between SigLIP 2's image vectors.
NEAR_COSINE = 0.75  # an example this near may lend its caption
NEAR_EXAMPLES = 3  # so many near examples show that the library covers such pictures
LIBRARY_PROPOSALS = 3
OWN_WORDS_NATS = 5.5  # a token: a caption that surprises the writer more is beyond its checking
LIBRARY_LEAD = 0.05  # in probability of being good: what a library's caption may lack and still win
TWIN_TRUTH = 0.25  # a near twin's caption stands unless it is less likely than this to be true
STANDS_ALONE_WORDS = 12  # a caption that lost a name must have this many words left
