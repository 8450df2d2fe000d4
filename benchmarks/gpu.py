"""Training and prediction rates on a device, in each precision, with and without torch.compile.

Usage: python -m benchmarks.gpu [DEVICE [QUESTIONS]]
"""

import json
import sys
import tempfile
from pathlib import Path

import mc_plugins
from benchmarks.harness import best_seconds, dev_sample, record, write_squad
from mc_plugins.errors import McError
from mc_plugins.inference.hardware import choose_device, describe


def main(name: str = "cuda", questions: str = "6000") -> None:
    device, examples, rates = choose_device(name), dev_sample(int(questions)), {}
    records = [{"question": each.question, "context": each.context} for each in examples]
    with tempfile.TemporaryDirectory() as folder:
        data, run = write_squad(Path(folder, "sample.json"), examples), Path(folder, "run")
        for precision, compiled in (("fp32", False), ("fp16", False), ("bf16", False), ("bf16", True)):
            changes = {
                "train_data_path": data,
                "validation_data_path": None,
                "featurizer": {"tokenizer": "regex", "vectors.max_words": 1000},
                "trainer": {"num_epochs": 2, "train_sample": 0, "precision": precision, "compile": compiled},
            }
            mc_plugins.train("gated_bidaf", run, overrides=changes, force=True, device=name)
            model = mc_plugins.load(run, device=name, precision=precision, batch_size=256)
            rates[precision + " compiled" * compiled] = {
                "training": json.loads((run / "metrics_epoch_1.json").read_text())["training_examples_per_second"],
                "prediction": len(records) / best_seconds(lambda model=model: list(model.stream(records)), repeats=2),
            }
    record("gpu", {"device": describe(device), "questions": len(examples), "rates": rates})


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except McError as error:
        raise SystemExit(f"error: {error}") from error
