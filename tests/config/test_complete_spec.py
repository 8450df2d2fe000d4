import math
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest
from samples import quick_config

import mc_plugins
from mc_plugins.archive import Archive
from mc_plugins.config import Lazy, Registrable, build, complete, default_part
from mc_plugins.config.arguments import SUPPLIED, arguments_of
from mc_plugins.config.differences import defaulted_paths
from mc_plugins.nn import Seq2SeqEncoder
from mc_plugins.runs.folder import RunFolder
from mc_plugins.training.experiment import Experiment


@dataclass
class Margins:
    left: int = 1


@dataclass
class Page:
    title: str
    encoder: Lazy[Seq2SeqEncoder] = default_part(["highway"])
    margins: Margins = field(default_factory=Margins)
    tags: list[str] = field(default_factory=list)
    size: tuple[int, int] = (3, 4)
    # No config could give these.
    rounding: Callable[[float], int] = math.floor
    limit: float = math.inf
    untyped_pair: object = (1, 2)


def test_every_type_and_default_is_written_out_and_builds_the_same():
    spec = complete(Page, {"title": "a"})
    encoder = [{"type": "highway", "num_layers": 2}]
    assert spec == {"title": "a", "encoder": encoder, "margins": {"left": 1}, "tags": [], "size": [3, 4]}
    assert complete(Page, spec) == spec
    assert vars(build(Page, spec)) | {"encoder": None} == vars(Page("a")) | {"encoder": None}


def test_the_defaulted_paths_are_those_that_the_config_did_not_give():
    config = {"title": "a", "encoder": ["highway", {"type": "highway", "num_layers": 2}], "tags": []}
    paths = defaulted_paths(config, complete(Page, config))
    assert list(paths) == ["encoder[0].num_layers", "margins", "margins.left", "size"]


def test_each_of_our_parts_can_state_all_of_its_defaults():
    kinds = [kind for kind in Registrable.__subclasses__() if kind.__module__.startswith("mc_plugins")]
    for kind in kinds:
        for name, part in kind.registered().items():
            keys = {key: argument for key, argument in arguments_of(part).items() if key not in SUPPLIED}
            if not any(argument.required for argument in keys.values()):
                assert complete(kind, name).keys() == {"type", *keys}


def test_a_run_and_its_archive_store_the_complete_spec(tiny_run):
    stored = RunFolder(tiny_run).read("config.json")
    assert stored == complete(Experiment, stored) == Archive.read(tiny_run / "model.tar.gz").spec
    assert stored["model"]["summary"] == {"type": "final_states", "follow_encoder": True}


def test_taking_a_key_out_of_the_config_is_a_change_and_stating_a_default_is_none(tmp_path):
    mc_plugins.train(quick_config({"trainer.grad_norm": 5}), tmp_path, device="cpu")
    with pytest.raises(mc_plugins.McError, match=r"trainer\.grad_norm: 5 -> null"):
        mc_plugins.train(quick_config(), tmp_path, recover=True, device="cpu")
    stated = {"trainer.grad_norm": 5.0, "trainer.optimizer.eps": 1e-8, "model.summary": "final_states"}
    assert mc_plugins.train(quick_config(stated), tmp_path, recover=True, device="cpu")["finished"]
