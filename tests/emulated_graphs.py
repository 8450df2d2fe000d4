"""CUDA graphs on a CPU, with their traps: a replay repeats the same kernels on the same memory, and no Python."""

from contextlib import contextmanager

import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from mc_plugins.training.tuned import graphs


def _pinned(tree):
    """The same memory and layout, whatever later becomes of the tensors themselves."""
    return pytree.tree_map_only(torch.Tensor, torch.Tensor.detach, tree)


class NoWaits(TorchDispatchMode):
    """Refuses what makes a host wait for a card: reading a value, or a shape that depends on values."""

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        if kernel is torch.ops.aten.index.Tensor:
            waits = any(index is not None and index.dtype == torch.bool for index in args[1])
        else:
            waits = not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}.isdisjoint(kernel.tags)
        if waits:
            raise RuntimeError("called a synchronizing CUDA operation")
        return kernel(*args, **(kwargs or {}))


class _Tape(NoWaits):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        arguments = _pinned((args, kwargs or {}))
        result = super().__torch_dispatch__(kernel, types, args, kwargs)
        if not kernel.is_view and torch.Tag.inplace_view not in kernel.tags:
            self.calls.append((kernel, *arguments, _pinned(result)))
        return result

    @torch.no_grad()
    def play(self):
        for kernel, args, kwargs, recorded in self.calls:
            fresh = kernel(*args, **kwargs)
            for old, new in zip(pytree.tree_leaves(recorded), pytree.tree_leaves(fresh), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


class EmulatedRecorder:
    def rehearse(self, work):
        work()

    def record(self, work):
        with _Tape() as tape:
            work()
        # Unlike a capture, that has run the work. It stands for the replay that follows at once.
        replays = [lambda: None]
        return lambda: replays.pop()() if replays else tape.play()

    @contextmanager
    def forbidding_waits(self):
        with NoWaits():
            yield


@torch.inference_mode(False)
def _move_weights(rnn):
    """cuDNN gathers a layer's weights in a new buffer whenever it is asked to."""
    for weight in rnn.parameters():
        weight.data = weight.data.clone()


def emulate_graphs(monkeypatch):
    monkeypatch.setattr(graphs, "recorder_for", lambda device: EmulatedRecorder())
    monkeypatch.setattr(torch.nn.RNNBase, "flatten_parameters", _move_weights)
    # oneDNN's LSTM makes the workspace for its backward pass only while gradients are on.
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
