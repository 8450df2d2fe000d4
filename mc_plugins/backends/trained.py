"""One trained network with its featurizer, from an archive or from the hub, before a back end is chosen."""

import dataclasses
from typing import TYPE_CHECKING

from mc_plugins.archive import SavedNetwork
from mc_plugins.backends.runtime import Runtime
from mc_plugins.config import build
from mc_plugins.config.builder import class_of
from mc_plugins.data import Featurizer
from mc_plugins.errors import EXPORT_THERE, FULL_INSTALL, ArchiveError, McError, has_torch
from mc_plugins.sources.hub import download_weights
from mc_plugins.types import Json

if TYPE_CHECKING:
    from mc_plugins.backends.torch_network import TorchNetwork
    from mc_plugins.models import Model


@dataclasses.dataclass(frozen=True)
class Trained:
    """A model that is not `saved` is the pretrained one that the spec's featurizer names."""

    spec: Json
    saved: SavedNetwork | None

    @property
    def kind(self) -> type[Featurizer]:
        return class_of(Featurizer, self.spec.get("featurizer"), "featurizer")  # type: ignore[type-abstract]

    def featurizer(self) -> Featurizer:
        featurizer = build(Featurizer, self.spec.get("featurizer"), "featurizer")  # type: ignore[type-abstract]
        if self.saved is None:
            download_weights(self.spec["featurizer"]["model_name"])
            featurizer.fit([])
            return featurizer
        try:
            featurizer.restore(self.saved.featurizer_files)
        except McError:
            raise
        except Exception as error:  # The tokenizers library raises this very class.
            raise ArchiveError(f"the archive's featurizer files are damaged or missing ({error!r})") from error
        return featurizer

    def on_torch(self, runtime: Runtime) -> tuple[Featurizer, "TorchNetwork"]:
        if self.saved and not self.saved.runs_on_torch:
            raise ArchiveError(
                "this export is in int8 or from release 0.1.0, so it runs only on onnxruntime and the CPU; "
                "name the model that it was exported from"
            )
        if not has_torch():
            raise McError(f"this needs torch, which is not installed; {FULL_INSTALL}. {EXPORT_THERE}")
        featurizer = self.featurizer()
        from mc_plugins.backends.torch_network import load_network

        return featurizer, load_network(self.spec.get("model"), featurizer.inputs(), self.saved, runtime)

    def on_cpu(self) -> tuple[Featurizer, "Model"]:
        featurizer, network = self.on_torch(Runtime(device="cpu"))
        return featurizer, network.model
