"""Giving a trained model a graph for onnxruntime, once. Only the first time needs torch."""

import dataclasses
import functools
import hashlib
import json
import logging
from pathlib import Path

import numpy as np

from mc_plugins.archive import MAIN, Archive, SavedNetwork
from mc_plugins.backends.graph_cache import cached
from mc_plugins.backends.onnx_network import OnnxNetwork
from mc_plugins.backends.trained import Trained
from mc_plugins.errors import ArchiveError
from mc_plugins.sources.files import file_checksum
from mc_plugins.sources.hub import identity_of
from mc_plugins.sources.locations import BUILTIN_GRAPH
from mc_plugins.types import Array

logger = logging.getLogger(__name__)

_NOT_IN_THE_GRAPH = ("window_tokens", "overlap_tokens", "max_question_tokens", "tokenizer")
_KNOWN_PACKAGES = ("mc_plugins", "torch", "transformers")


class NotConvertibleError(ArchiveError):
    """The model is sound, but only torch can run it."""


class Conversion:
    """What it stores is the graph, and whatever else the saved model lacks. So a small model's words stay out of it."""

    def __init__(self, trained: Trained, int8: bool) -> None:
        self._trained = trained
        self._int8 = int8

    def shipped(self) -> SavedNetwork | None:
        """The graph that comes with the package, if these are the weights of `builtin`."""
        if self._trained.saved is None or self._int8:
            return None
        entry = Archive.read(BUILTIN_GRAPH)
        return self._joined(entry) if entry.meta["key"] == self._key else None

    def network(self) -> SavedNetwork:
        entry = cached(self._key, self._is_current, self.convert)
        if problem := entry.meta.get("problem"):
            raise NotConvertibleError(problem)
        return self._joined(entry)

    def convert(self) -> Archive:
        trained, saved = self._trained, self._trained.saved
        featurizer, model = trained.on_cpu()
        from mc_plugins.backends.onnx_export import export_network

        if featurizer.prefers_int8:
            logger.info("converting the model for onnxruntime and checking it against torch; this is done once")
        packages = {type(part).__module__.partition(".")[0] for part in model.modules()}
        meta = {"key": self._key, "code": _code_checksum(), "has_plugins": not packages.issubset(_KNOWN_PACKAGES)}
        try:
            exported = export_network(model, featurizer, self._int8, trained.spec["frozen_tables"])
        except ArchiveError as error:
            logger.warning("%s; so this model runs on torch", error)
            return Archive({}, meta | {"problem": str(error)}, {MAIN: SavedNetwork({}, {})})
        known = saved.tensors if saved else {}
        own = {
            name: exported.tensors[name]
            for name in exported.graph_tensors.values()
            if name not in known or not _is_same(known[name], exported.tensors[name])
        }
        files = {} if saved else exported.featurizer_files
        return Archive({}, meta, {MAIN: dataclasses.replace(exported, featurizer_files=files, tensors=own)})

    @functools.cached_property
    def _key(self) -> str:
        spec, saved = self._trained.spec, self._trained.saved
        source = {key: value for key, value in spec["featurizer"].items() if key not in _NOT_IN_THE_GRAPH}
        if saved is None:
            source["model_name"] = identity_of(source["model_name"])
        digest = hashlib.sha256(json.dumps([source, spec["model"], self._int8], sort_keys=True).encode())
        if saved:
            for name, content in sorted(saved.featurizer_files.items()):
                digest.update(name.encode() + content)
            for name, tensor in sorted(saved.tensors.items()):
                digest.update(name.encode())
                digest.update(tensor.data)
        return digest.hexdigest()[:32]

    def _joined(self, entry: Archive) -> SavedNetwork:
        own, saved = entry.only_network, self._trained.saved
        if saved is None:
            return own
        return dataclasses.replace(
            own, featurizer_files=saved.featurizer_files, tensors={**saved.tensors, **own.tensors}
        )

    def _is_current(self, entry: Archive) -> bool:
        """Someone may have edited a part since. A plugin's code can be anywhere, so its model is compared afresh."""
        if entry.meta.get("code") != _code_checksum():
            return False
        if not entry.meta["has_plugins"] or "problem" in entry.meta:
            return True
        featurizer, model = self._trained.on_cpu()
        from mc_plugins.backends.onnx_export import agrees

        return agrees(OnnxNetwork.load(self._joined(entry)), model, featurizer, self._int8)


def _is_same(one: Array, other: Array) -> bool:
    return one.dtype == other.dtype and np.array_equal(one, other)


@functools.cache
def _code_checksum() -> str:
    package = Path(__file__).parent.parent
    return file_checksum(*sorted(path for layer in ("nn", "models") for path in (package / layer).glob("*.py")))
