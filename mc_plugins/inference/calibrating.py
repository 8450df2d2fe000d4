"""Fitting a saved model's score, and its threshold for abstaining, to held-out data."""

import dataclasses

from mc_plugins.archive import Archive
from mc_plugins.data.fingerprints import CALIBRATION, fingerprints
from mc_plugins.errors import ArchiveError
from mc_plugins.inference.evaluation import run_evaluation
from mc_plugins.inference.loading import LoadedModel
from mc_plugins.types import Example, Json


def calibrated(loaded: LoadedModel, stored: Archive | None, examples: list[Example]) -> tuple[Archive, Json]:
    """The calibrated model, and its calibration errors before and after. A hub model has no `stored` form."""
    archive = _as_archive(loaded, stored)
    before = loaded.predictor.decoding
    abstain = before.no_answer and any(not example.answers for example in examples)
    answers = run_evaluation(loaded.predictor.with_decoding(threshold=None), examples, loaded.scoring)
    after, tuned = answers.tuned(before, calibrate=True, abstain=abstain)
    seen = [each for each in loaded.data.seen if each["use"] != CALIBRATION]
    meta = archive.meta | {"seen": [*seen, fingerprints(examples, CALIBRATION)]}
    errors = {
        "before": answers.tuned(before, calibrate=False, abstain=False)[1].metrics()["calibration_error"],
        "after": tuned.metrics()["calibration_error"],
    }
    return dataclasses.replace(archive, meta=meta).with_decoding(after), errors


def _as_archive(loaded: LoadedModel, stored: Archive | None) -> Archive:
    if stored and stored.spec == loaded.spec:
        return stored
    if stored and any(network.graph for network in stored.networks.values()):
        raise ArchiveError("-o needs the trained model itself, not a folder that was exported from it")
    from mc_plugins.inference.saving import archive_of_loaded, complete_spec

    return dataclasses.replace(stored, spec=complete_spec(loaded)) if stored else archive_of_loaded(loaded)
