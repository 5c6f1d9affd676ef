"""Deciding which labels, transcript or audio belong to which recording.

Two recordings are the same if they have the same name; failing that, the same id; failing that,
if the name of one is the end of the other's path. A doubtful match is never made.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Generic, TypeVar

from diarize.errors import FormatError
from diarize.formats.lines import recording_id

T = TypeVar("T")

_MOST_LISTED = 5


@dataclass(frozen=True, order=True)
class Identity:
    """What a recording is known by."""

    path: str  # within its folder and without suffix; in a file of several recordings, the id
    id: str  # as written in the file

    @classmethod
    def of(cls, path: str) -> Identity:
        """A recording known only by its path, such as `2023/ep 1`."""
        return cls(path, recording_id(path))

    @property
    def name(self) -> str:
        return recording_id(self.path)

    @property
    def endings(self) -> list[str]:
        """The names that remain as leading folders are dropped."""
        parts = self.path.split("/")
        return [recording_id("/".join(parts[first:])) for first in range(1, len(parts))]


Pairs = set[tuple[Identity, Identity]]
# What each recording has, or why that cannot be used, so that one bad file stops no other.
Catalogue = Mapping[Identity, T | FormatError]


class Lookup(Generic[T]):
    """What the file or folder `place` offers, matched to a batch of recordings.

    With `any_name`, a lone recording gets what a single file holds.
    """

    def __init__(
        self,
        place: Path,
        offered: Catalogue[T],
        wanted: Collection[Identity],
        *,
        any_name: bool = False,
    ) -> None:
        self._place, self._offered = place, offered
        self._certain: dict[Identity, Identity] = {}
        self._doubtful: dict[Identity, list[Identity]] = {}
        if any_name and len(wanted) == len(offered) == 1 and not place.is_dir():
            self._certain.update(zip(wanted, offered, strict=True))
        for rule in (_same_name, _same_id, _same_ending):
            self._settle(rule(wanted, offered))

    def __contains__(self, wanted: Identity) -> bool:
        return wanted in self._certain or wanted in self._doubtful

    @property
    def unclaimed(self) -> list[Identity]:
        """What no recording of the batch may own."""
        claimed = set(self._certain.values()).union(*self._doubtful.values())
        return [identity for identity in self._offered if identity not in claimed]

    def find(self, wanted: Identity) -> T:
        """What one recording of the batch has, or a `FormatError` that says why not."""
        if wanted in self._certain:
            if isinstance(found := self._offered[self._certain[wanted]], FormatError):
                raise found
            return found
        if wanted in self._doubtful:
            raise FormatError(
                f"{self._place}: cannot tell whether {wanted.path} is "
                f"{list_names(self._doubtful[wanted])}; use the same folders on both sides"
            )
        raise FormatError(
            f"{self._place} has nothing for {wanted.path}, only for {list_names(self._offered)}"
        )

    def _settle(self, pairs: Pairs) -> None:
        taken = set(self._certain.values())
        free = sorted(
            pair for pair in pairs if pair[0] not in self._certain and pair[1] not in taken
        )
        offers = Counter(one for one, _ in free)
        claims = Counter(other for _, other in free)
        for one, other in free:
            if offers[one] == claims[other] == 1:
                self._certain[one] = other
            else:
                self._doubtful.setdefault(one, []).append(other)


def finder(place: Path, offered: Catalogue[T], names: Iterable[str]) -> Callable[[str], T]:
    """A function from each of `names`, such as `2023/ep 1`, to what `place` has for it.

    It takes the whole batch so that two recordings never get the same.
    """
    lookup = Lookup(place, offered, set(map(Identity.of, names)), any_name=True)
    return lambda name: lookup.find(Identity.of(name))


def list_names(identities: Collection[Identity]) -> str:
    """A few recordings, for a one-line message."""
    names = [
        each.path if each.id == each.name else f"{each.path} (id {each.id})"
        for each in islice(identities, _MOST_LISTED)
    ]
    rest = len(identities) - len(names)
    return ", ".join(names) + (f" and {rest} more" if rest else "")


def _same_name(wanted: Collection[Identity], offered: Collection[Identity]) -> Pairs:
    by_name = {other.name: other for other in offered}
    return {(one, by_name[one.name]) for one in wanted if one.name in by_name}


def _same_id(wanted: Collection[Identity], offered: Collection[Identity]) -> Pairs:
    ours, theirs = _by_unique_id(wanted), _by_unique_id(offered)
    return {(ours[shared], theirs[shared]) for shared in ours.keys() & theirs.keys()}


def _same_ending(wanted: Collection[Identity], offered: Collection[Identity]) -> Pairs:
    mirrored = {(one, other) for other, one in _ending_in(offered, wanted)}
    return _ending_in(wanted, offered) | mirrored


def _by_unique_id(side: Collection[Identity]) -> dict[str, Identity]:
    """An id that recordings share, like `ep_1` in the folders of two years, identifies none."""
    holders = Counter(identity.id for identity in side)
    return {identity.id: identity for identity in side if holders[identity.id] == 1}


def _ending_in(longer: Collection[Identity], shorter: Collection[Identity]) -> Pairs:
    by_name = {other.name: other for other in shorter}
    return {(one, by_name[end]) for one in longer for end in one.endings if end in by_name}
