"""`Diarizer.batch` on a running Ray cluster.

Workers get their models from this process and send results back to it, so they need no network,
no model folder and no output folder, and nothing is ever written twice.
"""

import os
from importlib.util import find_spec

from diarize.errors import require

require(bool(find_spec("ray")), "a cluster needs Ray: pip install ray")
# Without this, Ray opens a socket towards a public DNS server to learn this machine's address.
# A process that only joins a cluster is told its address by the node.
os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
# Where something else listens at the address, Ray would try it for a quarter of an hour.
os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "1")
