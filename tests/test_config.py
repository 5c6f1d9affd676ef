import pytest
from hydra import initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.utils import get_object

from diarize.config import GROUPS, Config, options, parse_overrides


@pytest.mark.parametrize(
    ("group", "option"), [(group, option) for group in GROUPS for option in options(group)]
)
def test_every_option_composes_and_names_real_code(group, option):
    config = Config.compose({group: option})
    assert config.choices[group] == option
    assert all(
        callable(get_object(value))
        for key, value in config.values.items()
        if key.endswith("_target_")
    )


def test_values_take_the_type_of_their_default():
    typed = [
        "training=sharc",
        "clustering.k=9",
        "segmentation.step=2",
        "training.scratch=True",
        "training.cache='0 1'",
    ]
    values = Config.compose(parse_overrides(typed)).values
    chosen = [values[each.split("=")[0]] for each in typed[1:]]
    assert list(map(repr, chosen)) == ["9", "2.0", "True", "'0 1'"]


def test_a_users_choice_overrules_the_preset():
    config = Config.compose({"clustering": "ahc", "preset": "paper"})
    assert (config.choices["clustering"], config.values["cutting.piece"]) == ("ahc", 0.75)


def test_it_works_inside_a_users_own_hydra_program(monkeypatch):
    store = ConfigStore.instance()
    monkeypatch.setattr(store, "repo", {**store.repo})
    store.store(name="config", node={"theirs": 1})
    with initialize_config_module("diarize.conf", version_base=None):
        theirs = GlobalHydra.instance().hydra
        assert Config.compose({}).choices["clustering"] == "sharc"
        assert GlobalHydra.instance().hydra is theirs
