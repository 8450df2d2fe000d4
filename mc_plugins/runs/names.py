"""The names of the files that a run writes. No other command's output may take one of them."""

import re
from pathlib import Path

RUN = "run.json"
EPOCH_METRICS = re.compile(r"metrics_epoch_(0|[1-9]\d*)\.json")
WRITTEN_BY_A_RUN = re.compile(
    rf"(run|config|metrics)\.json|{EPOCH_METRICS.pattern}|out\.log|model\.tar\.gz|validation_spans\.json\.gz"
    r"|checkpoint_\d{6,}\.(safetensors|damaged)|tensorboard/events\.out\.tfevents\.\d+\.\d+"
)


def belongs_to_a_run(path: Path) -> bool:
    resolved = path.resolve()
    return WRITTEN_BY_A_RUN.fullmatch(resolved.name) is not None and resolved.with_name(RUN).is_file()
