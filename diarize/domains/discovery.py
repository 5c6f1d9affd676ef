"""From the frames of many recordings to an atlas of their domains, with no labels."""

from collections.abc import Sequence

import numpy as np
from scipy.special import rel_entr

from diarize.acoustics.codebook import grow_codebook
from diarize.acoustics.topics import fit_topics, infer_topics
from diarize.arrays import Floats
from diarize.atlas import LEAST_SPEECH, WORD, Atlas, Placement, Vocabulary
from diarize.errors import DataError
from diarize.progress import Progress, no_progress, tracked

_FRAMES_PER_WORD = 200  # from which the codebook is grown
_FEWEST_FRAMES_PER_WORD = 2
_MOST_DOCUMENTS = 4000  # to which the topics are fitted
# New recordings are quantised a little worse than those that the codebook was grown from.
_MARGIN = 1.25
_HALVINGS = 50
_SMOOTHING = 1e-3


def discover(
    recordings: Sequence[Floats],
    domains: int,
    words: int,
    starts: int,
    progress: Progress = no_progress,
) -> Atlas:
    """From each recording's `speech_frames`. Domains are numbered from the largest down."""
    spoken = [frames for frames in recordings if len(frames) * WORD >= LEAST_SPEECH]
    if not spoken:
        raise DataError(f"no recording has {LEAST_SPEECH:g} s of speech; check that they play")
    if len(spoken) < domains:
        raise DataError(
            f"{domains} domains need as many recordings with speech, and there are {len(spoken)}; "
            "ask for fewer domains or add recordings"
        )
    vocabulary = _vocabulary(spoken, words)
    documents, errors = zip(
        *map(vocabulary.documents, tracked(spoken, "counting words", progress)), strict=True
    )
    counts = np.concatenate(documents)
    counts = np.random.default_rng(0).permutation(counts)[:_MOST_DOCUMENTS]
    topics = fit_topics(counts, domains, starts)
    by_size = np.argsort(-infer_topics(counts, topics).sum(0))
    return Atlas(vocabulary, topics[by_size], _MARGIN * float(np.percentile(errors, 99)) + 1e-6)


def _vocabulary(recordings: Sequence[Floats], words: int) -> Vocabulary:
    """Every recording has the same say, so that a short kind of audio gets words too."""
    random, each = np.random.default_rng(0), -(-_FRAMES_PER_WORD * words // len(recordings))
    sample = np.concatenate([random.permutation(frames)[:each] for frames in recordings])
    sample = sample.astype(np.float32)
    if (most := len(np.unique(sample, axis=0)) // _FEWEST_FRAMES_PER_WORD) < words:
        raise DataError(
            f"there is too little speech for {words} acoustic words; "
            f"add recordings, or set training.words={max(most, 2)} or fewer"
        )
    mean, spread = sample.mean(0), sample.std(0).clip(min=1e-3)
    return Vocabulary(mean, spread, grow_codebook((sample - mean) / spread, words))


def speech_by_domain(placements: Sequence[Placement], domains: int) -> Floats:
    """The seconds in the recordings of each domain."""
    seconds = np.zeros(domains)
    for placement in placements:
        if placement.domain is not None:
            seconds[placement.domain] += placement.seconds
    return seconds


def divergence(one: Floats, other: Floats, smoothing: float = _SMOOTHING) -> float:
    """KL divergence, in nats, between two spreads of speech over the domains."""
    shares = (each / max(each.sum(), 1e-9) + smoothing for each in (one, other))
    return float(rel_entr(*(each / each.sum() for each in shares)).sum())


def consistency(placements: Sequence[Placement], domains: int) -> float:
    """The mean divergence between random halves of the recordings. Low is consistent."""
    placed, random = (
        [each for each in placements if each.domain is not None],
        np.random.default_rng(0),
    )

    def between_halves() -> float:
        halves = np.array_split(random.permutation(len(placed)), 2)
        one, other = (speech_by_domain([placed[i] for i in half], domains) for half in halves)
        return divergence(one, other)

    return float(np.mean([between_halves() for _ in range(_HALVINGS)]))
