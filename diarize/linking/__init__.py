"""The same person across recordings: linking, a stored index, and names."""

from diarize.linking.index import SpeakerIndex
from diarize.linking.people import Speaker

__all__ = ["Speaker", "SpeakerIndex"]
