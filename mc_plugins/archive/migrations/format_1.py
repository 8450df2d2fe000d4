"""From format 1 to format 2."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from overrides import override

from mc_plugins.archive.format import MAIN, WEIGHTS, graph_member
from mc_plugins.archive.migrations.format_1_defaults import complete_spec
from mc_plugins.archive.migrations.migration import Migration, ParameterOrder
from mc_plugins.archive.tensors import pack
from mc_plugins.config.differences import defaulted_paths
from mc_plugins.types import Array, Json

_USES = {"train": "training", "validation": "validation"}
_ONLY_STEP = {"step": "plain"}
_TRANSFORMER_SETTINGS = "transformer.json"


class FromFormat1(Migration):
    @override
    def model(self, meta: Json, config: Json, members: Mapping[str, bytes]) -> tuple[Json, Json, dict[str, bytes]]:
        """It has one network: weights, or else a graph that holds them. It knows its data only as whole sets."""
        is_exported = WEIGHTS not in members and graph_member(MAIN) in members
        added = {
            "seen": [{"use": _USES[name], **data} for name, data in meta.get("data", {}).items()],
            "networks": {MAIN: {"runs_on_torch": not is_exported, "graph_tensors": {}}},
            "tensor_aliases": {},
            "migrated_from": {key: meta.get(key) for key in ("format_version", "package_version")},
        }
        files = _with_input_layout(members, "featurizer/")
        if is_exported:
            files[WEIGHTS] = pack({})
        return meta | added, complete_spec(config), files

    @override
    def run(self, record: Json, config: Json) -> tuple[Json, Json]:
        spec = complete_spec(config)
        added = {"defaulted": list(defaulted_paths(config, spec)), "setup": _ONLY_STEP | record.get("setup", {})}
        return {"inputs": {}} | record | added, spec

    @override
    def checkpoint(self, header: Json, featurizer_files: Mapping[str, bytes]) -> tuple[Json, dict[str, bytes]]:
        added = {"setup": _ONLY_STEP | header["progress"]["setup"], "validation_metric": "+f1"}
        return header | {"progress": header["progress"] | added, "states": {}}, _with_input_layout(featurizer_files, "")

    @override
    def training_state(self, tensors: Mapping[str, Array], order: ParameterOrder) -> dict[str, Array]:
        """It knows the average's and the optimizers' tensors by the positions of their parameters."""
        renamed = {}
        for name, tensor in tensors.items():
            if match := re.fullmatch(r"average/(\d+)", name):
                renamed[f"average/{order.trainable[int(match[1])]}"] = tensor
            elif match := re.fullmatch(r"optimizer(\d+)/(\d+)/(.+)", name):
                renamed[f"optimizer/{order.by_optimizer[int(match[1])][int(match[2])]}/{match[3]}"] = tensor
            elif name == "scaler/_growth_tracker":
                renamed["scaler/good_steps"] = tensor
            else:
                renamed[name] = tensor
        return renamed


def checkpoint_header(tensors: dict[str, Array]) -> Json:
    """Takes the progress out of a checkpoint's tensors. Format 1 had that in place of a header."""
    return {"format_version": 1, "progress": json.loads(tensors.pop("progress").tobytes())}


def scored_the_archive(evaluation: Path, archive: Path) -> bool:
    """An evaluation of format 1 does not say which weights it scored, so the times of the files must."""
    return evaluation.stat().st_mtime >= archive.stat().st_mtime


def _with_input_layout(files: Mapping[str, bytes], prefix: str) -> dict[str, bytes]:
    """A transformer always read the question first, and pointed at its first token for no answer."""
    name, files = prefix + _TRANSFORMER_SETTINGS, dict(files)
    if name in files:
        files[name] = json.dumps({"no_answer_id": None, "passage_first": False} | json.loads(files[name])).encode()
    return files
