import torch
from samples import learner_for, quick_config

from mc_plugins.runs.checkpoints import Checkpoint, newest_checkpoint
from mc_plugins.training.optimizers import Optimizer, trainable


def test_every_tensor_is_under_the_name_of_its_parameter(tiny_run):
    tensors = Checkpoint.from_bytes(newest_checkpoint(tiny_run)).tensors
    name = "head.start.weight"
    shapes = {key: array.shape for key, array in tensors.items() if name in key and not key.endswith("step")}
    keys = [f"model/{name}", f"average/{name}", f"optimizer/{name}/exp_avg", f"optimizer/{name}/exp_avg_sq"]
    assert shapes == dict.fromkeys(keys, tensors[keys[0]].shape)


class Backwards(Optimizer):
    def create(self, model):
        return [torch.optim.AdamW(trainable(model)[::-1], 0.02, weight_decay=0, fused=True)]


def test_state_follows_its_parameter_when_their_order_changes(monkeypatch):
    monkeypatch.setitem(Optimizer._parts, "backwards", Backwards)
    first, samples = learner_for(quick_config())
    second, _ = learner_for(quick_config({"trainer.optimizer": "backwards"}))
    first.step_on_samples(samples[:4], 0, 9)
    second.restore(first.state())
    for learner in (first, second):
        learner.step_on_samples(samples[4:8], 1, 9)
    torch.testing.assert_close(second.state(), first.state(), atol=0, rtol=0)
