"""One name for a file, whether it is given alone, with its folder or with a folder above that."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from diarize.corpus.inputs import Recording, name_key
from diarize.corpus.output_folder import Receipt


def earlier_names(
    claims: Mapping[Recording, Receipt], held: Iterable[Receipt]
) -> Iterator[tuple[Recording, Receipt]]:
    """The recordings that a folder already holds under another name, with its receipt for each.

    That is the same file, or the same content under a name that lacks only folders or has more.
    """
    taken, spare = {receipt.name for receipt in claims.values()}, defaultdict(list)
    for receipt in held:
        spare[receipt.source].append(receipt)
        spare[receipt.content].append(receipt)
    for recording, claim in claims.items():
        alike = (each for each in spare[claim.content] if _ends_alike(each.name, recording.name))
        for earlier in (*spare[claim.source], *alike):
            if earlier.name not in taken:
                taken.add(earlier.name)
                yield recording, earlier
                break


def _ends_alike(one: str, other: str) -> bool:
    parts = (map(name_key, reversed(name.split("/"))) for name in (one, other))
    return all(left == right for left, right in zip(*parts, strict=False))
