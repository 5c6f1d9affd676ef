"""Joining a cluster, and telling in one line why Ray failed."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import shorten

import ray

from diarize.errors import DiarizeError, require

_PATIENCE = 5.0  # seconds for the cluster to answer


class ClusterError(DiarizeError):
    """A cluster cannot be reached, or its workers fail."""


@contextmanager
def connection(address: str) -> Iterator[None]:
    """Be a driver of the cluster whose head is at `HOST:PORT`."""
    host, _, port = address.rpartition(":")
    require(
        bool(host) and "/" not in host and port.isdecimal() and int(port) < 1 << 16,
        f"give the cluster as HOST:PORT, as `ray start` prints it, not {address!r}",
    )
    try:
        _join(address, host.strip("[]"), int(port))
        yield
    finally:
        ray.shutdown()


def _join(address: str, host: str, port: int) -> None:
    try:
        socket.create_connection((host, port), _PATIENCE).close()  # which fails sooner than Ray
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError) as error:
        cause, remedy = last_line(error), "run on one of its nodes, with its address and token"
        if str(error).startswith("Version mismatch"):
            cause, remedy = " ".join(str(error).split()), "use the Python that runs Ray"
        raise ClusterError(f"cannot join a Ray cluster at {address} ({cause}); {remedy}") from None


def last_line(error: Exception) -> str:
    """Ray's messages are long, and end with the cause."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return shorten(lines[-1], 120)
