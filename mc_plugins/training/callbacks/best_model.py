"""Keeping the run's archive that of its best epoch."""

import dataclasses

from overrides import override

from mc_plugins.archive import ARCHIVE_NAME
from mc_plugins.data import Featurizer
from mc_plugins.inference.saving import archive_of, archive_of_loaded
from mc_plugins.runs.metrics import flattened
from mc_plugins.runs.names import VALIDATION_SPANS
from mc_plugins.runs.spans import write_spans
from mc_plugins.training.callbacks.callback import Callback, Epoch
from mc_plugins.training.callbacks.run_state import RunState
from mc_plugins.types import Json

_FASTEST_COMPRESSION = 1


class BestModel(Callback):
    """`data` is the record of the run's splits, and `seen` has their fingerprints."""

    def __init__(self, featurizer: Featurizer, data: Json, seen: list[Json]) -> None:
        self._featurizer = featurizer
        self._data = data
        self._seen = seen

    @override
    def on_start(self, run: RunState) -> None:
        """The model that fine-tuning starts from is the one to beat."""
        if run.initial_model and run.progress.initial:
            archive = archive_of_loaded(run.initial_model)
            held_out = {key: run.spec[key] for key in ("holdout", "test_holdout")}
            archive = dataclasses.replace(archive, spec=archive.spec | held_out)
            run.writer.write(archive.write, run.folder.path / ARCHIVE_NAME, _FASTEST_COMPRESSION)

    @override
    def on_epoch(self, run: RunState, epoch: Epoch) -> None:
        if not epoch.is_best:
            return
        scores = flattened(validation=epoch.metrics.validation, training=epoch.metrics.training)
        meta = {
            "data": self._data,
            "metrics": {"epoch": epoch.metrics.epoch, **scores},
            "seen": [*run.progress.initial_seen, *self._seen],
        }
        archive = archive_of(run.spec, meta, self._featurizer, run.model).with_decoding(epoch.decoding)
        run.writer.write(archive.write, run.folder.path / ARCHIVE_NAME, _FASTEST_COMPRESSION)
        if epoch.spans:
            run.writer.write(write_spans, run.folder.path / VALIDATION_SPANS, epoch.spans)
