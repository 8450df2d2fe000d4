"""Copies a run's evidence, without its weights, into results/NAME/."""

import argparse
import gzip
import json
import shutil
from pathlib import Path

from mc_plugins.config.jsonnet import load_config
from mc_plugins.data.labelled import checksum, read_dataset
from mc_plugins.files import write_json
from mc_plugins.inference.evaluation import run_evaluation
from mc_plugins.inference.loading import load_model
from mc_plugins.training.run_folder import EVALUATIONS, RUN, RunFolder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--commit", required=True, help="the commit that the run was trained from")
    parser.add_argument("--name", help="default: the run folder's name")
    parser.add_argument("--spans", action="store_true", help="also answer SQuAD dev, for dev_spans.json.gz")
    arguments = parser.parse_args()
    run, target = RunFolder(arguments.run), Path(__file__).parent / (arguments.name or arguments.run.name)
    for path in [*run.path.glob("*.json"), *run.path.glob(f"{EVALUATIONS}/*.json")]:
        (copy := target / path.relative_to(run.path)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    seconds = sum(epoch["training_seconds"] + epoch["validation_seconds"] for epoch in run.epochs())
    write_json(target / RUN, run.read(RUN) | {"commit": arguments.commit, "wall_seconds": round(seconds)})
    if arguments.spans:
        model, dev = load_model(run.path), read_dataset(load_config("bidaf")["validation_data_path"]).examples
        evaluation = run_evaluation(model.predictor, dev, model.scoring)
        spans = [[each.best.start, each.best.end] for each in evaluation.predictions]
        (target / "dev_spans.json.gz").write_bytes(gzip.compress(json.dumps(spans).encode(), mtime=0))
        write_json(target / EVALUATIONS / "dev.json", evaluation.metrics() | {"data_sha256": checksum(dev)})


if __name__ == "__main__":
    main()
