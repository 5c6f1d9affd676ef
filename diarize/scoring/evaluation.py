"""Scoring files or folders, with an account of every recording that did not pair up."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from diarize.errors import FormatError
from diarize.formats.catalogue import rttm_catalogue, uem_catalogue
from diarize.formats.matching import Lookup, list_names
from diarize.formats.uem import Regions
from diarize.result import Diarization
from diarize.scoring.metrics import check_collar, score
from diarize.scoring.rates import Score


class Pair(NamedTuple):
    """What was compared for one recording."""

    reference: Diarization
    hypothesis: Diarization
    uem: Regions | None


@dataclass(frozen=True)
class Evaluation:
    """The scores of a set of recordings, which go by the names of their references."""

    scores: dict[str, Score]
    without_hypothesis: list[str]  # scored, as all missed
    without_reference: list[str]  # not scored
    left_out: list[str]  # not scored, because of `errors`
    errors: list[str]
    pairs: dict[str, Pair] = field(default_factory=dict, repr=False)
    collar: float = 0.0
    skip_overlap: bool = False

    @property
    def total(self) -> Score:
        return sum(self.scores.values(), Score())

    @property
    def exceptions(self) -> list[str]:
        """A line for each way in which recordings failed to pair up."""
        meanings = {
            "No hypothesis, so scored as all missed": self.without_hypothesis,
            "No reference, so not scored": self.without_reference,
            "Left out of the total because of errors": self.left_out,
        }
        return [f"{meaning}: {', '.join(names)}" for meaning, names in meanings.items() if names]


def evaluate(
    reference: Path,
    hypothesis: Path,
    *,
    uem: Path | None = None,
    collar: float = 0.0,
    skip_overlap: bool = False,
) -> Evaluation:
    """Score each reference recording. A bad file in a folder is reported, not raised."""
    check_collar(collar)
    references, hypotheses = rttm_catalogue(reference), rttm_catalogue(hypothesis)
    uems = uem_catalogue(uem) if uem else {}
    read = (*references.values(), *hypotheses.values(), *uems.values())
    errors = [each for each in read if isinstance(each, FormatError)]
    guesses = Lookup(hypothesis, hypotheses, references, any_name=not reference.is_dir())
    regions = Lookup(uem, uems, references) if uem else None
    if not any(recording in guesses for recording in references):
        if errors:  # the likelier cause
            raise errors[0]
        raise FormatError(
            f"no recording is on both sides: {reference} has {list_names(references)}, "
            f"but {hypothesis} has {list_names(hypotheses)}; make file names or ids agree"
        )

    pairs = {}
    for recording, truth in references.items():
        if isinstance(truth, FormatError):
            continue
        try:
            pairs[recording.path] = Pair(
                truth,
                guesses.find(recording) if recording in guesses else Diarization(),
                regions.find(recording) if regions else None,
            )
        except FormatError as error:
            errors.append(error)
    if not pairs:
        raise FormatError(f"nothing could be scored: {errors[0]}")

    scores = {
        name: score(truth, guess, uem=its_regions, collar=collar, skip_overlap=skip_overlap)
        for name, (truth, guess, its_regions) in pairs.items()
    }
    unanswered = (each.path for each in references if each not in guesses)
    return Evaluation(
        scores=scores,
        without_hypothesis=[name for name in unanswered if name in scores],
        without_reference=[each.path for each in guesses.unclaimed],
        left_out=[each.path for each in references if each.path not in scores],
        errors=list(dict.fromkeys(map(str, errors))),
        pairs=pairs,
        collar=collar,
        skip_overlap=skip_overlap,
    )
