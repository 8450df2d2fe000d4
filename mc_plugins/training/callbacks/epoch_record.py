"""Each epoch's metrics, in their file and in the log."""

import logging

from overrides import override

from mc_plugins.runs.metrics import Figures
from mc_plugins.runs.names import epoch_metrics_name
from mc_plugins.sources.files import write_json
from mc_plugins.training.callbacks.callback import Callback, Epoch
from mc_plugins.training.callbacks.run_state import RunState

logger = logging.getLogger(__name__)


class EpochRecord(Callback):
    @override
    def on_start(self, run: RunState) -> None:
        if run.initial_model and run.progress.initial:
            logger.info("before training: %s", _scores(run.progress.initial))

    @override
    def on_epoch(self, run: RunState, epoch: Epoch) -> None:
        metrics = epoch.metrics
        run.writer.write(write_json, run.folder.path / epoch_metrics_name(metrics.epoch), metrics.to_json())
        parts = [
            f"{name} {value:.3f}" for name, value in {"loss": metrics.training_loss, **metrics.loss_metrics}.items()
        ]
        parts.append(f"{metrics.training_examples_per_second:.0f} questions/s")
        if metrics.validation:
            parts.append(_scores(metrics.validation))
        if epoch.is_best:
            parts.append("kept")
        logger.info("%s: %s", run.epoch_title(metrics.epoch), ", ".join(parts))


def _scores(validation: Figures) -> str:
    others = [f"{name} {value:.4g}" for name, value in (validation.metrics or {}).items()]
    return ", ".join([f"validation EM {validation.exact_match:.2f}", f"F1 {validation.f1:.2f}", *others])
