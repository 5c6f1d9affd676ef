"""The manual stays true: its examples run, and its links, options and settings exist.

Every fenced block names its language. `sh` and `python` blocks run in order, in a folder that
`stock` fills. A `text` block straight after an `sh` block is its output, apart from the numbers.
A command that would download, install or take long is only parsed, by its own parser.
"""

import argparse
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import suppress
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch
from urllib.parse import unquote, urlsplit

import pytest
import typer
import yaml
from markdown_it import MarkdownIt
from material import DEMO, ROOT, A, B, C, encode, scene, speech

import diarize
from diarize.cli import app
from diarize.config import GROUPS, Config, options

pytestmark = pytest.mark.filterwarnings("ignore:.*found in sys.modules:RuntimeWarning")

PAGES = ["README.md", *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md")))]
# Its example adds files to the package, and has a test of its own.
EXTENDING = "docs/architecture.md"

# Programs and options that are not ours to check.
OTHER_PROGRAMS = {"[", "echo", "export", "pip", "tensorboard", "whisper"}
OTHER_PROGRAMS |= {"lint-imports", "mypy", "pytest", "ruff"}
OTHER_OPTIONS = {"--gpus", "--network", "--read-only", "--tmpfs", "--user"}  # Docker
OTHER_OPTIONS |= {"--logdir", "--num-cpus", "--output-json-full"}  # TensorBoard, Ray, whisper.cpp
OTHER_KEYS = {"key", "collar", "skip_overlap", "return_timestamps"}

PARSING_RAY = """
import sys
from ray.scripts.scripts import cli
cli.commands[sys.argv[1]].make_context(sys.argv[1], sys.argv[2:])
"""
ONLY_PARSED = re.compile(r"^download|--cluster|cuda| exp/|=(ecapa|onnx|pyannote)\b")
SHORTENED = {
    "train (sharc|e2e|embedder)": ["training.loop.steps=2", "training.loop.validations=1"],
    "train sharc.*preset=paper": ["training.width=16"],
    "train embedder": ["training.batch=4"],
    "tune": ["training.trials=2"],
    "domains fit": ["training.words=16", "training.starts=1"],
}

RECORDINGS = """
    my.mp3 meeting.m4a meeting.wav talk.mp4 call.wav interview.mp3 new/friday.mp3
    archive/2023/ep1.mp3 archive/2023/ep2.mp3 archive/2024/ep1.mp3 archive/a.wav archive/b.flac
    labelled/monday.mp3 labelled/2024/call.wav other-labelled/tuesday.flac
""".split()  # noqa: SIM905
CODECS = {".mp3": "mp3", ".m4a": "aac", ".mp4": "aac", ".flac": "flac", ".wav": "pcm_s16le"}


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """Small files under the names that the pages use."""
    folder = tmp_path_factory.mktemp("stock")

    def label(reference, name, **extras):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        diarize.save(reference, folder / name, **extras)

    for number, name in enumerate(map(Path, RECORDINGS)):
        one, other = [(A, B), (B, C), (C, A)][number % 3]
        change = 4 + number / 10  # so that no two recordings are the same
        turns = (one, 0, change), (other, change + 0.5, 9), (one, 9.5, 12), (other, 12.5, 15)
        audio, reference = scene(*turns)
        encode(
            folder / name, audio, CODECS[name.suffix], layout="mono", video=name.suffix == ".mp4"
        )
        if "labelled" in name.parts[0]:
            label(reference, name.with_suffix(".rttm"))
    encode(folder / "ada.m4a", speech(A, 12), "aac", layout="mono")
    shutil.copytree(DEMO.parent, folder / "demo")

    words = [{"word": f" {n}.", "start": n, "end": n + 0.8} for n in range(15)]
    segment = {"start": 0, "end": 15, "text": "".join(w["word"] for w in words), "words": words}
    (folder / "talk.json").write_text(json.dumps({"segments": [segment]}))
    label(reference, "talk-edited.json", transcript=folder / "talk.json")
    for name in ("talk", "meeting", "labels/meeting"):
        label(reference, f"{name}.rttm")
    for name in ("ref/interview", "ref/standup", "out/interview", "out/standup"):
        label(reference, f"{name}.rttm")
    (folder / "DATA").mkdir()
    return folder


@pytest.fixture
def scratch(stock, tmp_path, monkeypatch):
    shutil.copytree(stock, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text("utf-8"))


def spans(page, *kinds):
    return [span for token in tokens(page) for span in token.children or [] if span.type in kinds]


def blocks(page):
    """Each block's language and content, and the output that the page shows for it."""
    for token, following in pairwise([*tokens(page), None]):
        if token.type in ("fence", "code_block"):
            content, shown = token.content, ""
            if content.startswith("$ "):
                content, shown = content.removeprefix("$ ").split("\n", 1)
            elif following and following.info == "text":
                shown = following.content
            yield token.info, content, shown


def commands(script):
    """The words of each command, without variables before it or a redirection after it."""
    for line in script.replace("\\\n", " ").splitlines():
        line = re.sub(r"^(\s*[A-Z_]+=\S*)+|\s>+ \S+", "", line)
        words = shlex.split(line, comments=True)
        for joint, command in groupby(words, lambda word: word in ("&&", "||", "|")):
            if not joint:
                program, *arguments = command
                yield [program.removeprefix(".venv/bin/"), *arguments]


def parse(words):
    """Fail unless a command is well formed, without running it. Gives the options that it has."""
    match words:
        case ["diarize", *arguments]:
            return parse_module("diarize", arguments)
        case ["python", "-m", "pip" | "venv", *_]:
            return set()
        case ["python" | "torchrun", *arguments] if "-m" in arguments:
            module, *arguments = arguments[arguments.index("-m") + 1 :]
            return parse_module(module, arguments)
        case ["python", script, *_]:
            assert (ROOT / script).is_file()
        case ["make", *arguments]:
            return {option for each in commands(recipe(arguments)) for option in parse(each)}
        case ["docker", "build", *arguments]:
            dockerfile = (ROOT / arguments[arguments.index("-f") + 1]).read_text("utf-8")
            for name in re.findall(r"--build-arg (\w+)", shlex.join(arguments)):
                assert re.search(rf"^ARG {name}\b", dockerfile, re.MULTILINE)
        case ["docker", "run", *arguments]:
            image = [word.split(":")[0] for word in arguments].index("diarize")
            return parse(["diarize", *arguments[image + 1 :]])
        case ["ray", *arguments]:
            # Ray reads its settings once, so importing it here would spoil the tests of a cluster.
            subprocess.run([sys.executable, "-c", PARSING_RAY, *arguments], check=True)
        case ["pip", "install", target] if "[" in target:
            project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
            extras = re.search(r"\[(.*)\]", target)[1].split(",")
            assert set(extras) <= set(project["optional-dependencies"])
        case [program, *_]:
            assert program in OTHER_PROGRAMS
    return set()


def recipe(arguments):
    """What make would do, once everything is installed."""
    makefile = (ROOT / "Makefile").read_text("utf-8")
    targets = re.search(r"\.PHONY:(.*)", makefile)[1].split()
    assert all(word in targets for word in arguments if "=" not in word), arguments
    made = re.findall(r"^(\.venv\S+):", makefile, re.MULTILINE)
    dry_run = ["make", "-ns", "--no-print-directory", *(f"--assume-old={file}" for file in made)]
    return subprocess.check_output([*dry_run, *arguments], cwd=ROOT, text=True)


def parse_module(module, arguments):
    """Run a module as far as the end of its parser."""
    accepted = []

    def stop_typer(command, context):
        accepted.append({option for parameter in command.params for option in parameter.opts})
        sys.exit()

    def stop_argparse(parser, parse_args=argparse.ArgumentParser.parse_args):
        parse_args(parser)
        accepted.append(set(re.findall(r"--[\w-]+", parser.format_usage())))
        sys.exit()

    with (
        patch("sys.argv", [module, *arguments]),
        patch("typer.core.TyperCommand.invoke", stop_typer),
        patch("argparse.ArgumentParser.parse_args", stop_argparse),
        suppress(SystemExit),
    ):
        runpy.run_module(module, run_name="__main__")
    assert accepted, f"{module} refuses {arguments}"
    check_settings(arguments)
    return accepted[0]


def options_of(words):
    """Those of the diarize command that the words name, or of all that they leave open."""
    command = typer.main.get_command(app)
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    found, known = [command], {"--help", "--version"}
    for each in found:
        found += getattr(each, "commands", {}).values()
        known |= {option for parameter in each.params for option in parameter.opts}
    return known


@cache
def settings():
    choices = ({group: option} for group in GROUPS for option in options(group))
    return {key for choice in choices for key in Config.compose(choice).settings}


def check_settings(words):
    sections = {key.split(".")[0] for key in settings() if "." in key}
    for word in words:
        # A recipe reaches one trainer by its name.
        key, equals, value = re.sub(r"^(sharc|e2e|tune)\.(?=.*=)", "training.", word).partition("=")
        if key in GROUPS:
            assert value in ("", *options(key)), word
        elif re.fullmatch(r"[a-z][a-z0-9_.]*", key) and not key.endswith((".py", ".md", ".yaml")):
            in_section = "." in key and key.split(".")[0] in sections
            if in_section or (equals and value not in ("True", "False") and key not in OTHER_KEYS):
                assert key in settings(), word


def shapes(text):
    """The lines, without what varies: numbers and widths."""
    masked = re.sub(r"[+-]?\d[\d.]*|─+", "#", text)
    return {" ".join(line.split()) for line in masked.splitlines()} - {"", "..."}


@pytest.fixture
def shell(command, capsys):
    """Run a command if that is quick, or else parse it. Gives what it printed."""

    def run(words):
        match words:
            case ["diarize", *arguments] if not ONLY_PARSED.search(line := " ".join(arguments)):
                brief = [
                    s for start in SHORTENED if re.match(start, line) for s in SHORTENED[start]
                ]
                done = command(*arguments, *brief)
                assert done.status == 0, (line, done.lines)
                return done.out
            case ["make", "demo", *variables]:
                audio = dict(each.split("=") for each in variables).values()
                assert all(each.startswith("AUDIO=") for each in variables)
                with patch("sys.argv", ["demo", *audio]):
                    runpy.run_path(str(ROOT / "demo/show.py"), run_name="__main__")
                return capsys.readouterr().out
        parse(words)
        return ""

    return run


@pytest.mark.usefixtures("scratch", "no_hub_ecapa")
@pytest.mark.parametrize("page", [page for page in PAGES if page != EXTENDING])
def test_the_examples_run(page, shell):
    names = {}
    for language, content, shown in blocks(page):
        match language:
            case "sh":
                subprocess.run(["bash", "-n"], input=content, text=True, check=True)
                printed = "".join(shell(words) for words in commands(content))
                assert shapes(shown) <= shapes(printed)
                for file in re.findall(r"#.*(diarize-out/\S+\w)", content):
                    assert Path(file).exists()
            case "python":
                exec(compile(content, page, "exec"), names)
            case "json":
                if json.loads(content).get("format") == "diarize-result":
                    Path("shown.json").write_text(content, "utf-8")
                    assert diarize.load("shown.json").turns
            case "yaml":
                yaml.safe_load(content)
            case _:
                assert language == "text", f"name this block's language:\n{content}"
                # A synopsis, with [options], is checked as inline code is.
                assert "[" in content or not re.match(r"(diarize|make|python|from) ", content)


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize("page", [page for page in PAGES if page != EXTENDING])
def test_options_settings_and_names_in_the_text_exist(page):
    snippets = [span.content for span in spans(page, "code_inline")]
    snippets += [content for language, content, _ in blocks(page) if language == "text"]
    scripts = [content for language, content, _ in blocks(page) if language == "sh"]
    inline = [each for each in snippets if each.startswith(("make ", "python ", "pip "))]
    scripts += [re.sub(r" [A-Z]\b", " 1", each) for each in inline]  # as in --hours H
    known = options_of([]) | OTHER_OPTIONS
    for words in commands("\n".join(scripts)):
        known |= parse(words)

    for snippet in snippets:
        words = snippet.split()
        named = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", snippet))
        assert named <= (options_of(words[1:]) if words[0] == "diarize" else known), snippet
        if name := re.match(r"diarize(\.\w+)+", snippet):
            resolve_name(name[0])
        if "(" not in snippet:
            check_settings(words)


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = (text for start, text in pairwise(tokens(page)) if start.type == "heading_open")
    titles = ("".join(span.content for span in heading.children) for heading in headings)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md", "demo/README.md"])
def test_links_lead_somewhere(page):
    for span in spans(page, "link_open", "image"):
        link = urlsplit(unquote(span.attrs.get("href") or span.attrs["src"]))
        if not link.scheme:
            target = (ROOT / page).parent / link.path if link.path else ROOT / page
            assert target.exists(), link.path
            assert not link.fragment or link.fragment in anchors(target), link.geturl()
