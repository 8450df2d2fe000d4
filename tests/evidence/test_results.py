"""The evidence in results/ bears out the scores that the docs take from it."""

import gzip
import json

import pytest

from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.scoring.metrics import averages, score_answers
from benchmarks.evidence.collect import DEV_SCORES, DEV_SPANS, validates_on_dev
from benchmarks.evidence.stored import RESULTS, run

MEASURES = ("exact_match", "f1")


@pytest.mark.parametrize("name", sorted(str(path.parent.relative_to(RESULTS)) for path in RESULTS.rglob(DEV_SPANS)))
def test_a_runs_spans_score_what_is_reported(name, real_data):
    dev = read_dataset(real_data("dev-v1.1.json.gz")).examples
    spans = json.loads(gzip.decompress((RESULTS / name / DEV_SPANS).read_bytes()))
    answers = [example.context[start:end] for example, (start, end) in zip(dev, spans, strict=True)]
    scores = averages(score_answers(dev, answers))
    file, prefix = ("metrics.json", "best_validation_") if validates_on_dev(run(name)) else (DEV_SCORES, "")
    assert [scores[key] for key in MEASURES] == [run(name).read(file)[prefix + key] for key in MEASURES]


@pytest.mark.parametrize("name", sorted(path.parents[1].name for path in RESULTS.glob("*/evaluations/dev_M10.json")))
def test_span_limits_were_scored_on_the_epoch_that_the_run_kept(name):
    """M = 10 is the runs' own limit, so a score that differs is left over from before the run went on."""
    read = run(name).read
    assert read("evaluations/dev_M10.json")["f1"] == pytest.approx(read("evaluations/dev.json")["f1"])
    assert read("evaluations/holdout_M10.json")["f1"] == pytest.approx(read("metrics.json")["best_validation_f1"])
