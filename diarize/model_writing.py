"""Writing a pipeline into a model folder, without losing the model that was there."""

import hashlib
import logging
from pathlib import Path
from typing import Any

import yaml

from diarize.config import Config
from diarize.errors import ModelError, OutputError
from diarize.files import file_digest, make_writable, write_atomically
from diarize.model_folder import DESCRIPTION, FILE_SETTINGS, VERSION, ModelFolder
from diarize.pipeline import Pipeline
from diarize.routing import RoutedPipeline

logger = logging.getLogger(__name__)

_OF_THE_RUN = ("device", "precision", "training")


def check_writable(path: Path) -> None:
    """Refuse, before any long work, a place where a model cannot go."""
    make_writable(path, "choose another --out")
    if (path / DESCRIPTION).exists():
        try:
            ModelFolder.read(path)
        except ModelError:
            raise OutputError(
                f"{path / DESCRIPTION} is not ours to replace; choose another --out"
            ) from None


def write_model(path: Path, config: Config, pipeline: Pipeline) -> None:
    """A model that is there stays whole until the new one is, and then moves to `earlier`."""
    check_writable(path)
    choices, settings = (
        {key: value for key, value in each.items() if key.split(".")[0] not in _OF_THE_RUN}
        for each in (config.choices, config.settings)
    )
    file_keys = sorted(FILE_SETTINGS & settings.keys())
    settings |= {key: _write_stage(path, pipeline, key) for key in file_keys}
    described: dict[str, Any] = {
        "version": VERSION if isinstance(pipeline, RoutedPipeline) else 1,
        "embedder": pipeline.embedding.name,
        "choices": choices,
        "settings": settings,
    }
    if isinstance(pipeline, RoutedPipeline):
        described["atlas"] = _write_weights(path, "atlas", pipeline.router.pack())
        described["domains"] = []
        for route in pipeline.routes:
            rebuilt = (
                key for key in file_keys if _stage(route.pipeline, key) is not _stage(pipeline, key)
            )
            own = {
                **route.changes,
                **{key: _write_stage(path, route.pipeline, key) for key in rebuilt},
            }
            described["domains"].append({key: own[key] for key in own if own[key] != settings[key]})
    text, file = yaml.safe_dump(described, sort_keys=False).encode(), path / DESCRIPTION
    copied = (
        _copy_aside(ModelFolder.read(path)) if file.exists() and file.read_bytes() != text else []
    )
    write_atomically(file, text)
    for weights in {*copied} - {*_weights_in(ModelFolder.read(path))}:
        weights.unlink()


def _stage(pipeline: Pipeline, key: str) -> Any:
    return getattr(pipeline, key.split(".")[0])


def _write_stage(path: Path, pipeline: Pipeline, key: str) -> str | None:
    content = _stage(pipeline, key).pack()
    suffix = "onnx" if key == "embedding.path" else "safetensors"
    return _write_weights(path, key.split(".")[0], content, suffix) if content else None


def _write_weights(path: Path, kind: str, content: bytes, suffix: str = "safetensors") -> str:
    """Named by content, so that it replaces no weights of the model that is there."""
    name = f"{kind}-{hashlib.sha256(content).hexdigest()[:12]}.{suffix}"
    write_atomically(path / name, content)
    return name


def _weights_in(model: ModelFolder) -> list[Path]:
    files = (*model.files.values(), *model.domain_files)
    return [file for file in files if file.parent == model.path and file.is_file()]


def _copy_aside(model: ModelFolder) -> list[Path]:
    """Give the weights that were copied."""
    weights = _weights_in(model)
    aside = model.path / "earlier" / file_digest(model.path / DESCRIPTION)[:12]
    for file in (*weights, model.path / DESCRIPTION):
        write_atomically(aside / file.name, file.read_bytes())
    logger.warning("the model that was in %s is now in %s", model.path, aside)
    return weights
