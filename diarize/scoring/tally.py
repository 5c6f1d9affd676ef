"""One pass over a recording that adds up how long each combination of speakers is heard.

DER and JER depend on nothing else, and there are far fewer combinations than turns. Times here
are whole microseconds, so that boundaries which should coincide do.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from diarize.errors import require
from diarize.formats.lines import LATEST_TIME
from diarize.result import Diarization

TICKS_PER_SECOND = 1_000_000

Span = tuple[int, int]
Tracks = dict[str, list[Span]]  # by speaker; the spans of one speaker do not overlap


class Combination(NamedTuple):
    """Who is talking at some moment, according to each side."""

    reference: frozenset[str]
    hypothesis: frozenset[str]


@dataclass(frozen=True)
class Tally:
    """The scored ticks of each combination, and who talks in the regions, collars included."""

    durations: Counter[Combination]
    reference_speakers: set[str]
    hypothesis_speakers: set[str]


class Stretch(NamedTuple):
    """A part of the regions in which nothing changes."""

    start: int
    end: int
    talking: Combination
    is_scored: bool  # not in a collar, nor skipped as overlap


def tally(stretches: Iterable[Stretch]) -> Tally:
    result = Tally(Counter(), set(), set())
    for start, end, talking, is_scored in stretches:
        result.reference_speakers.update(talking.reference)
        result.hypothesis_speakers.update(talking.hypothesis)
        if is_scored:
            result.durations[talking] += end - start
    return result


def sweep(
    reference: Diarization,
    hypothesis: Diarization,
    regions: Iterable[tuple[float, float]] | None,
    collar: float,
    skip_overlap: bool,
) -> Iterator[Stretch]:
    """The stretches in order. Without `regions`, all of time is one."""
    regions = [(0.0, LATEST_TIME)] if regions is None else list(regions)
    for start, end in regions:
        require(start <= end, f"the region from {start} to {end} s ends before it starts")
    reference_tracks = _tracks(reference)
    layers = [
        reference_tracks,
        _tracks(hypothesis),
        {"region": _merge((_ticks(start), _ticks(end)) for start, end in regions)},
        {"collar": _collars(reference_tracks, _ticks(collar))},
    ]
    active: list[frozenset[str]] = [frozenset()] * len(layers)
    previous = 0
    for time, layer, track in sorted(_boundaries(layers)):
        talking, guessed, in_region, in_collar = active
        if time > previous and in_region:
            is_scored = not in_collar and not (skip_overlap and len(talking) > 1)
            yield Stretch(previous, time, Combination(talking, guessed), is_scored)
        previous = max(previous, time)  # a collar may start before 0
        active[layer] ^= {track}  # a track's boundaries alternate between start and end


def _boundaries(layers: list[Tracks]) -> Iterator[tuple[int, int, str]]:
    for layer, tracks in enumerate(layers):
        for track, spans in tracks.items():
            for start, end in spans:
                yield start, layer, track
                yield end, layer, track


def _tracks(diarization: Diarization) -> Tracks:
    spans: Tracks = defaultdict(list)
    for turn in diarization.turns:
        spans[turn.speaker].append((_ticks(turn.start), _ticks(turn.end)))
    return {speaker: _merge(its_spans) for speaker, its_spans in spans.items()}


def _collars(tracks: Tracks, width: int) -> list[Span]:
    times = (time for spans in tracks.values() for span in spans for time in span)
    return _merge((time - width, time + width) for time in times) if width else []


def _merge(spans: Iterable[Span]) -> list[Span]:
    """Join spans that overlap. Those that only touch keep their boundary, and so its collar."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif start < end:
            merged.append((start, end))
    return merged


def _ticks(seconds: float) -> int:
    return round(min(seconds, LATEST_TIME) * TICKS_PER_SECOND)
