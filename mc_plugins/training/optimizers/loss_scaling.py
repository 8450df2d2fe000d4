"""Loss scaling for fp16, whose small gradients would round to zero.

torch's own scaler decides for each optimizer apart, and waits for the device unless the optimizer is fused.
"""

from collections.abc import Callable, Iterable, Mapping

import torch
from torch import Tensor

_FIRST_SCALE = 2.0**10
_STEPS_BEFORE_GROWTH = 2000


class LossScaler:
    """A step whose gradients overflow is skipped whole and halves the scale. A long run of good ones doubles it."""

    def __init__(self, device: torch.device) -> None:
        self.scale = torch.tensor(_FIRST_SCALE, device=device)
        self._good_steps = torch.tensor(0, device=device)
        self._has_updated = False

    @torch.no_grad()
    def unscale(self, gradients: Tensor) -> Tensor:
        """Returns whether all of the gradients are finite, as a tensor on the device."""
        gradients /= self.scale
        is_finite = gradients.isfinite().all()
        self._good_steps.add_(1).mul_(is_finite)
        grows = self._good_steps >= _STEPS_BEFORE_GROWTH
        self.scale *= torch.where(is_finite, 1.0 + grows, 0.5)
        self._good_steps *= ~grows
        return is_finite

    def update_if(self, is_finite: Tensor, update: Callable[[], None], changed: Iterable[Tensor]) -> None:
        """Runs the update, and has the device take it back if need be. `changed` is all that it writes."""
        if not self._has_updated:  # The first update makes the optimizers' state, so the host has to know.
            self._has_updated = bool(is_finite)
            if self._has_updated:
                update()
            return
        # An optimizer that counts its steps on the host counts a skipped one too.
        tensors = [tensor.detach() for tensor in changed if tensor.device == is_finite.device]
        before = [tensor.clone() for tensor in tensors]
        update()
        for tensor, old in zip(tensors, before, strict=True):
            torch.where(is_finite, tensor, old, out=tensor)

    def state(self) -> dict[str, Tensor]:
        return {"scale": self.scale, "good_steps": self._good_steps}

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        """A run that trained in another precision has saved nothing."""
        for name, tensor in self.state().items():
            tensor.copy_(saved.get(name, tensor))
