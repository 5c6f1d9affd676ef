"""A new clustering method is the two files that docs/architecture.md shows."""

import re
import shlex
import shutil
import subprocess
import sys

from material import DEMO, ROOT

import diarize
from diarize.scoring import score


def test_the_example_adds_a_method_to_a_copy_of_the_package(tmp_path):
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    for folder in ("diarize", "conf", "demo"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    files = re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", page, re.MULTILINE | re.DOTALL)
    assert len(files) == 2
    for name, content in files:
        (tmp_path / name).write_text(content, "utf-8")
    (tmp_path / "conf").rename(tmp_path / "diarize/conf")  # as it is installed

    (command,) = re.findall(r"```sh\n(.*)\n```", page)
    arguments = [*shlex.split(command), "--format", "json"]
    subprocess.run([sys.executable, "-m", *arguments], cwd=tmp_path, check=True)
    result = diarize.load(tmp_path / "diarize-out/conversation.json")
    assert result.models["clustering"] == "kmeans"
    assert score(diarize.load(DEMO.with_suffix(".rttm")), result).confusion < 5
