"""How much a trained model's question gate depends on the question, on SQuAD dev.

Each gate is handed the summary of another question, mostly one on the same passage. The rest of the model still gets
the right question.

Usage: python -m benchmarks.gate MODEL
"""

import sys
from collections.abc import Sequence

import torch
from torch import Tensor

from benchmarks.harness import DEV, record
from mc_plugins.backends.torch_network import torch_model
from mc_plugins.inference.evaluation import run_evaluation
from mc_plugins.inference.loading import LoadedModel, load_on_torch
from mc_plugins.nn import Query
from mc_plugins.nn.gates import QuestionGate
from mc_plugins.scoring.metrics import averages
from mc_plugins.scoring.significance import paired_gains
from mc_plugins.types import Example, Json


class SwappedSummaries:
    """A hook that gives each row its neighbour's summary, and notes how far each feature of the gate then moves."""

    def __init__(self) -> None:
        self.tokens = 0
        self.moved: Tensor = torch.zeros(())
        self.spread: Tensor = torch.zeros(())

    def __call__(self, gate: QuestionGate, arguments: tuple[Tensor, Tensor, Query]) -> tuple[Tensor, Tensor, Query]:
        x, mask, query = arguments
        swapped = query.summary.roll(1, 0)  # Batches are sorted by length, so neighbours mostly share a passage.
        own = gate.openness(x, query.summary)
        self.tokens += int(mask.sum())
        # Absolute values, taken for each feature: changes up and down would cancel in a mean.
        self.moved = self.moved + (gate.openness(x, swapped) - own)[mask].abs().sum(0).cpu()
        self.spread = self.spread + (own - own.roll(1, 1))[mask].abs().sum(0).cpu()
        return x, mask, query._replace(summary=swapped)


def measure_gate(model: LoadedModel, examples: Sequence[Example]) -> Json:
    gates = [part for part in torch_model(model.predictor.network).modules() if isinstance(part, QuestionGate)]
    if len(gates) != 1:
        raise SystemExit(f"error: this needs a model with one question gate, and that one has {len(gates)}")
    own = run_evaluation(model.predictor, examples, model.scoring).scores()
    swap = SwappedSummaries()
    with gates[0].register_forward_pre_hook(swap):
        swapped = run_evaluation(model.predictor, examples, model.scoring).scores()
    by_feature = swap.moved / swap.tokens
    return {
        "change_with_the_question": {
            "mean": float(by_feature.mean()),
            "largest": float(by_feature.max()),
            "by_feature": by_feature.tolist(),
        },
        "change_between_neighbouring_tokens": float(swap.spread.mean()) / swap.tokens,
        "own_summaries": averages(own),
        "swapped_summaries": averages(swapped),
        "f1_lost": paired_gains(swapped, own, [example.context for example in examples])["f1"]._asdict(),
    }


def main(name: str) -> None:
    model = load_on_torch(name)
    record("gate", {"model": model.meta["metrics"], **measure_gate(model, model.data.examples(DEV))})


if __name__ == "__main__":
    main(*sys.argv[1:])
