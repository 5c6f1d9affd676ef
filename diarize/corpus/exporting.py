"""Saved results to other formats in an output folder."""

from collections.abc import Callable, Iterator
from pathlib import Path

from diarize.corpus.batch import FILE_ERRORS, Done
from diarize.corpus.inputs import Recording, find_recordings
from diarize.corpus.output_folder import OutputFolder
from diarize.corpus.saved import Reader
from diarize.errors import DiarizeError, OutputError
from diarize.files import make_writable
from diarize.formats.matching import Identity, finder
from diarize.outputs import Outputs, Subject
from diarize.transcripts.reading import transcript_finder


def export_results(
    results: dict[Recording, Reader],
    out: Path,
    outputs: Outputs,
    transcript: Path | None = None,
    audio: Path | None = None,
) -> Iterator[tuple[Recording, Done | DiarizeError]]:
    folder = OutputFolder(out, results)
    names = [saved.name for saved in results]
    transcript_of = transcript and transcript_finder(transcript, names, folder.receipt_of)
    audio_of = audio and _audio_finder(audio, names)
    make_writable(out, "choose another --out")

    def export(saved: Recording) -> Done:
        document = results[saved]()
        # What is made from one of the folder's own results belongs beside it.
        receipt = folder.receipt_of(saved.path) or folder.claim(saved, "", outputs.suffixes)
        files = [folder.file(receipt, suffix) for suffix in outputs.suffixes]
        is_lossy = outputs.exclusive or (document.result.voiceprints and not outputs.voiceprints)
        if is_lossy and saved.path.resolve() in [file.resolve() for file in files]:
            raise OutputError(
                f"{saved.path} would lose some of what it holds; choose another --out"
            )
        sound = audio_of(saved.name) if audio_of else None
        subject = Subject(receipt.name, document.result, document.cues, sound)
        subject = subject.with_transcript(transcript_of(saved.name) if transcript_of else None)
        folder.write(receipt, {each: outputs.render(subject, each) for each in outputs.suffixes})
        return Done(receipt, document.result, files, is_fresh=True)

    for saved in results:
        try:
            yield saved, export(saved)
        except FILE_ERRORS as error:
            yield saved, error


def _audio_finder(path: Path, names: list[str]) -> Callable[[str], Path]:
    recordings, errors = find_recordings([path])
    if errors:
        raise errors[path]
    return finder(path, {Identity.of(each.name): each.path for each in recordings}, names)
