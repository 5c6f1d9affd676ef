"""Pinned model files from the Hugging Face hub."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    get_session,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

from diarize.errors import ModelError
from diarize.files import file_digest

_PATIENCE = 5.0  # seconds for the hub to answer


@dataclass(frozen=True)
class HubFile:
    repository: str
    filename: str
    revision: str
    sha256: str

    def fetch(self) -> Path:
        """The file's place in the cache. Only the first call uses the network."""
        try:
            cached = try_to_load_from_cache(self.repository, self.filename, revision=self.revision)
            path = Path(cached if isinstance(cached, str) else self._download())
            is_whole = file_digest(path) == self.sha256
        except Exception as error:  # the hub passes on errors of whichever HTTP library it uses
            raise ModelError(
                f"cannot fetch {self.filename} of {self.repository}: {_cause(error)}"
            ) from error
        if not is_whole:
            raise ModelError(f"{path.resolve()} is damaged; delete it and run again")
        return path

    def _download(self) -> str:
        with _without_telemetry():
            _knock(hf_hub_url(self.repository, self.filename, revision=self.revision))
            return hf_hub_download(
                self.repository, self.filename, revision=self.revision, token=False
            )


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """The hub's client would tell what runs here, and Xet reports on each transfer.

    Their variables are read at import, and would also bind the rest of a user's program.
    """
    before = constants.HF_HUB_DISABLE_TELEMETRY, constants.HF_HUB_DISABLE_XET
    constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_XET = True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY, constants.HF_HUB_DISABLE_XET = before


def _knock(url: str) -> None:
    """Fail soon on a closed network, where the download would try again for minutes."""
    answer: Future[None] = Future()

    def ask() -> None:
        try:
            # A firewall may let the hub through, but not the host that stores its files.
            store = get_hf_file_metadata(url, token=False, timeout=_PATIENCE).location
            get_session().head(store, timeout=_PATIENCE)
            answer.set_result(None)
        except Exception as error:
            answer.set_exception(error)

    # A socket's timeout leaves out the lookup of a name, and starts anew for each of its addresses.
    Thread(target=ask, daemon=True).start()
    answer.result(_PATIENCE)


def _cause(error: Exception) -> str:
    if isinstance(error, OfflineModeIsEnabled):
        cause = "HF_HUB_OFFLINE is set"
    elif isinstance(error, HfHubHTTPError):
        cause = f"{constants.ENDPOINT} answers with status {error.response.status_code}"
    elif isinstance(error, OSError) and error.errno:
        return f"{constants.HF_HUB_CACHE}: {error.strerror}; set HF_HOME to another folder"
    else:
        cause = f"the transfer from {constants.ENDPOINT} failed ({type(error).__name__})"
    return f"{cause}; run `diarize download` when it can be had, or set HF_HOME to a full cache"
