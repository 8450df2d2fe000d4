"""The names of the files that a run writes. No other command's output may take one of them."""

import re
from pathlib import Path

RUN, METRICS, LOG, VALIDATION_SPANS = "run.json", "metrics.json", "out.log", "validation_spans.json.gz"
EVENTS, EVALUATIONS = "tensorboard", "evaluations"
TEACHER_ANSWERS = "teacher_answers.jsonl"
"""What `distill` writes before its run begins. It outlasts `--force`."""
EVENTS_ENDING = ".mcrun"
EPOCH_METRICS = re.compile(r"metrics_epoch_(0|[1-9]\d*)\.json")
CHECKPOINT = re.compile(r"checkpoint_(\d{6,})\.safetensors")
WRITTEN_BY_A_RUN = re.compile(
    rf"(run|config|metrics)\.json|{EPOCH_METRICS.pattern}|out\.log|model\.tar\.gz|validation_spans\.json\.gz"
    rf"|{CHECKPOINT.pattern}|checkpoint_\d{{6,}}\.damaged"
    r"|tensorboard/events\.out\.tfevents\.\d+\.(\d+|.+\.mcrun)"
)


def epoch_metrics_name(epoch: int) -> str:
    return f"metrics_epoch_{epoch}.json"


def belongs_to_a_run(path: Path) -> bool:
    resolved = path.resolve()
    folders = [folder for folder in resolved.parents[:2] if (folder / RUN).is_file()]
    return any(WRITTEN_BY_A_RUN.fullmatch(resolved.relative_to(folder).as_posix()) for folder in folders)
