"""One step of optimisation, and all the tensors that the next step depends on."""

import random
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mc_plugins.data.batching import bounded_batches
from mc_plugins.inference.hardware import autocast
from mc_plugins.inference.torch_network import distinct_state, load_state, to_tensors
from mc_plugins.models import Model
from mc_plugins.nn import SpanLogits
from mc_plugins.nn.masking import EXCLUDED
from mc_plugins.training.averaging import WeightAverage
from mc_plugins.training.optimizers import trainable
from mc_plugins.training.samples import Sample
from mc_plugins.training.settings import Experiment
from mc_plugins.training.workers import Workers

_CPU_MAX_TOKENS = 8192


def seed_all(*numbers: int) -> None:
    seed = int(np.random.SeedSequence(numbers).generate_state(1)[0])
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (a plugin may draw from it)
    torch.manual_seed(seed)


def span_loss(logits: SpanLogits, mask: Tensor, targets: Tensor, no_answer: bool) -> Tensor:
    """The two cross-entropies, summed over the batch. A target of -1 is the position before the first token."""
    scores = torch.stack([logits.start, logits.end], dim=1).float().masked_fill(~mask.unsqueeze(1), EXCLUDED)
    scores = functional.pad(scores, (1, 0), value=0.0 if no_answer else EXCLUDED)
    return functional.cross_entropy(scores.flatten(0, 1), targets.flatten() + 1, reduction="sum")


class Learner:
    def __init__(self, experiment: Experiment, model: Model, workers: Workers, precision: str) -> None:
        self.experiment = experiment
        self.model = model.to(workers.device)
        self.workers = workers
        self.precision = precision
        settings, parameters = experiment.trainer, trainable(model)
        self._forward = torch.compile(model, dynamic=True) if settings.compile else model
        self._optimizers = settings.optimizer.create(model)
        self._rates = [(group, group["lr"]) for optimizer in self._optimizers for group in optimizer.param_groups]
        self._average = WeightAverage(parameters, settings.moving_average) if settings.moving_average else None
        # Scaling is harmless in bf16, and covers cuDNN's recurrent layers if autocast runs them in fp16.
        is_scaled = precision == "fp16" or (precision == "bf16" and workers.device.type == "cuda")
        self._scaler = torch.amp.GradScaler(workers.device.type, init_scale=2.0**10, enabled=is_scaled)
        on_cpu = workers.device.type == "cpu"
        self._max_tokens = experiment.data_loader.max_tokens or (_CPU_MAX_TOKENS if on_cpu else 1 << 62)
        # All gradients and the loss lie in one buffer. Workers exchange it whole, so a parameter that got no
        # gradient adds zeros instead of leaving the others waiting.
        sizes = [parameter.numel() for parameter in parameters]
        self._buffer = torch.zeros(sum(sizes) + 1, device=workers.device)
        self._gradients, self._loss = self._buffer[:-1], self._buffer[-1]
        for parameter, gradient in zip(parameters, self._gradients.split(sizes), strict=True):
            parameter.grad = gradient.view_as(parameter)

    def step(self, samples: Sequence[Sample], number: int, total_steps: int) -> Tensor:
        """Trains on one global batch and returns its summed loss, without waiting for the device."""
        settings, workers = self.experiment.trainer, self.workers
        # Random numbers follow from the step, so a checkpoint needs no generator's state.
        seed_all(self.experiment.random_seed, number, workers.rank)
        self.model.train()
        self._buffer.zero_()
        mine = sorted(samples, key=lambda sample: len(sample.window))[workers.rank :: workers.count]
        for rows in bounded_batches([len(sample.window) for sample in mine], self._piece_size(mine), self._max_tokens):
            loss = self._loss_of([mine[row] for row in rows])
            torch.autograd.backward(self._scaler.scale(loss / len(samples)))
            self._loss += loss.detach()
        workers.add_up(self._buffer)
        for optimizer in self._optimizers:
            self._scaler.unscale_(optimizer)
        if settings.grad_norm:
            self._gradients *= (settings.grad_norm / (self._gradients.norm() + 1e-6)).clamp(max=1.0)
        for group, rate in self._rates:
            group["lr"] = rate * settings.learning_rate_scheduler.factor(number, total_steps)
        for optimizer in self._optimizers:
            self._scaler.step(optimizer)
        self._scaler.update()
        if self._average:
            self._average.update(number)
        return self._loss.clone()

    def _piece_size(self, samples: Sequence[Sample]) -> int:
        """Rows in a forward pass: pieces are made equal, since a small last one would be slow."""
        tokens = sum(len(sample.window) for sample in samples)
        pieces = max(self.experiment.trainer.num_gradient_accumulation_steps, -(-tokens * 9 // 8 // self._max_tokens))
        return -(-len(samples) // pieces)

    def _loss_of(self, samples: Sequence[Sample]) -> Tensor:
        arrays = self.experiment.featurizer.collate([sample.window for sample in samples])
        batch = to_tensors(arrays | {"targets": np.array([sample[1:] for sample in samples])}, self.workers.device)
        targets = batch.pop("targets")
        with autocast(self.workers.device, self.precision):
            logits = self._forward(batch)
        return span_loss(logits, batch["passage_mask"], targets, self.experiment.decoding.no_answer)

    @property
    def learning_rate(self) -> float:
        return float(self._rates[0][0]["lr"])

    def averaged(self) -> AbstractContextManager[None]:
        """Within the block, the model holds the weights that are validated and saved."""
        return self._average.applied() if self._average else nullcontext()

    def is_finite(self) -> bool:
        return all(parameter.isfinite().all() for parameter in trainable(self.model))

    def state(self) -> dict[str, Tensor]:
        tensors = {f"model/{name}": tensor for name, tensor in distinct_state(self.model).items()}
        for index, value in enumerate(self._average.values if self._average else ()):
            tensors[f"average/{index}"] = value
        for number, optimizer in enumerate(self._optimizers):
            for index, entries in optimizer.state_dict()["state"].items():
                for key, value in entries.items():
                    tensors[f"optimizer{number}/{index}/{key}"] = torch.as_tensor(value)
        for key, value in self._scaler.state_dict().items():
            tensors[f"scaler/{key}"] = torch.tensor(value)
        return tensors

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}

        load_state(self.model, under("model/"))
        for index, value in enumerate(self._average.values if self._average else ()):
            value.copy_(tensors[f"average/{index}"])
        for number, optimizer in enumerate(self._optimizers):
            state: dict[int, dict[str, Tensor]] = {}
            for name, value in under(f"optimizer{number}/").items():
                place, key = name.split("/")
                state.setdefault(int(place), {})[key] = value.clone()
            groups = optimizer.param_groups
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
            optimizer.param_groups = groups  # Loading copies the groups, and the schedule writes to ours.
        if scaler := under("scaler/"):
            self._scaler.load_state_dict({key: value.item() for key, value in scaler.items()})
