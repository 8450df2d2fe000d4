"""What the gate gains over the baseline on SQuAD dev, from the spans of the two runs in results/.

The interval is a paired bootstrap over passages. It covers the choice of questions, not the luck of training.
"""

from collections.abc import Sequence

from benchmarks.evidence.collect import DEV, dev_answers
from benchmarks.evidence.stored import run
from benchmarks.harness import record
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.scoring.metrics import score_answers
from mc_plugins.scoring.significance import paired_gains
from mc_plugins.types import Example, Json


def gate_effect(dev: Sequence[Example]) -> Json:
    plain = score_answers(dev, dev_answers(run("bidaf", "trial_fp32"), dev))
    gated = score_answers(dev, dev_answers(run("gated_bidaf"), dev))
    gains = paired_gains(plain, gated, [example.context for example in dev])
    return {measure: gain._asdict() for measure, gain in gains.items()}


if __name__ == "__main__":
    record("gate_effect", gate_effect(read_dataset(DEV).examples))
