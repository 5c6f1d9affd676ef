"""Searching the settings that come after embedding, with Optuna."""

import logging
import math
import random
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib.metadata import version
from itertools import accumulate
from typing import Any

import numpy as np

from diarize.building import Blueprint
from diarize.config import Config
from diarize.corpus.cache import Arrays
from diarize.errors import SettingError, require
from diarize.progress import Progress, tracked
from diarize.scoring import Score
from diarize.training.data import speech_hours
from diarize.training.examples import total_error
from diarize.training.loop import Outcome
from diarize.training.workshop import Workshop

# For each method, its tunable settings with their lowest and highest values.
RANGES: Mapping[str, Mapping[str, tuple[float, float]]] = {
    "sharc": {"clustering.threshold": (0.2, 0.9), "clustering.k": (4, 16)},
    "sharc_paper": {"clustering.threshold": (0.0, 0.95), "clustering.k": (10, 80)},
    "ahc": {"clustering.threshold": (1.1, 3.0)},
    "spectral": {"clustering.neighbours": (0.01, 0.5)},
    "bic": {"clustering.penalty": (1.0, 4.0), "clustering.change_penalty": (0.5, 2.0)},
    "viterbi": {"resegmentation.switch": (10.0, 300.0)},
    "vbx": {
        "resegmentation.evidence": (0.01, 1.0),
        "resegmentation.regularisation": (0.02, 20.0),
        "resegmentation.loop": (0.0, 0.99),
    },
}
_ALWAYS = {"assembly.shortest_pause": (0.0, 1.5)}
# On little data some setting always wins by luck. So moving one across its whole range must gain
# this many points of DER on an hour of speech, and half as many on four.
_CAUTION = 4.0
# A trial is given up once it is this many points behind on an hour of speech, or half on four.
_HOPELESS = 2.0


def tune(workshop: Workshop) -> Outcome:
    """Settings that the user gave stay as they are, and so do all unless others do better."""
    config, trials, seed = workshop.config, workshop.settings["trials"], workshop.settings["seed"]
    require(trials >= 1 and seed >= 0, "tuning needs at least one trial, and a seed of 0 or more")
    sampler = _optuna().samplers.TPESampler(seed=seed)
    pipeline = workshop.blueprint.build()
    examples = workshop.examples(pipeline, workshop.data)
    random.Random(seed).shuffle(examples)  # so that the first few stand for all
    at_start = [total_error(pipeline, [each]) for each in examples]
    ranges, hours = free_ranges(workshop.blueprint), speech_hours(workshop.data)
    with_changes = partial(workshop.blueprint.rebuild, pipeline)
    run = workshop.run, version("diarize-toolkit")

    def price_of(changes: Mapping[str, float]) -> float:
        moves = (
            _place(value, *ranges[key]) - _place(config.values[key], *ranges[key])
            for key, value in changes.items()
        )
        return _CAUTION / math.sqrt(hours) * sum(move**2 for move in moves)

    def rise_of(changes: Mapping[str, float]) -> float:
        def measure() -> Arrays:
            scores = (total_error(changed, [each]) for each in examples)
            return {"rise": np.array(_rise(scores, at_start, price_of(changes)))}

        changed = with_changes(changes)
        # The search is seeded, so a stopped one replays its trials from the cache.
        return float(workshop.cache.arrays((run, changes), measure)["rise"])

    def cost_of(changes: Mapping[str, float]) -> float:
        return rise_of(changes) + price if (price := price_of(changes)) else 0.0

    best = _search(config, ranges, cost_of, sampler, trials, workshop.progress)
    before = sum(at_start, Score()).der
    if cost_of(best) >= 0:
        workshop.publish(pipeline)
        return Outcome("DER", before, before)
    workshop.publish(with_changes(best), config.changed(best))
    return Outcome("DER", before, before + rise_of(best))


def _rise(scores: Iterable[Score], at_start: Iterable[Score], price: float) -> float:
    """The points by which DER rises. For a hopeless trial, the first recordings tell."""
    for new, old in zip(accumulate(scores), accumulate(at_start), strict=True):
        rise = new.der - old.der
        if (rise + price) * math.sqrt(new.speech_seconds / 3600) > _HOPELESS:
            break
    return rise


def free_ranges(blueprint: Blueprint) -> dict[str, tuple[float, float]]:
    """The tunable settings that the user has not set."""
    choices = blueprint.config.choices
    methods = (RANGES.get(choices[stage], {}) for stage in ("clustering", "resegmentation"))
    return {
        key: bounds
        for each in (_ALWAYS, *methods)
        for key, bounds in each.items()
        if key not in blueprint.overrides
    }


def _search(
    start: Config,
    ranges: Mapping[str, tuple[float, float]],
    cost_of: Callable[[Mapping[str, float]], float],
    sampler: Any,
    trials: int,
    progress: Progress,
) -> dict[str, float]:
    study = _optuna().create_study(sampler=sampler)
    study.enqueue_trial(
        {key: min(max(start.values[key], low), high) for key, (low, high) in ranges.items()}
    )
    for _ in tracked(range(trials), "tuning", progress):
        trial = study.ask()
        for key, (low, high) in ranges.items():
            if isinstance(low, int):
                trial.suggest_int(key, low, high)
            else:
                trial.suggest_float(key, low, high, log=_is_logarithmic(low, high))
        study.tell(trial, cost_of(trial.params))
    return study.best_params


def _is_logarithmic(low: float, high: float) -> bool:
    return low > 0 and high / low > 10


def _place(value: float, low: float, high: float) -> float:
    """From 0 at the low end of a range to 1 at the high end."""
    if _is_logarithmic(low, high):
        return math.log(value / low) / math.log(high / low)
    return (value - low) / (high - low)


def _optuna() -> Any:
    try:
        import optuna
    except ImportError:
        raise SettingError("diarize tune needs Optuna: pip install optuna") from None
    optuna.logging.set_verbosity(logging.WARNING)
    return optuna
