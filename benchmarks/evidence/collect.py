"""Copies a run's evidence, without its weights, into results/NAME/."""

import argparse
from pathlib import Path

from mc_plugins.config.jsonnet import load_config
from mc_plugins.data.readers.labelled import checksum, read_dataset
from mc_plugins.sources.files import write_bytes, write_json
from mc_plugins.archive.container import CONFIG
from mc_plugins.inference.evaluation import run_evaluation
from mc_plugins.inference.loading import load_model
from mc_plugins.runs.names import RUN
from mc_plugins.runs.folder import EVALUATIONS, VALIDATION_SPANS, RunFolder, write_spans
from benchmarks.evidence.stored import RESULTS

DEV = load_config("bidaf")["validation_data_path"]
DEV_SPANS, DEV_SCORES = "dev_spans.json.gz", f"{EVALUATIONS}/dev.json"


def validates_on_dev(run: RunFolder) -> bool:
    return run.read(CONFIG).get("validation_data_path") == DEV


def collect(run: RunFolder, target: Path, commit: str) -> None:
    """Copies what the run has written so far. It runs no model, so it can follow every epoch."""
    sources = {path.relative_to(run.path): path for path in run.path.glob("*.json") if path.name != RUN}
    sources |= {
        Path(EVALUATIONS, f"{name}.json"): run.path / EVALUATIONS / f"{name}.json" for name in run.evaluations()
    }
    if validates_on_dev(run) and (run.path / VALIDATION_SPANS).exists():
        sources[Path(DEV_SPANS)] = run.path / VALIDATION_SPANS
    for name, source in sources.items():
        write_bytes(target / name, source.read_bytes())
    seconds = sum(epoch["training_seconds"] + epoch["validation_seconds"] for epoch in run.epochs())
    write_json(target / RUN, run.read(RUN) | {"commit": commit, "wall_seconds": round(seconds)})


def answer_dev(run: RunFolder, target: Path, device: str | None = None) -> None:
    """Stores the spans and scores of the run's best weights on SQuAD dev."""
    model, dev = load_model(run.path, device=device), read_dataset(DEV).examples
    evaluation = run_evaluation(model.predictor, dev, model.scoring)
    write_spans(target / DEV_SPANS, [(each.best.start, each.best.end) for each in evaluation.predictions])
    write_json(target / DEV_SCORES, evaluation.metrics() | {"data_sha256": checksum(dev)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--commit", required=True, help="the commit that the run was trained from")
    parser.add_argument("--name", help="default: the run folder's name")
    parser.add_argument("--spans", action="store_true", help=f"also answer SQuAD dev, for {DEV_SPANS}")
    arguments = parser.parse_args()
    run, target = RunFolder(arguments.run), RESULTS / (arguments.name or arguments.run.name)
    collect(run, target, arguments.commit)
    if arguments.spans:
        answer_dev(run, target)


if __name__ == "__main__":
    main()
