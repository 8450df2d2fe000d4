import dataclasses
import json

import pytest

import mc_plugins
from benchmarks.evidence.stored import benchmark
from mc_plugins.archive.container import read_members
from mc_plugins.archive.format import FORMAT_VERSION
from mc_plugins.sources.locations import BUILTIN_MODEL


def test_it_is_small_calibrated_of_the_current_format_and_never_abstains(builtin):
    decoding = builtin.predictor.decoding
    assert BUILTIN_MODEL.stat().st_size <= 15_000_000
    assert json.loads(read_members(BUILTIN_MODEL)["meta.json"])["format_version"] == FORMAT_VERSION
    assert dataclasses.astuple(decoding.calibration) != (1.0, 0.0)
    assert decoding.threshold is None


def test_it_scores_on_dev_what_its_card_says(real_data):
    scores, reported = mc_plugins.evaluate("builtin", real_data("dev-v1.1.json.gz")), benchmark("accuracy")["dev"]
    assert (scores["total"], scores["already_seen"]) == (10_570, {})
    assert scores["f1"] > 81
    assert (scores["exact_match"], scores["f1"]) == pytest.approx((reported["exact_match"], reported["f1"]), abs=0.05)
