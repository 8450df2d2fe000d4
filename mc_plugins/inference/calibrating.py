"""Fitting a saved model's score, and its threshold for abstaining, to held-out data."""

import dataclasses
import math

from mc_plugins.archive import Archive
from mc_plugins.archive.pairs import with_skimmer
from mc_plugins.data.fingerprints import CALIBRATION, fingerprints
from mc_plugins.errors import ArchiveError
from mc_plugins.inference.evaluation import run_evaluation
from mc_plugins.inference.loading import LoadedModel, ModelSource
from mc_plugins.types import Example, Json


def calibrated(source: ModelSource, loaded: LoadedModel, examples: list[Example]) -> tuple[Archive, Json]:
    """The calibrated model, and its calibration errors before and after."""
    archive = _stored_alone(source)
    before = loaded.predictor.decoding
    abstain = before.no_answer and any(not example.answers for example in examples)
    # Neither threshold abstains, but a pair that is going to abstain must not trust its skimmer here either.
    never = -math.inf if abstain or before.threshold is not None else None
    answers = run_evaluation(loaded.predictor.with_decoding(threshold=never), examples, loaded.scoring)
    after, tuned = answers.tuned(before, calibrate=True, abstain=abstain)
    seen = [each for each in loaded.meta.get("seen", []) if each["use"] != CALIBRATION]
    meta = archive.meta | {"seen": [*seen, fingerprints(examples, CALIBRATION)]}
    errors = {
        "before": answers.tuned(before, calibrate=False, abstain=False)[1].metrics()["calibration_error"],
        "after": tuned.metrics()["calibration_error"],
    }
    return _with_its_skimmer(source, dataclasses.replace(archive, meta=meta).with_decoding(after)), errors


def _with_its_skimmer(source: ModelSource, alone: Archive) -> Archive:
    first = source.first
    return with_skimmer(alone, _with_its_skimmer(first, _stored_alone(first))) if first else alone


def _stored_alone(source: ModelSource) -> Archive:
    stored = source.archive
    if stored and stored.spec == source.spec:
        return stored
    if stored and any(network.graph for network in stored.networks.values()):
        raise ArchiveError("-o and --skimmer need the trained model itself, not a folder that was exported from it")
    from mc_plugins.inference.saving import archive_alone

    return archive_alone(source)
