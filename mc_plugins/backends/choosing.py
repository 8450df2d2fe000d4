"""Putting a trained network on the fastest back end that suits what was asked for."""

import logging

from mc_plugins.archive import SavedNetwork
from mc_plugins.backends.conversion import Conversion, NotConvertibleError
from mc_plugins.backends.network import Network
from mc_plugins.backends.onnx_network import OnnxNetwork
from mc_plugins.backends.runtime import Runtime
from mc_plugins.backends.trained import Trained
from mc_plugins.data import Featurizer
from mc_plugins.errors import ConfigError

logger = logging.getLogger(__name__)


def started(trained: Trained, runtime: Runtime) -> tuple[Featurizer, Network]:
    kind, saved = trained.kind, trained.saved
    if runtime.needs_torch:
        return trained.on_torch(runtime)
    if saved and saved.graph and not (runtime.precision == "int8" and saved.runs_on_torch):
        featurizer, network = _on_onnxruntime(trained, saved)
        if runtime.precision == "fp32" and network.runs_on.endswith("int8"):
            logger.warning("this export holds only int8 weights; for fp32, name the model that it was exported from")
        return featurizer, network
    int8 = runtime.wants_int8(kind.prefers_int8)
    conversion = Conversion(trained, int8)
    if shipped := conversion.shipped():
        return _on_onnxruntime(trained, shipped)
    if kind.can_export and runtime.wants_conversion(kind.prefers_int8):
        try:
            return _on_onnxruntime(trained, conversion.network())
        except NotConvertibleError:
            if runtime.needs_onnxruntime:
                raise
    if runtime.needs_onnxruntime:
        raise ConfigError(f"a model on {kind.__name__} runs only on torch")
    return trained.on_torch(runtime)


def _on_onnxruntime(trained: Trained, saved: SavedNetwork) -> tuple[Featurizer, Network]:
    featurizer = Trained(trained.spec, saved).featurizer()
    # In int8 all of a batch is rounded on one scale. One window is work enough, and its answer is then its own.
    return featurizer, OnnxNetwork.load(saved, max_rows=1 if featurizer.prefers_int8 else None)
