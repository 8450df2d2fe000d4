"""Time and memory with ten times the text, the questions and the training data."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import DEV, MCRUN, measure, record
from mc_plugins import Example
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.types import Json


def write_copies(path: Path, examples: Sequence[Example], copies: int) -> Path:
    """Each copy's passages are marked, so that none is spared by having been seen before."""
    with path.open("w", encoding="utf-8") as file:
        for copy in range(copies):
            for each in examples:
                answers = [{"text": text, "answer_start": start} for text, start in each.answers or ()]
                fields = {
                    "question": f"{each.question} {copy}",
                    "context": f"{each.context} {copy}",
                    "answers": answers,
                }
                print(json.dumps(fields | {"title": f"{each.title} {copy}"}), file=file)
    return path


def usage(*arguments: object) -> Json:
    done = measure([*MCRUN, *arguments])
    return {"seconds": done.seconds, "megabytes": done.megabytes}


def main() -> None:
    dev = read_dataset(DEV).examples
    words = " ".join(dict.fromkeys(example.context for example in dev)).split() * 2
    figures: Json = {"document": {}, "predict": {}, "prepare": {}}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for times in (1, 10):
            (text := folder / "document.txt").write_text(" ".join(words[: 50_000 * times]), encoding="utf-8")
            figures["document"][times] = usage("ask", "builtin", dev[0].question, text, "--device", "cpu")
            data = write_copies(folder / "questions.jsonl", dev, times)
            figures["predict"][times] = usage(
                "predict", "builtin", data, "--output-file", folder / "out", "--device", "cpu"
            )
            changes = {"train_data_path": str(data), "validation_data_path": None, "featurizer.vectors": None}
            changes["model.embedder.1.dim"] = 100
            figures["prepare"][times] = usage("train", "gated_bidaf", "--dry-run", "-o", json.dumps(changes))
    record("scaling", figures)


if __name__ == "__main__":
    main()
