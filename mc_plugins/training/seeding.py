"""The global random generators, which a run seeds and then gives back to its host program as they were."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

_CPU = torch.device("cpu")


def seed_all(*numbers: int, device: torch.device = _CPU) -> None:
    seed = int(np.random.SeedSequence(numbers).generate_state(1)[0])
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (a plugin may draw from it)
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)


def host_generator_states() -> tuple[Any, Any, Tensor]:
    """Those of Python, numpy and torch."""
    return random.getstate(), np.random.get_state(), torch.get_rng_state()  # noqa: NPY002


@contextmanager
def generators_kept(device: torch.device = _CPU) -> Iterator[None]:
    of_python, of_numpy, of_torch = host_generator_states()
    on_device = None if device.type == "cpu" else torch.get_device_module(device).get_rng_state(device)
    try:
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)  # noqa: NPY002
        torch.set_rng_state(of_torch)
        if on_device is not None:
            torch.get_device_module(device).set_rng_state(on_device, device)
