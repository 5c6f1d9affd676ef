"""A folder of results. Receipts say which files are ours, so that no other is ever replaced."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import count, product
from pathlib import Path

from diarize.corpus.inputs import Recording, name_key
from diarize.errors import AudioError, FormatError, OutputError
from diarize.files import file_digest, fingerprint, write_atomically
from diarize.formats.document import from_document, to_document
from diarize.formats.json_values import member, read_json
from diarize.result import Diarization

VERSION = 2
_RECEIPTS = ".diarize"


@dataclass(frozen=True)
class Receipt:
    name: str
    source: str  # a fingerprint of the recording's path, which itself is nobody else's business
    content: str  # the recording's digest
    embedder: str  # empty for what was only exported
    files: dict[str, list[str]]  # by suffix, the digests that a file of ours may have, latest first
    made_from: dict[str, str] = field(default_factory=dict)  # by suffix, a fingerprint

    def is_like(self, other: "Receipt") -> bool:
        """Whether both give one name to one recording, told by its path or by its content."""
        is_same = self.source == other.source or self.content == other.content != ""
        return is_same and self.name == other.name


class OutputFolder:
    def __init__(self, path: Path, batch: Iterable[Recording]) -> None:
        self.path = path
        batch = list(batch)
        self._reserved = {name_key(recording.name) for recording in batch}
        self._sources = {_source(recording.path) for recording in batch}
        self._receipts = {name_key(receipt.name): receipt for receipt in self._read_receipts()}

    @property
    def embedder(self) -> str | None:
        """The embedder behind the results that are here."""
        return next(filter(None, (receipt.embedder for receipt in self._receipts.values())), None)

    @property
    def receipts(self) -> list[Receipt]:
        return list(self._receipts.values())

    def check_embedder(self, embedder: str) -> None:
        for receipt in self._receipts.values():
            if receipt.embedder not in (embedder, "") and receipt.source not in self._sources:
                raise OutputError(
                    f"{self.path} holds results of the embedder {receipt.embedder}, "
                    f"which those of {embedder} would not match; choose another --out"
                )

    def claim(self, recording: Recording, embedder: str, suffixes: Iterable[str]) -> Receipt:
        """A name under which the recording's files replace nothing but its own earlier results."""
        try:
            content = file_digest(recording.path) if recording.path.is_file() else ""
        except OSError as error:
            raise AudioError(f"{recording.path}: {error.strerror}; check the path") from None
        source = _source(recording.path)
        for number in count(1):
            name = recording.name if number == 1 else f"{recording.name}-{number}"
            if number > 1 and name_key(name) in self._reserved:
                continue
            held = self._receipts.get(name_key(name))
            # Results keep their spelling if `Ep 1` is renamed `ep_1`, unless the batch has both.
            if held and (held.source == source or held.source not in self._sources):
                name = held.name
            receipt = Receipt(name, source, content, embedder, {})
            if held is None or held.is_like(receipt):
                break
        receipt = self._latest(receipt)
        self._check_ours(receipt, suffixes)
        self._receipts[name_key(name)] = receipt  # no later claim may take the name meanwhile
        return receipt

    def renamings(self, claims: Mapping[Recording, Receipt]) -> dict[str, str]:
        """The new name for each old one, of recordings that moved within their input folder."""
        by_content = {receipt.content: recording for recording, receipt in claims.items()}
        found = {}
        for held in self._receipts.values():
            if held.source not in self._sources and (recording := by_content.get(held.content)):
                paths = _paths_named(held.name, recording)
                if any(
                    held.source == _source(path) and not os.path.lexists(path) for path in paths
                ):
                    found[held.name] = claims[recording].name
        return found

    def receipt_of(self, file: Path) -> Receipt | None:
        """The receipt that lists a file, if it is one of this folder's outputs."""
        place, folder = Path(os.path.realpath(file)), os.path.realpath(self.path)
        if not place.is_relative_to(folder):
            return None
        held = self._receipts.get(name_key(place.relative_to(folder).with_suffix("").as_posix()))
        return held if held and place.suffix[1:] in held.files else None

    def is_current(self, receipt: Receipt, suffix: str, made_from: str) -> bool:
        """Whether a file is there, just as it was written, and from the same things."""
        receipt = self._latest(receipt)
        if receipt.made_from.get(suffix) != made_from:
            return False
        return self._check_ours(receipt, [suffix])[suffix] == receipt.files[suffix][:1]

    def keep(self, receipt: Receipt, job: str, result: Diarization) -> None:
        """Store a result, without its voiceprints, so that more files can be made from it later."""
        text = json.dumps({"job": job, **to_document(result)})
        write_atomically(self._record(receipt, "result"), text.encode())

    def kept(self, receipt: Receipt, job: str) -> Diarization | None:
        with suppress(FormatError):  # it can be made again
            stored = read_json(self._record(receipt, "result"))
            if member(stored, "job", str) == job:
                return from_document(stored).result
        return None

    def write(
        self, receipt: Receipt, contents: Mapping[str, bytes], made_from: str = ""
    ) -> list[Path]:
        receipt = self._latest(receipt)
        standing = self._check_ours(receipt, contents)
        files = {
            suffix: [hashlib.sha256(new).hexdigest(), *standing[suffix]]
            for suffix, new in contents.items()
        }
        origins = receipt.made_from | dict.fromkeys(contents, made_from)
        receipt = replace(receipt, files=receipt.files | files, made_from=origins)
        # The receipt goes first and lists both versions, so a kill in between disowns nothing.
        text = json.dumps({"version": VERSION, **asdict(receipt)})
        write_atomically(self._record(receipt, "json"), text.encode())
        self._receipts[name_key(receipt.name)] = receipt
        for suffix, content in contents.items():
            write_atomically(self.file(receipt, suffix), content)
        return [self.file(receipt, suffix) for suffix in contents]

    def discard(self, receipt: Receipt, suffix: str) -> None:
        """Delete a file of ours and, if it was the recording's last, all that is kept about it."""
        receipt = self._latest(receipt)
        self._check_ours(receipt, [suffix])
        self.file(receipt, suffix).unlink(missing_ok=True)
        if not any(self.file(receipt, other).exists() for other in receipt.files):
            for record in ("result", "json"):
                self._record(receipt, record).unlink(missing_ok=True)

    def file(self, receipt: Receipt, suffix: str) -> Path:
        return self.path / f"{receipt.name}.{suffix}"

    def _record(self, receipt: Receipt, suffix: str) -> Path:
        return self.path / _RECEIPTS / f"{fingerprint(name_key(receipt.name))}.{suffix}"

    def _latest(self, receipt: Receipt) -> Receipt:
        """With the files that are listed by now, since another run may share the folder."""
        record = self._record(receipt, "json")
        if os.path.lexists(record) and (stored := self._read_receipt(record)).is_like(receipt):
            return replace(receipt, files=stored.files, made_from=stored.made_from)
        return receipt

    def _check_ours(self, receipt: Receipt, suffixes: Iterable[str]) -> dict[str, list[str]]:
        """The digests of the files that stand in the way, all of which must be ours."""
        standing = {}
        for suffix in suffixes:
            file = self.file(receipt, suffix)
            try:
                standing[suffix] = [file_digest(file)] if file.exists() else []
            except OSError as error:
                raise OutputError(f"{file}: {error.strerror}; choose another --out") from None
            if not {*standing[suffix]} <= {*receipt.files.get(suffix, ())}:
                raise OutputError(
                    f"{file} was not written by diarize, or has been edited since; "
                    "move it or choose another --out"
                )
        return standing

    def _read_receipts(self) -> Iterable[Receipt]:
        """Those whose results are still here."""
        # On some disks macOS puts a hidden `._` file beside every file.
        for file in sorted((self.path / _RECEIPTS).glob("[!.]*.json")):
            receipt = self._read_receipt(file)
            if any(self.file(receipt, suffix).exists() for suffix in receipt.files):
                yield receipt

    def _read_receipt(self, file: Path) -> Receipt:
        try:
            stored = json.loads(file.read_bytes())
            if stored.pop("version") > VERSION:
                raise OutputError(
                    f"{self.path} comes from a newer diarize; upgrade or choose another --out"
                )
            return Receipt(**stored)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise OutputError(f"{file} is damaged; delete it or choose another --out") from None


def _paths_named(name: str, near: Recording) -> Iterable[Path]:
    """Where a file of this name may have lain. A namesake adds folders, a suffix or a number."""
    roots = near.path.absolute().parents[near.name.count("/") :]
    for root, stem in product(roots, {name, re.sub(r"-\d+$", "", name)}):
        yield from (root / (stem + near.path.suffix), root / stem)


def _source(path: Path) -> str:
    return fingerprint(os.path.realpath(path))
