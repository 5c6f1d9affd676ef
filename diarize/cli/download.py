"""`diarize download`: fetching the models ahead of time."""

from diarize.cli.console import stdout
from diarize.cli.options import Settings


def download(settings: Settings = None) -> None:
    """Fetch the models, so that nothing needs a network later."""
    from huggingface_hub.constants import HF_HUB_CACHE

    from diarize.diarizer import Diarizer

    # Loading them fetches just what a run would, and shows that it works.
    for stage, name in Diarizer(*settings or [], device="cpu").pipeline.models.items():
        stdout.print(f"{stage}: {name}")
    stdout.print(f"ready to run offline; downloads are kept in {HF_HUB_CACHE}")
