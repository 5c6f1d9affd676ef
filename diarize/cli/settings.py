"""`diarize settings`: what `key=value` can change."""

from diarize.cli.console import stdout
from diarize.cli.options import Model, Settings


def settings(changes: Settings = None, model: Model = None) -> None:
    """List every setting with its value. Add training=sharc, for example, to see a trainer's."""
    from diarize.config import Config, options, parse_overrides
    from diarize.model_folder import ModelFolder

    overrides = parse_overrides(changes or [])
    config = Config.compose(ModelFolder.read(model).overrides(overrides) if model else overrides)
    for group, choice in config.choices.items():
        stdout.print(f"{group}={choice}  # one of {', '.join(options(group))}")
    for key, value in config.settings.items():
        stdout.print(f"{key}={'null' if value is None else value}")
