"""Whether a trained model's question gate is higher on the answer and its sentence than elsewhere, on SQuAD dev.

Usage: python -m benchmarks.gate MODEL
"""

import sys
from collections import defaultdict

import numpy as np

from benchmarks.harness import DEV, record
from mc_plugins.data.batching import bounded_batches
from mc_plugins.data.spelling import SENTENCE_END
from mc_plugins.inference.loading import load_model
from mc_plugins.inference.torch_network import TorchNetwork
from mc_plugins.scoring.significance import paired_bootstrap
from mc_plugins.training.samples import answer_tokens
from mc_plugins.types import Array, Window

_STEP = 5


def regions(window: Window, span: tuple[int, int]) -> dict[str, Array]:
    ends = window.ids["shape"] == SENTENCE_END
    sentence, position = ends.cumsum() - ends, np.arange(len(window))
    answer = (position >= span[0]) & (position <= span[1])
    near = (sentence >= sentence[span[0]]) & (sentence <= sentence[span[1]])
    return {"answer": answer, "sentence": near & ~answer, "elsewhere": ~near}


def main(name: str) -> None:
    model = load_model(name)
    featurizer, network, dev = model.predictor.featurizer, model.predictor.network, model.examples(DEV)
    assert isinstance(network, TorchNetwork)
    by_passage = defaultdict(list)
    for example in dev:
        by_passage[example.context].append(example)
    cases = []
    for example in dev[::_STEP]:
        passage = featurizer.encode(example.context)
        # The control asks another question of the same passage, one whose answer is in another place.
        other = next((each for each in by_passage[example.context] if each.answers[0] != example.answers[0]), None)
        span = answer_tokens(example, passage)
        if other and span and span[1] < featurizer.window_tokens:
            own, control = (
                featurizer.windows(featurizer.encode(each.question), passage)[0] for each in (example, other)
            )
            if all(mask.any() for mask in regions(own, span).values()):
                cases.append((example.context, own, control, regions(own, span)))
    means: dict[str, list[float]] = defaultdict(list)
    passages = []
    for rows in bounded_batches([len(case[1]) for case in cases], 32, 8192):
        chosen = [cases[row] for row in rows]
        passages += [case[0] for case in chosen]
        for side, suffix in ((1, ""), (2, "_under_another_question")):
            gates = network.with_maps(featurizer.collate([case[side] for case in chosen]))[2]["question gate"]
            for gate, case in zip(gates, chosen, strict=True):
                for region, mask in case[3].items():
                    means[region + suffix].append(float(gate[: len(mask)][mask].mean()))
    lifts = {}
    for region in ("answer", "sentence"):
        lift, control = (
            np.subtract(means[region + s], means["elsewhere" + s]) for s in ("", "_under_another_question")
        )
        for label, values in ((region, lift), (f"{region}_beyond_control", lift - control)):
            lifts[label] = paired_bootstrap(values.tolist(), passages)._asdict() | {
                "share_higher": float((values > 0).mean())
            }
    averages = {region: float(np.mean(values)) for region, values in means.items()}
    record("gate", {"model": model.meta["metrics"], "questions": len(cases), "means": averages, "lifts": lifts})


if __name__ == "__main__":
    main(*sys.argv[1:])
