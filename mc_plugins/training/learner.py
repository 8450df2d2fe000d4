"""One step of optimisation, and all the tensors that the next step depends on."""

import dataclasses
import functools
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor
from torch.nn import functional

from mc_plugins.backends.hardware import autocast
from mc_plugins.backends.torch_network import distinct_state, load_state, to_tensors
from mc_plugins.models import Model
from mc_plugins.nn import SpanLogits
from mc_plugins.nn.masking import EXCLUDED
from mc_plugins.training.tuned import graphs
from mc_plugins.training.optimizers.averaging import WeightAverage
from mc_plugins.training.tuned.capture_check import why_not_capturable
from mc_plugins.training.optimizers.loss_scaling import LossScaler
from mc_plugins.training.optimizers import trainable
from mc_plugins.training.pieces import FILLER, STEP_SIZE, TARGETS, Collator
from mc_plugins.training.samples import Sample
from mc_plugins.training.seeding import seed_all
from mc_plugins.training.settings import Experiment
from mc_plugins.training.processes.workers import Workers
from mc_plugins.types import Batch

logger = logging.getLogger(__name__)


def span_loss(logits: SpanLogits, mask: Tensor, targets: Tensor, no_answer: bool) -> Tensor:
    """The two cross-entropies, summed over the batch. A target of -1 is the position before the first token."""
    scores = torch.stack([logits.start, logits.end], dim=1).float().masked_fill(~mask.unsqueeze(1), EXCLUDED)
    scores = functional.pad(scores, (1, 0), value=0.0 if no_answer else EXCLUDED)
    return functional.cross_entropy(
        scores.flatten(0, 1), targets.flatten() + 1, ignore_index=FILLER + 1, reduction="sum"
    )


class Learner:
    def __init__(self, experiment: Experiment, model: Model, workers: Workers, precision: str) -> None:
        self.experiment = experiment
        self.model = model.to(workers.device)
        self.workers = workers
        self.precision = precision
        settings, parameters = experiment.trainer, trainable(model)
        self.collator = Collator(experiment, workers)
        self.graphs: graphs.Graphs | None = None
        self._optimizers = settings.optimizer.create(model)
        self._rates = [(group, group["lr"]) for optimizer in self._optimizers for group in optimizer.param_groups]
        self._average = WeightAverage(parameters, settings.moving_average) if settings.moving_average else None
        self._parameters = parameters
        self._anchors = [parameter.detach().clone() for parameter in parameters if settings.pull_to_initial]
        self._scaler = LossScaler(workers.device) if precision == "fp16" else None
        # All gradients and the loss lie in one buffer. Workers exchange it whole, so a parameter that got no
        # gradient adds zeros instead of leaving the others waiting.
        sizes = [parameter.numel() for parameter in parameters]
        self._buffer = torch.zeros(sum(sizes) + 1, device=workers.device)
        self._gradients, self._loss = self._buffer[:-1], self._buffer[-1]
        for parameter, gradient in zip(parameters, self._gradients.split(sizes), strict=True):
            parameter.grad = gradient.view_as(parameter)

    def tune(self, samples: Sequence[Sample]) -> None:
        """Moves to padded batches and CUDA graphs, or says why the plain step stays."""
        recorder = graphs.recorder_for(self.workers.device)
        if recorder is None:
            logger.warning("trainer.compile needs a CUDA card; training with the plain step")
            return
        padded = dataclasses.replace(self.collator, padded=True)
        reason = why_not_capturable(self.model, self._add_gradients, padded, samples, recorder)
        if reason := next(filter(None, self.workers.gather(reason)), None):
            logger.warning("training with the plain step, since this model cannot be captured: %s", reason)
            return
        self.collator = padded
        self.graphs = graphs.Graphs(self._add_gradients, recorder, self.workers.device)

    @property
    def is_tuned(self) -> bool:
        return self.graphs is not None

    def step(self, samples: Sequence[Sample], number: int, total_steps: int) -> Tensor:
        """Trains on one global batch and returns its summed loss, without waiting for the device."""
        return self.step_on(self.collator.pieces(samples), number, total_steps)

    def step_on(self, pieces: Sequence[Batch], number: int, total_steps: int) -> Tensor:
        """`step`, for samples that the collator has seen already."""
        settings, workers = self.experiment.trainer, self.workers
        # Random numbers follow from the step, so a checkpoint needs no generator's state.
        seed_all(self.experiment.random_seed, number, workers.rank, device=workers.device)
        self.model.train()
        self._buffer.zero_()
        for piece in pieces:
            if self.graphs is None:
                self._add_gradients(to_tensors(piece, workers.device))
            else:
                self.graphs.run(piece)
        workers.add_up(self._buffer)
        factor = settings.learning_rate_scheduler.factor(number, total_steps)
        for group, rate in self._rates:
            group["lr"] = rate * factor
        update = functools.partial(self._update, settings.pull_to_initial * factor)
        if self._scaler:
            is_finite = self._scaler.unscale(self._gradients)
            self._scaler.update_if(is_finite, update, self._updated_tensors())
        else:
            update()
        if self._average:
            self._average.update(number)
        return self._loss.clone()

    def _add_gradients(self, piece: Mapping[str, Tensor]) -> None:
        batch = dict(piece)
        targets, step_size = batch.pop(TARGETS), batch.pop(STEP_SIZE)
        with autocast(self.workers.device, self.precision):
            logits = self.model(batch)
        loss = span_loss(logits, batch["passage_mask"], targets, self.experiment.decoding.no_answer)
        share = loss / step_size
        torch.autograd.backward(share * self._scaler.scale if self._scaler else share)
        self._loss += loss.detach()

    def _update(self, pull: float) -> None:
        if limit := self.experiment.trainer.grad_norm:
            self._gradients *= (limit / (self._gradients.norm() + 1e-6)).clamp(max=1.0)
        for optimizer in self._optimizers:
            optimizer.step()
        if self._anchors:
            torch._foreach_lerp_([parameter.detach() for parameter in self._parameters], self._anchors, pull)

    def _updated_tensors(self) -> Iterator[Tensor]:
        yield from self._parameters
        for optimizer in self._optimizers:
            for entries in optimizer.state.values():
                yield from (value for value in entries.values() if isinstance(value, Tensor))

    @property
    def learning_rate(self) -> float:
        return float(self._rates[0][0]["lr"])

    def averaged(self) -> AbstractContextManager[None]:
        """Within the block, the model holds the weights that are validated and saved."""
        return self._average.applied() if self._average else nullcontext()

    def is_finite(self) -> bool:
        return bool(torch.stack([parameter.isfinite().all() for parameter in self._parameters]).all())

    def state(self) -> dict[str, Tensor]:
        tensors = {f"model/{name}": tensor for name, tensor in distinct_state(self.model).items()}
        tensors |= self._copies_of_weights()
        for number, optimizer in enumerate(self._optimizers):
            for index, entries in optimizer.state_dict()["state"].items():
                for key, value in entries.items():
                    tensors[f"optimizer{number}/{index}/{key}"] = torch.as_tensor(value)
        if self._scaler:
            tensors |= {f"scaler/{key}": value for key, value in self._scaler.state().items()}
        return tensors

    def _copies_of_weights(self) -> dict[str, Tensor]:
        kinds = {"average": self._average.values if self._average else [], "anchor": self._anchors}
        return {f"{kind}/{index}": value for kind, values in kinds.items() for index, value in enumerate(values)}

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}

        load_state(self.model, under("model/"))
        for name, value in self._copies_of_weights().items():
            value.copy_(tensors[name])
        for number, optimizer in enumerate(self._optimizers):
            state: dict[int, dict[str, Tensor]] = {}
            for name, value in under(f"optimizer{number}/").items():
                place, key = name.split("/")
                state.setdefault(int(place), {})[key] = value.clone()
            groups = optimizer.param_groups
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
            optimizer.param_groups = groups  # Loading copies the groups, and the schedule writes to ours.
        if self._scaler:
            self._scaler.restore(under("scaler/"))
