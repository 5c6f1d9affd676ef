"""Settings: Hydra's groups in `conf/`, changed by `key=value`, and the objects built from them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from inspect import signature
from math import isfinite
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.types import RunMode
from hydra.utils import instantiate
from omegaconf import OmegaConf

from diarize.errors import SettingError

GROUPS = (
    "preset",
    "segmentation",
    "embedding",
    "clustering",
    "resegmentation",
    "training",
    "linking",
)
_TARGET = "_target_"
# These work on frames and all others on x-vectors, so choosing one of them brings the rest.
_ON_FRAMES = {"embedding": "mfcc", "clustering": "bic", "resegmentation": "viterbi"}


@dataclass(frozen=True)
class Config:
    choices: Mapping[str, str]  # the file chosen in each group
    values: Mapping[str, Any]  # by dotted key

    @classmethod
    def compose(cls, overrides: Mapping[str, Any]) -> "Config":
        """Choose the groups that `overrides` names, and then set its other keys."""
        groups = {key: str(value) for key, value in overrides.items() if key in GROUPS}
        for group, option in groups.items():
            if option not in (known := options(group)):
                raise SettingError(f"{group}={option} is unknown; choose from {', '.join(known)}")
        return cls(*_load(**_matched(groups))).changed(
            {k: v for k, v in overrides.items() if k not in GROUPS}
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The values that a user may change."""
        return {key: value for key, value in self.values.items() if not key.endswith(_TARGET)}

    def changed(self, changes: Mapping[str, Any]) -> "Config":
        known = self.settings
        for key in changes:
            if key not in known:
                raise SettingError(f"there is no setting {key}; {_hint(key, known)}")
        typed = {key: _like(known[key], value, key) for key, value in changes.items()}
        return Config(self.choices, {**self.values, **typed})

    def section(self, name: str) -> dict[str, Any]:
        prefix = f"{name}."
        return {k.removeprefix(prefix): v for k, v in self.values.items() if k.startswith(prefix)}

    def build(self, name: str, hardware: object = None, **arguments: Any) -> Any:
        """Call a section's target with its settings, `arguments`, and `hardware` if it asks."""
        settings = self.section(name)
        # Only the target passes through OmegaConf, which would expand `${...}` in a user's path.
        make = instantiate({_TARGET: settings.pop(_TARGET)}, _partial_=True)
        if "hardware" in signature(make).parameters:
            arguments["hardware"] = hardware
        return make(**settings, **arguments)


def parse_overrides(overrides: Iterable[str]) -> dict[str, str]:
    """Split each `key=value`. Values are taken as typed, so paths need no quotes."""
    parsed = {}
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals:
            raise SettingError(f"{override} is not a setting; write it as key=value")
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        parsed[key.strip()] = value[1:-1] if quoted else value
    return parsed


def options(group: str) -> list[str]:
    names = (file.name for file in (files("diarize.conf") / group).iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


def _matched(groups: dict[str, str]) -> dict[str, str]:
    """With the choices that those on frames need. Their mix with any other is refused."""
    asking = [
        each for each in (("preset", "classic"), *_ON_FRAMES.items()) if each in groups.items()
    ]
    if not asking:
        return groups
    matched = _ON_FRAMES | {group: option for group, option in groups.items() if option != "auto"}
    for group, needed in _ON_FRAMES.items():
        if matched[group] not in (needed, "none"):
            raise SettingError(
                f"{'='.join(asking[0])} works on cepstra and {group}={matched[group]} "
                "on x-vectors; choose only one of them"
            )
    return matched


def _hint(key: str, known: Iterable[str]) -> str:
    group = key.split(".")[0]
    for option in options(group) if group in GROUPS and group != "training" else ():
        if key in _load(**{group: option})[1] and not key.endswith(_TARGET):
            return f"it belongs to {group}={option}"
    if key.endswith("speakers"):
        return f"write --{key.replace('_', '-')} N"
    close = get_close_matches(key, [*known, *GROUPS], n=1, cutoff=0.7)
    return f"did you mean {close[0]}?" if close else "`diarize settings` lists them"


@cache
def _load(**groups: str) -> tuple[Mapping[str, str], Mapping[str, Any]]:
    # Hydra's public `compose` takes over a global, which fails inside a user's own Hydra program.
    # Its store of configs is global too, so ours has a name that theirs will not have.
    loader = ConfigLoaderImpl(create_config_search_path("pkg://diarize.conf"))
    overrides = [f"{group}={option}" for group, option in groups.items()]
    tree: Any = OmegaConf.to_container(loader.load_configuration("diarize", overrides, RunMode.RUN))
    chosen = tree.pop("hydra")["runtime"]["choices"]
    return {group: chosen[group] for group in GROUPS if chosen[group]}, dict(_flatten(tree))


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _like(default: Any, value: Any, key: str) -> Any:
    """`value` in the type of `default`. A setting that defaults to null is a path."""
    text = str(value)
    if default is None or isinstance(default, str):
        return None if default is None and (value is None or text == "null") else text
    if isinstance(default, bool):
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        raise SettingError(f"{key} must be true or false, not {text!r}")
    try:
        if isfinite(number := type(default)(text)):
            return number
    except ValueError:
        pass
    kind = "a whole number" if isinstance(default, int) else "a number"
    raise SettingError(f"{key} must be {kind} such as {default}, not {text!r}")
