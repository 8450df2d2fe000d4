"""The command that trains the papers' rows."""

from samples import quick_config

import mc_plugins
from benchmarks import papers
from benchmarks.evidence import collect
from mc_plugins import testing
from mc_plugins.config.jsonnet import find_config
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.runs.folder import RunFolder
from mc_plugins.scoring.metrics import averages, score_answers
from mc_plugins.sources.files import write_json
from mc_plugins.training.processes.sweep import Planned


def test_the_pair_comes_first_the_seeds_alternate_and_no_run_is_trained_twice(tmp_path):
    planned = papers.plan(papers.SWEEPS[:3], tmp_path, {"featurizer.tokenizer": "regex"})
    names = [run.folder.path.relative_to(tmp_path).as_posix() for run in planned]
    assert names[:5] == [
        "gated_and_baseline/gated_bidaf/seed_13",
        "gated_and_baseline/bidaf/seed_13",
        "gated_table3/baseline/seed_1",
        "gated_table3/branch_product/seed_1",
        "gated_table3/baseline/seed_2",
    ]
    assert sum(name.startswith("gated_table2") for name in names) == 9


def test_an_unfinished_run_leaves_evidence_that_bears_out_its_score(tmp_path, monkeypatch):
    monkeypatch.setattr(collect, "DEV", testing.TINY_DATA)
    run = Planned(RunFolder(tmp_path / "runs" / "seed_13"), find_config("papers/dmn_data/full"), quick_config(), {}, {})
    collector = papers.Collector([run], tmp_path / "evidence", "abc")
    target = tmp_path / "evidence" / "papers" / "dmn_data" / "full" / "seed_13"
    write_json(target / "metrics_epoch_7.json", {"of": "an earlier run"})
    for _ in range(5):
        metrics = mc_plugins.train(run.config, run.folder.path, device="cpu", max_minutes=0)
        collector.look()
    evidence, dev = RunFolder(target), read_dataset(testing.TINY_DATA).examples
    assert (metrics["finished"], len(evidence.epochs()), evidence.read("run.json")["commit"]) == (False, 1, "abc")
    answers = collect.dev_answers(evidence, dev)
    assert averages(score_answers(dev, answers))["f1"] == metrics["best_validation_f1"]
