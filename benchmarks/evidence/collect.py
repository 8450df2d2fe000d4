"""Copies a run's evidence, without its weights, into results/runs/CONFIG/seed_N."""

import argparse
import gzip
import json
from collections.abc import Sequence
from pathlib import Path

from benchmarks.evidence.stored import RUNS
from mc_plugins.config.jsonnet import find_config, load_config
from mc_plugins.data.readers.labelled import checksum, read_dataset
from mc_plugins.inference.evaluation import run_evaluation
from mc_plugins.inference.loading import load_on_torch
from mc_plugins.inference.model_names import BUILTIN, model_checksum
from mc_plugins.runs.folder import RunFolder
from mc_plugins.runs.names import EVALUATIONS, RUN, VALIDATION_SPANS
from mc_plugins.runs.spans import write_spans
from mc_plugins.sources.files import write_bytes, write_json
from mc_plugins.sources.locations import CONFIGS
from mc_plugins.types import Example

DEV = load_config("bidaf")["validation_data_path"]
DEV_SPANS, DEV_SCORES = "dev_spans.json.gz", f"{EVALUATIONS}/dev.json"


def config_path(source: Path) -> Path:
    """A shipped config's name, such as papers/dmn_table2/h100_keep50."""
    return source.resolve().relative_to(CONFIGS.resolve()).with_suffix("")


def validates_on_dev(run: RunFolder) -> bool:
    return run.spec()["validation_data_path"] == DEV


def collect(run: RunFolder, target: Path, commit: str) -> None:
    """Copies what the run has written so far, in place of any earlier evidence. It runs no model."""
    sources = {path.name: path for path in run.path.glob("*.json") if path.name != RUN}
    sources |= {f"{EVALUATIONS}/{name}.json": run.path / EVALUATIONS / f"{name}.json" for name in run.evaluations()}
    if validates_on_dev(run) and (run.path / VALIDATION_SPANS).exists():
        sources[DEV_SPANS] = run.path / VALIDATION_SPANS
    current = {*sources, *((DEV_SPANS, DEV_SCORES) if has_answered_dev(run, target) else ())}
    for path in list(target.rglob("*.json*")):
        if path.relative_to(target).as_posix() not in {RUN, *current}:
            path.unlink()
    for name, source in sources.items():
        write_bytes(target / name, source.read_bytes())
    write_json(target / RUN, run.read(RUN) | {"commit": commit})


def has_answered_dev(run: RunFolder, target: Path) -> bool:
    """Whether the stored answers to dev are those of the weights that the run has now."""
    if not (target / DEV_SPANS).exists() or not (target / DEV_SCORES).exists():
        return False
    return json.loads((target / DEV_SCORES).read_bytes()).get("model_sha256") == model_checksum(run.path)


def answer_dev(run: RunFolder, target: Path, device: str | None = None) -> None:
    """Stores the spans and scores of the run's best weights on SQuAD dev."""
    model, dev = load_on_torch(run.path, device=device), read_dataset(DEV).examples
    evaluation = run_evaluation(model.predictor, dev, model.scoring)
    write_spans(target / DEV_SPANS, [each.best for each in evaluation.predictions])
    origin = {"data_sha256": checksum(dev), "model_sha256": model_checksum(run.path)}
    write_json(target / DEV_SCORES, evaluation.metrics() | origin)


def dev_answers(run: RunFolder, dev: Sequence[Example]) -> list[str]:
    """The text of the spans in a run's collected evidence."""
    spans = json.loads(gzip.decompress((run.path / DEV_SPANS).read_bytes()))
    return [example.context[start:end] for example, (start, end) in zip(dev, spans, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--config", required=True, help="the shipped config that the run is of, or builtin")
    parser.add_argument("--commit", required=True, help="the commit that the run was trained from")
    parser.add_argument("--trial", help="a name for a run that changed more than the seed; it goes to trial_NAME")
    parser.add_argument("--spans", action="store_true", help=f"also answer SQuAD dev, for {DEV_SPANS}")
    arguments = parser.parse_args()
    run = RunFolder(arguments.run)
    name = f"trial_{arguments.trial}" if arguments.trial else f"seed_{run.spec()['random_seed']}"
    folder = BUILTIN if arguments.config == BUILTIN else config_path(find_config(arguments.config))
    target = RUNS / folder / name
    collect(run, target, arguments.commit)
    if arguments.spans:
        answer_dev(run, target)


if __name__ == "__main__":
    main()
