import os
import shutil
import subprocess
import sys
from zipfile import ZipFile

from material import DEMO, ROOT


def test_a_wheel_from_the_sdist_holds_every_file_and_works_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("diarize", "conf"):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    files = [path.relative_to(source) for path in source.rglob("*") if path.is_file()]
    for name in ("pyproject.toml", "MANIFEST.in", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", source],
        check=True,
        capture_output=True,
    )
    (wheel,) = source.glob("dist/*.whl")
    ZipFile(wheel).extractall(site)
    assert [
        file
        for file in files
        if not (site / "diarize" / file.as_posix().removeprefix("diarize/")).exists()
    ] == []

    program = "import diarize.conf; print(diarize.conf.__file__); import diarize.__main__"
    done = subprocess.run(
        [sys.executable, "-c", program, "run", DEMO, "embedding=compact"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith(str(site)), done.stderr
    assert "3 speakers" in done.stdout
