"""One step of optimisation, and all the tensors that the next step depends on."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

from mc_plugins.archive.migrations import ParameterOrder
from mc_plugins.archive.tensors import prefixed, under
from mc_plugins.backends.hardware import autocast
from mc_plugins.backends.torch_network import to_tensors
from mc_plugins.backends.torch_weights import distinct_state, load_state
from mc_plugins.errors import ConfigError
from mc_plugins.models import Model
from mc_plugins.nn.auxiliary import collecting_losses
from mc_plugins.training.experiment import Experiment
from mc_plugins.training.losses import Positions
from mc_plugins.training.optimizers import trainable
from mc_plugins.training.optimizers.averaging import WeightAverage
from mc_plugins.training.optimizers.groups import apply_parameter_groups
from mc_plugins.training.optimizers.loss_scaling import LossScaler
from mc_plugins.training.optimizers.named_state import load_named_state, named_state, parameter_names
from mc_plugins.training.pieces import REAL_ROWS, STEP_SIZE, TARGETS
from mc_plugins.training.processes.workers import Workers
from mc_plugins.training.seeding import seed_all
from mc_plugins.training.tuned.graphs import Graphs
from mc_plugins.types import Batch


class Learner:
    def __init__(self, experiment: Experiment, model: Model, workers: Workers, precision: str) -> None:
        self.experiment = experiment
        self.model = model.to(workers.device)
        self.workers = workers
        self.precision = precision
        self.graphs: Graphs | None = None
        settings, parameters = experiment.trainer, trainable(model)
        self._names: dict[Tensor, str] = {parameter: name for name, parameter in model.named_parameters()}
        self._optimizers = settings.optimizer.create(model)
        apply_parameter_groups(self._optimizers, settings.optimizer.parameter_groups, model)
        self._rates = [(group, group["lr"]) for optimizer in self._optimizers for group in optimizer.param_groups]
        self._average = WeightAverage(parameters, settings.moving_average) if settings.moving_average else None
        self._parameters = parameters
        self._metric_sums: dict[str, Tensor] = {}
        self._anchors = [parameter.detach().clone() for parameter in parameters] if settings.pull_to_initial else []
        self._scaler = LossScaler(workers.device) if precision == "fp16" else None
        # All gradients and the loss lie in one buffer. Workers exchange it whole, so a parameter that got no
        # gradient adds zeros instead of leaving the others waiting.
        sizes = [parameter.numel() for parameter in parameters]
        self._buffer = torch.zeros(sum(sizes) + 1, device=workers.device)
        self._gradients, self._loss = self._buffer[:-1], self._buffer[-1]
        for parameter, gradient in zip(parameters, self._gradients.split(sizes), strict=True):
            parameter.grad = gradient.view_as(parameter)

    @property
    def is_tuned(self) -> bool:
        return self.graphs is not None

    def step(self, pieces: Sequence[Batch], number: int, total_steps: int) -> Tensor:
        """Trains on one global batch and returns its summed loss, without waiting for the device."""
        settings, workers = self.experiment.trainer, self.workers
        # Random numbers follow from the step, so a checkpoint needs no generator's state.
        seed_all(self.experiment.random_seed, number, workers.rank, device=workers.device)
        self.model.train()
        self._buffer.zero_()
        for piece in pieces:
            if self.graphs is None:
                self.add_gradients(to_tensors(piece, workers.device))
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

    def add_gradients(self, piece: Mapping[str, Tensor]) -> None:
        batch = {name: tensor for name, tensor in piece.items() if not name.startswith((TARGETS, REAL_ROWS, STEP_SIZE))}
        with autocast(self.workers.device, self.precision), collecting_losses() as auxiliary:
            logits = self.model(batch)
        positions = Positions.of(logits, batch["passage_mask"], self.experiment.decoding.no_answer)
        returned = self.experiment.trainer.loss(positions, under(TARGETS, piece))
        named = {"loss": returned} if isinstance(returned, Tensor) else dict(returned)
        real = piece[REAL_ROWS]
        if "loss" not in named or any(values.shape != real.shape for values in named.values()):
            raise ConfigError("trainer.loss: it must return one value for each row, alone or in a dict under 'loss'")
        if misshapen := [name for name, values in auxiliary.items() if values.shape not in (real.shape, ())]:
            raise ConfigError(f"the auxiliary loss '{misshapen[0]}' must be one number, or one for each row")
        loss = (sum(auxiliary.values(), named.pop("loss")) * real).sum()
        for name, values in (named | auxiliary).items():
            if name not in self._metric_sums:
                self._metric_sums[name] = torch.zeros((), device=real.device)
            self._metric_sums[name] += (values.detach() * real).sum()
        share = loss / piece[STEP_SIZE]
        torch.autograd.backward(share * self._scaler.scale if self._scaler else share)
        self._loss += loss.detach()

    def take_metric_sums(self) -> dict[str, float]:
        """This worker's sums of the loss's own metrics and of the auxiliary losses, since they were last taken."""
        sums = {name: total.item() for name, total in self._metric_sums.items()}
        for total in self._metric_sums.values():
            total.zero_()
        return sums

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
        """Every tensor that the next step depends on, under the name of the parameter that it belongs to."""
        tensors = prefixed("model/", distinct_state(self.model)) | self._copies_of_weights()
        for optimizer in self._optimizers:
            tensors |= prefixed("optimizer/", named_state(optimizer, self._names))
        if self._scaler:
            tensors |= prefixed("scaler/", self._scaler.state())
        return tensors

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        load_state(self.model, under("model/", tensors))
        for name, value in self._copies_of_weights().items():
            value.copy_(tensors[name])
        for optimizer in self._optimizers:
            load_named_state(optimizer, self._names, under("optimizer/", tensors))
        if self._scaler:
            self._scaler.restore(under("scaler/", tensors))

    def parameter_order(self) -> ParameterOrder:
        by_optimizer = [parameter_names(optimizer, self._names) for optimizer in self._optimizers]
        return ParameterOrder([self._names[parameter] for parameter in self._parameters], by_optimizer)

    def _copies_of_weights(self) -> dict[str, Tensor]:
        kinds = {"average": self._average.values if self._average else [], "anchor": self._anchors}
        return {
            f"{kind}/{self._names[parameter]}": value
            for kind, values in kinds.items()
            for parameter, value in zip(self._parameters, values, strict=False)
        }
