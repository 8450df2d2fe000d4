"""Writing each epoch's metrics."""

from overrides import override

from mc_plugins.runs.names import epoch_metrics_name
from mc_plugins.sources.files import write_json
from mc_plugins.training.callbacks.callback import Callback, Epoch
from mc_plugins.training.callbacks.run_state import RunState


class MetricsFiles(Callback):
    @override
    def on_epoch(self, run: RunState, epoch: Epoch) -> None:
        run.writer.write(write_json, run.folder.path / epoch_metrics_name(epoch.metrics.epoch), epoch.metrics.to_json())
