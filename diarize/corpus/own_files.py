"""Reports that belong to a whole folder. A list of digests tells ours from the user's."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from diarize.errors import OutputError
from diarize.files import file_digest, write_atomically


def check_own(files: Iterable[Path], digests: Path) -> list[str]:
    """The digests of those that are there, none of which may be the user's."""
    ours = digests.read_text("ascii", "replace").split() if digests.is_file() else []
    standing = {file: file.is_file() and file_digest(file) for file in files if file.exists()}
    for file, digest in standing.items():
        if digest not in ours:
            raise OutputError(
                f"{file} was not written by diarize, or has been edited since; "
                "move it or choose another --out"
            )
    return [*map(str, standing.values())]


def write_own(texts: Mapping[Path, str], digests: Path) -> None:
    # A file name may be any bytes.
    contents = {file: text.encode(errors="backslashreplace") for file, text in texts.items()}
    new = [hashlib.sha256(content).hexdigest() for content in contents.values()]
    # The list goes first and has both versions, so a kill in between disowns nothing.
    write_atomically(digests, "\n".join(new + check_own(texts, digests)).encode())
    for file, content in contents.items():
        write_atomically(file, content)
