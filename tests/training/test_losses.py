import pytest
import torch
from samples import gradient, learner_for, quick_config

from mc_plugins import McError
from mc_plugins.nn import SpanLogits
from mc_plugins.training.losses import Loss, Positions, SpanLoss


@pytest.mark.parametrize("no_answer", [False, True])
def test_the_span_loss_is_two_cross_entropies_and_token_0_is_not_no_answer(no_answer):
    start, end = torch.randn(2, 1, 4)
    positions = Positions.of(SpanLogits(start, end), torch.tensor([[True, True, True, False]]), no_answer)
    totals = sum(torch.log(side[:, :3].exp().sum(1) + no_answer) for side in (start, end))
    got = SpanLoss()(positions, {"span": torch.tensor([[1, 3]])})
    torch.testing.assert_close(got, totals - start[0, 0] - end[0, 2])
    if no_answer:
        torch.testing.assert_close(SpanLoss()(positions, {"span": torch.tensor([[0, 0]])}), totals)


class OnlyOneSample(SpanLoss):
    def __init__(self, id: int, summed: bool = False):
        self.id, self.summed = id, summed

    def targets(self, samples):
        return super().targets(samples) | {"chosen": torch.tensor([each.id == self.id for each in samples]).numpy()}

    def __call__(self, positions, targets):
        losses = super().__call__(positions, targets) * targets["chosen"]
        return losses.sum() if self.summed else losses


def test_a_config_names_a_loss_that_has_targets_of_its_own(monkeypatch):
    monkeypatch.setitem(Loss._parts, "only", OnlyOneSample)
    plain, samples = learner_for(quick_config(dropout=False))
    picky, _ = learner_for(quick_config({"trainer.loss": {"type": "only", "id": samples[2].id}}, dropout=False))
    torch.testing.assert_close(picky.step_on_samples(samples[:4], 0, 1), plain.step_on_samples(samples[2:3], 0, 1))
    torch.testing.assert_close(gradient(picky) * 4, gradient(plain))


def test_a_loss_that_is_summed_already_is_refused(monkeypatch):
    monkeypatch.setitem(Loss._parts, "only", OnlyOneSample)
    learner, samples = learner_for(quick_config({"trainer.loss": {"type": "only", "id": 0, "summed": True}}))
    with pytest.raises(McError, match="one value for each row"):
        learner.step_on_samples(samples[:4], 0, 1)
