"""An output folder whose labels hold across its recordings: RTTM files, a table and the index."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

from diarize.corpus.batch import FILE_ERRORS, Engine
from diarize.corpus.inputs import Recording
from diarize.corpus.output_folder import OutputFolder, Receipt
from diarize.corpus.own_files import write_own
from diarize.errors import AudioError, DiarizeError, OutputError
from diarize.files import fingerprint, make_writable
from diarize.formats.rttm import format_rttm, recording_id
from diarize.formats.tables import inert
from diarize.linking.aliases import earlier_names
from diarize.linking.index import SpeakerIndex
from diarize.linking.people import Speaker
from diarize.progress import Progress, tracked
from diarize.result import Diarization

INDEX, TABLE = "speakers.db", "speakers.csv"
_TABLE_DIGESTS = ".diarize/table"


def folder_of(index: Path) -> Path | None:
    """The folder that `diarize link` has written from an index, if there is one."""
    is_written = index.name == INDEX and (index.parent / _TABLE_DIGESTS).exists()
    return index.parent if is_written else None


class Archive:
    """Its steps, in order: `claim`, `diarize` and `write`, which may also stand alone.

    The error of one file goes to `report`, and the rest go on.
    """

    def __init__(
        self,
        out: Path,
        report: Callable[[DiarizeError], None],
        recordings: Sequence[Recording] = (),
        settings: Sequence[str] = (),
    ) -> None:
        self.recordings, self.report = recordings, report
        self.folder = OutputFolder(out, recordings)
        if recordings:
            make_writable(out, "choose another --out")
        self.index = SpeakerIndex(out / INDEX, *settings, create=bool(recordings))
        self.embedder = self.index.embedder or self.folder.embedder
        self.fresh = self.known = self.removed = self.unchanged = 0  # recordings
        self._held = {receipt.name: receipt for receipt in self.folder.receipts}
        self._claims: dict[Recording, Receipt] = {}
        self._renamings: dict[str, str] = {}
        self._options: set[str] = set()
        self._redone: set[str] = set()

    def claim(self, options: Mapping[str, Any], again: bool, progress: Progress) -> list[Recording]:
        """Give each recording its name, and return those to diarize: one of any set of copies.

        A known one is among them with `again`, or if it was diarized without one of `options`.
        """
        self._name(progress)
        self._options = {fingerprint(*each) for each in options.items()}  # a path is private
        self.index.move(self._renamings)
        unknown, stored = self.index.note(self._contents, self._held), self.index.options()
        wanted: dict[str, Recording] = {}
        for recording, receipt in self._claims.items():
            own = stored.get(receipt.content, self._options)
            if again or (own is not None and not self._options <= own):
                self._redone.add(receipt.content)
            if receipt.content in unknown or receipt.content in self._redone:
                wanted.setdefault(receipt.content, recording)
            else:
                self.known += 1
                self.unchanged += own is None and bool(options)
        return list(wanted.values())

    def diarize(
        self, recordings: list[Recording], engine: Engine, progress: Progress, **options: Any
    ) -> None:
        """Each result is stored at once, so that a run which is stopped loses none."""
        self.index.check_embedder(engine.embedder)
        self.folder.check_embedder(engine.embedder)
        progress("recordings", 0, len(recordings))
        results = engine.batch(recordings, progress=progress, **options)
        for done, (recording, result) in enumerate(results, start=1):
            name, content = self._claims[recording].name, self._claims[recording].content
            if isinstance(result, DiarizeError):
                self.report(result)
            else:
                self.index.store([(name, content, result)], content in self._redone, self._options)
                self.fresh += 1
            progress("recordings", done, len(recordings))
        self.index.note(self._contents, self._held)  # for the copies

    def write(self) -> list[Speaker]:
        """Link, write every RTTM file here and the table, and give the speakers who are in them."""
        self.index.link()
        receipts, embedder = defaultdict(list), self.index.embedder or ""
        for receipt in (self._held | {each.name: each for each in self._claims.values()}).values():
            receipts[receipt.content].append(replace(receipt, embedder=embedder))
        with self.index.held():
            for content, result in self.index.results(receipts):
                for receipt in receipts[content]:
                    self._attempt(self._write_turns, receipt, result)
            people = [speaker for speaker in self.index.speakers() if speaker.seconds]
            table = {self.folder.path / TABLE: format_table(people)}
            self._attempt(write_own, table, self.folder.path / _TABLE_DIGESTS)
        return people

    def _name(self, progress: Progress) -> None:
        for recording in tracked(self.recordings, "looking for earlier results", progress):
            try:
                receipt = self.folder.claim(recording, self.embedder or "", ["rttm"])
                if not receipt.content:
                    raise AudioError(f"{recording.path}: no such file; check the path")
                self._claims[recording] = receipt
            except FILE_ERRORS as error:
                self.report(error)
        self._renamings = self.folder.renamings(self._claims)
        staying = (each for name, each in self._held.items() if name not in self._renamings)
        for recording, earlier in list(earlier_names(self._claims, staying)):
            claim = self._claims[recording]
            if claim.name.count("/") > earlier.name.count("/"):
                self._renamings[earlier.name] = claim.name
            elif claim.name not in self._held and claim.name not in self._renamings.values():
                self._claims[recording] = replace(claim, name=earlier.name)

    def _write_turns(self, receipt: Receipt, result: Diarization | None) -> None:
        is_renamed = receipt.name in self._renamings
        if result is None or is_renamed:
            self.folder.discard(receipt, "rttm")
            self.removed += not is_renamed
            return
        text = format_rttm(result, recording_id(receipt.name))
        # The receipt must follow a file that has moved or changed, even if its turns have not.
        made_from = fingerprint(text, receipt.source, receipt.content)
        if not self.folder.is_current(receipt, "rttm", made_from):
            self.folder.write(receipt, {"rttm": text.encode()}, made_from)

    def _attempt(self, write: Callable[..., None], *arguments: Any) -> None:
        try:
            write(*arguments)
        except OutputError as error:
            self.report(error)

    @property
    def _contents(self) -> dict[str, str]:
        return {receipt.name: receipt.content for receipt in self._claims.values()}


def format_table(speakers: Iterable[Speaker]) -> str:
    """Who appears where and for how long, as CSV."""
    table = StringIO()
    writer = csv.writer(table)
    writer.writerow(["label", "name", "recording", "seconds"])
    writer.writerows(
        [speaker.label, inert(speaker.name or ""), inert(recording), f"{seconds:.1f}"]
        for speaker in speakers
        for recording, seconds in speaker.seconds.items()
    )
    return table.getvalue()
