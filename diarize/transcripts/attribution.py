"""Who said each word. `docs/transcripts.md` gives the rules and the reasons for them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise

import numpy as np

from diarize import timeline
from diarize.arrays import Floats, Integers
from diarize.formats.writing_systems import is_word_break
from diarize.result import Cue, Diarization, Word
from diarize.transcripts.words import extent, is_sentence_break

_SHORTEST_WORD = 0.02  # seconds; a word of no length is taken to last so long
_RIVAL = 0.5  # of the best speaker's share of a word; with as much, another contends for it
_FLOOR = 0.5  # the extra weight of being the speaker in the exclusive view
_REACH = 2.0  # seconds; a sentence further from all speech has no speaker
_SHORTEST_GUESS = 1.5  # seconds; estimated times cannot show a shorter change inside a sentence
_SENTENCES_AT_ONCE = 500  # or memory would grow with words times speakers
_NOBODY = -1


def attribute(result: Diarization, cues: Sequence[Cue]) -> tuple[Cue, ...]:
    """The same words in the same order, in cues of one speaker each."""
    cues = [cue for cue in cues if cue.words]
    names = (*result.speakers, None)
    chosen = _speakers(result, cues) if cues and result.turns else iter(())
    return tuple(
        part
        for cue in cues
        for part in _split(cue, [names[next(chosen, _NOBODY)] for _ in cue.words])
    )


def _speakers(result: Diarization, cues: Sequence[Cue]) -> Iterator[int]:
    """For each word, its speaker's place in `result.speakers`."""
    words = [word for cue in cues for word in cue.words]
    opens = np.fromiter(_opens_sentence(cues), bool)
    speech, floor = (_regions(each, result.speakers) for each in (result, result.exclusive))
    for first, end in pairwise([*np.flatnonzero(opens)[::_SENTENCES_AT_ONCE], len(words)]):
        yield from _choose(words[first:end], opens[first:end], speech, floor).tolist()


def _choose(
    words: list[Word], opens: np.ndarray, speech: list[Floats], floor: list[Floats]
) -> Integers:
    """`opens` marks the first word of each sentence; the regions are by speaker."""
    starts, ends = np.array([(word.start, word.end) for word in words]).T
    ends = np.maximum(ends, starts + _SHORTEST_WORD)
    firsts, sentences = np.flatnonzero(opens), opens.cumsum() - 1

    # Each of these is (words, speakers).
    shared = np.column_stack([_shared(starts, ends, regions) for regions in speech])
    distances = np.column_stack([_distances(starts, ends, regions) for regions in speech])
    leading = np.column_stack([_shared(starts, ends, regions) for regions in floor])
    claims = np.add.reduceat(shared + _FLOOR * leading, firsts)[sentences]

    contends = shared >= _RIVAL * shared.max(1, keepdims=True)
    is_claimed = claims.any(1)
    nearest = np.where((claims > 0) | ~is_claimed[:, None], distances, np.inf).argmin(1)
    chosen = np.where(shared.any(1), np.where(contends, claims, -1).argmax(1), nearest)
    is_guess = _in_short_guess(words, opens | (np.diff(chosen, prepend=0) != 0), ends - starts)
    chosen = np.where(is_guess & is_claimed, claims.argmax(1), chosen)
    is_far = np.minimum.reduceat(distances.min(1), firsts)[sentences] > _REACH
    return np.where(is_far, _NOBODY, chosen)


def _opens_sentence(cues: Sequence[Cue]) -> Iterator[bool]:
    # Whisper also cuts in mid-sentence, which shows in text that has capitals.
    has_capitals = any(cue.text[:1].isupper() for cue in cues)
    last = None
    for cue in cues:
        first = cue.words[0]
        goes_on = has_capitals and cue.text[:1].islower() and not first.estimated
        yield last is None or not goes_on or is_sentence_break(last, first)
        yield from (is_sentence_break(*pair) for pair in pairwise(cue.words))
        last = cue.words[-1]


def _regions(result: Diarization, speakers: Sequence[str]) -> list[Floats]:
    spans = defaultdict(list)
    for turn in result.turns:
        spans[turn.speaker].append((turn.start, turn.end))
    return [timeline.union(spans[speaker]) for speaker in speakers]


def _shared(starts: Floats, ends: Floats, regions: Floats) -> Floats:
    inner_starts, inner_ends, words = timeline.crop(starts, ends, regions)
    return np.bincount(words, inner_ends - inner_starts, len(starts)).astype(float)


def _distances(starts: Floats, ends: Floats, regions: Floats) -> Floats:
    following = np.searchsorted(regions[:, 1], starts)
    behind = starts - np.r_[-np.inf, regions[:, 1]][following]
    ahead = np.r_[regions[:, 0], np.inf][following] - ends
    return np.minimum(behind, ahead).clip(min=0)


def _in_short_guess(words: Sequence[Word], opens_run: np.ndarray, durations: Floats) -> np.ndarray:
    """Whether each word lies in a short run in which no word has times of its own."""
    runs = opens_run.cumsum() - 1
    timed = np.bincount(runs, [not word.estimated for word in words])
    return ((timed == 0) & (np.bincount(runs, durations) < _SHORTEST_GUESS))[runs]


def _split(cue: Cue, speakers: list[str | None]) -> Iterator[Cue]:
    for index, (before, word) in enumerate(pairwise(cue.words), start=1):
        if speakers[index] != speakers[index - 1] and not is_word_break(before.text, word.text):
            speakers[index] = speakers[index - 1]
    words = iter(cue.words)
    parts = [(who, tuple(islice(words, len(list(run))))) for who, run in groupby(speakers)]
    for index, (speaker, part) in enumerate(parts):
        start, end = extent(part)
        start = cue.start if index == 0 else start
        end = cue.end if index == len(parts) - 1 else end
        yield Cue(start, max(start, end), speaker, part)
