import dataclasses

import pytest
import torch
from samples import gradient, learner_for, quick_config
from torch.nn import functional

import mc_plugins
from mc_plugins import Answer, Example, McError, testing
from mc_plugins.config import build
from mc_plugins.data import Featurizer
from mc_plugins.nn import Seq2SeqEncoder, SpanLogits
from mc_plugins.nn.auxiliary import offer_loss
from mc_plugins.runs.folder import RunFolder
from mc_plugins.training.losses import Loss, Positions, SpanLoss
from mc_plugins.training.settings import TrainingFilter
from mc_plugins.training.training_set import TrainingSet
from mc_plugins.types import TeacherAnswer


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
        super().__init__()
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


TEXT = "the mill by the old mill fell and a new Mill rose up here"


def samples_of(*examples, negatives=None, windows=None, **featurizer):
    training = TrainingSet(examples, build(Featurizer, featurizer), TrainingFilter(), negatives, None, windows)
    return sorted(training.pick(training.batches(99, 0, 0)[0]), key=lambda sample: sample.id)


def losses_and_chances(spec, samples, no_answer=False):
    """The loss on random logits, and exp of the logits of each row's real tokens."""
    loss, lengths = build(Loss, spec), [len(sample.window) for sample in samples]
    logits = torch.randn(2, len(samples), max(lengths) + 2)
    mask = torch.arange(logits.shape[2]) < torch.tensor(lengths)[:, None]
    targets = {name: torch.from_numpy(array) for name, array in loss.targets(samples).items()}
    returned = loss(Positions.of(SpanLogits(*logits), mask, no_answer), targets)
    chances = [[logits[side, row, :n].exp() for row, n in enumerate(lengths)] for side in (0, 1)]
    return returned if isinstance(returned, torch.Tensor) else returned["loss"], *chances


@pytest.mark.parametrize(
    "spec", ["span", {"type": "span", "label_smoothing": 0.1}, "marginal", "shared_softmax", "soft_targets"]
)
def test_our_losses_pass_the_kit(spec):
    testing.check_loss(spec)


def test_the_kit_catches_a_loss_that_counts_padding(monkeypatch):
    class Careless(Loss):
        def __call__(self, positions, targets):
            return SpanLoss()(positions, targets) - 0.1 * positions.logits.log_softmax(-1).mean((1, 2))

    monkeypatch.setitem(Loss._parts, "careless", Careless)
    with pytest.raises(AssertionError, match="padding changes it"):
        testing.check_loss("careless")


def test_label_smoothing_is_torchs_over_the_real_tokens():
    samples = samples_of(Example(1, "?", TEXT, (Answer("old mill", 16),)))
    got, starts, ends = losses_and_chances({"type": "span", "label_smoothing": 0.2}, samples)
    sides = torch.stack([starts[0], ends[0]]).log()
    expected = functional.cross_entropy(sides, torch.tensor([4, 5]), label_smoothing=0.2, reduction="sum")
    torch.testing.assert_close(got[0], expected)


@pytest.mark.parametrize(("every_occurrence", "spans"), [(False, [(1, 1), (4, 5)]), (True, [(1, 1), (4, 5), (5, 5)])])
def test_the_marginal_loss_adds_up_each_gold_span_once(every_occurrence, spans):
    samples = samples_of(Example(1, "?", TEXT, (Answer("mill", 4), Answer("old mill", 16), Answer("mill", 4))))
    got, (start,), (end,) = losses_and_chances({"type": "marginal", "every_occurrence": every_occurrence}, samples)
    torch.testing.assert_close(got[0], -(sum(start[a] * end[b] for a, b in spans) / start.sum() / end.sum()).log())


@pytest.mark.parametrize("no_answer", [False, True])
def test_the_shared_softmax_runs_over_a_questions_windows_and_no_other(no_answer):
    examples = [Example(1, "?", TEXT, (Answer("old", 16),)), Example(2, "?", TEXT, (Answer("here", 53),))]
    examples += [Example(3, "?", TEXT, ())] if no_answer else []
    samples = samples_of(*examples, negatives=0 if no_answer else None, windows=3, window_tokens=6, overlap_tokens=3)
    assert len(samples) == 3 * len(examples)
    got, *sides = losses_and_chances("shared_softmax", [*samples, samples[0]], no_answer)  # The last fills a shape.
    expected = 0
    for question in range(len(examples)):
        rows = [row for row, sample in enumerate(samples) if sample.question == question]
        for chances, edge in zip(sides, ("start", "end"), strict=True):
            right = [chances[row][getattr(samples[row], edge)] for row in rows if samples[row].start >= 0]
            expected -= (sum(right or [1]) / (sum(chances[row].sum() for row in rows) + no_answer)).log()
    torch.testing.assert_close(got.sum(), expected)
    assert got[-1] == 0


def test_a_questions_windows_stay_in_one_piece_and_one_worker():
    learner, _ = learner_for(quick_config({"trainer.loss": "shared_softmax", "data_loader.max_tokens": 60}))
    examples = [Example(n, "?", TEXT, (Answer("old", 16),)) for n in range(5)]
    samples = samples_of(*examples, windows=3, window_tokens=6, overlap_tokens=3)
    shares = [dataclasses.replace(learner.workers, rank=rank, count=2) for rank in (0, 1)]
    pieces = [piece for each in shares for piece in dataclasses.replace(learner.collator, workers=each).pieces(samples)]
    assert len(pieces) > 2
    assert [size for piece in pieces for size in piece["step/targets/together"].sum(1)] == [3] * 15
    assert {piece["step/size"].item() for piece in pieces} == {5}


@pytest.mark.parametrize(("no_answer", "temperature"), [(False, 1), (True, 1), (False, 2)])
def test_soft_targets_go_to_the_students_tokens_by_character(no_answer, temperature):
    # The teacher's pieces start inside `old`, and one of its ends lies past the student's window.
    teacher = TeacherAnswer(((16, 0.5), (17, 0.1), (4, 0.3)), ((24, 0.7), (57, 0.2)), 0.1, is_label=False)
    example = Example(1, "?", TEXT, (Answer("old mill", 16),), teacher=teacher)
    samples = samples_of(example, window_tokens=8, overlap_tokens=1)
    spec = {"type": "soft_targets", "teacher_weight": 0.75, "temperature": temperature}
    got, (start,), (end,) = losses_and_chances(spec, samples, no_answer)
    hard = soft = 0
    for chances, gold, taught, elsewhere in (
        (start, 4, [(4, 0.5), (4, 0.1), (1, 0.3)], 0.1),
        (end, 5, [(5, 0.7)], 0.3),
    ):
        hard -= (chances[gold] / (chances.sum() + no_answer)).log()
        softened = chances ** (1 / temperature)
        pairs = [(softened[token], p ** (1 / temperature)) for token, p in taught] + [(1, elsewhere)] * no_answer
        soft -= sum(p * (own / (softened.sum() + no_answer)).log() for own, p in pairs) / sum(p for _, p in pairs)
    torch.testing.assert_close(got[0], 0.25 * hard + 0.75 * temperature**2 * soft)


class Costly(Seq2SeqEncoder):
    def __init__(self, input_dim: int):
        super().__init__(input_dim)
        self.unused = torch.nn.Parameter(torch.tensor(3.0))

    def forward(self, x, mask, query):
        offer_loss("cost", lambda: self.unused**2)
        offer_loss("tokens", lambda: mask.sum(1))
        return x


def test_any_part_can_offer_a_loss_which_is_trained_on_and_reported(tmp_path, monkeypatch):
    monkeypatch.setitem(Seq2SeqEncoder._parts, "costly", Costly)
    config = quick_config({"model.question_encoder.1": "costly"})
    learner, samples = learner_for(config)
    learner.step_on_samples(samples[:4], 0, 1)
    assert learner.model.question_encoder.parts[1].unused.grad == pytest.approx(6)
    assert learner.take_metric_sums() == {"cost": 36, "tokens": sum(len(each.window.question) for each in samples[:4])}
    mc_plugins.train(config, tmp_path, device="cpu")
    first, second = (epoch.loss_metrics for epoch in RunFolder(tmp_path).epochs())
    assert 9 > first["cost"] > second["cost"]
    assert second["tokens"] == pytest.approx(sum(len(each.window.question) for each in samples) / len(samples))
