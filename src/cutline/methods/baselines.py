"""The methods that Galandouz et al. compare theirs with, and Devlin et al.'s consensus."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cutline.methods.criteria import Candidates, criterion
from cutline.methods.neighbourhood import (
    NeighbourhoodSettings,
    adaptive,
    caption_vectors,
    captions_of,
    cosines,
    nearest,
    q_vector,
)
from cutline.methods.query import Query
from cutline.methods.ranking import Candidate
from cutline.methods.registry import method
from cutline.options import Positive, PositiveInt
from cutline.text.ngrams import Frequencies, Ngrams, similarity
from cutline.text.stopwords import content_of
from cutline.text.words import words_of


@dataclass(frozen=True)
class DensitySettings:
    density_neighbours: PositiveInt = 25
    density_smoothing: Positive = 1.0  # the whole library's weight, against 1 for the captions' own


@dataclass(frozen=True)
class ConsensusSettings:
    consensus_neighbours: PositiveInt = 60  # k
    consensus_peers: PositiveInt = 125  # m


@method("nearest", "nearness")
def nearest_image(query: Query) -> list[Candidate]:
    """The first caption of the most similar image (Ordonez et al. 2011)."""
    return captions_of(nearest(query, 1))


@method("sumbasic", "density", settings=DensitySettings)
@method("kl", "divergence", settings=DensitySettings)
def density_neighbours(query: Query) -> list[Candidate]:
    """Mason and Charniak 2014: summarise what is said of the nearest images in one caption."""
    return captions_of(nearest(query, query.settings.of(DensitySettings).density_neighbours))


@criterion("density")
def mean_probability(query: Query, candidates: Candidates) -> np.ndarray:
    """The mean of p(word | image) over a caption's content words."""
    shares, density, _ = _distributions(query, candidates)
    return shares @ density


@criterion("divergence")
def negated_divergence(query: Query, candidates: Candidates) -> np.ndarray:
    """-KL(image || caption). A word that no candidate uses is as likely in both, so adds 0."""
    _, density, smoothed = _distributions(query, candidates)
    return np.log(smoothed / density) @ density


def _distributions(query: Query, candidates: Candidates) -> tuple[np.ndarray, ...]:
    """Distributions over the candidates' content words.

    Each caption's own [captions, words], the image's smoothed [words], and each caption's smoothed.
    """
    table = Ngrams.count([content_of(candidate.text) for candidate in candidates], orders=1)
    counts = np.zeros((len(candidates), len(table.hashes)))
    counts[table.rows, table.columns] = table.counts
    frequencies = query.language.frequencies
    smoothing = query.settings.of(DensitySettings).density_smoothing
    uses = max(frequencies.documents, 1) * np.exp(-frequencies.idf(table.hashes))
    library = uses / max(_word_uses(frequencies), uses.sum())
    shares = counts / np.maximum(table.lengths, 1)[:, None]
    pooled = counts.sum(0) / max(counts.sum(), 1)
    return shares, *((own + smoothing * library) / (1 + smoothing) for own in (pooled, shares))


@lru_cache(maxsize=2)
def _word_uses(frequencies: Frequencies) -> int:
    """How often single words are used in the library, counting each once an example."""
    return int(frequencies.counts[frequencies.hashes & 3 == 0].sum())


@method("expansion", "expansion", settings=NeighbourhoodSettings)
def adaptive_neighbours(query: Query) -> list[Candidate]:
    """Yagcioglu et al. 2015: the caption nearest to the neighbourhood's mean caption vector."""
    return captions_of(adaptive(query))


@criterion("expansion")
def cosine_to_q(query: Query, candidates: Candidates) -> np.ndarray:
    vectors = caption_vectors(query, candidates)
    return cosines(vectors, q_vector(query, adaptive(query), vectors))


@method("consensus", "consensus", settings=ConsensusSettings)
def consensus_neighbours(query: Query) -> list[Candidate]:
    """Devlin et al. 2015: the caption that the nearest images' other captions agree with most."""
    return captions_of(nearest(query, query.settings.of(ConsensusSettings).consensus_neighbours))


@criterion("consensus")
def agreement_with_peers(query: Query, candidates: Candidates) -> np.ndarray:
    """The mean n-gram similarity to the m other captions that are most like it."""
    most = query.settings.of(ConsensusSettings).consensus_peers
    if not (peers := min(most, len(candidates) - 1)):
        return np.zeros(1)
    texts = [words_of(candidate.text) for candidate in candidates]
    alike = similarity(texts, texts, query.language.frequencies)
    np.fill_diagonal(alike, -1)
    return np.sort(alike)[:, -peers:].mean(1)
