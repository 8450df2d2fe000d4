"""Choosing a device, and the precision that suits it."""

import functools
import platform
import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch

from mc_plugins.errors import ConfigError

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def choose_device(name: str | None = None) -> torch.device:
    """The named device. With no name, a CUDA card if one can start, and else the CPU."""
    first, *others = named_devices(name)
    if others:
        raise ConfigError(f"'{name}' names several cards; that is for `sweep`, and for `train` with as many --workers")
    return first


def named_devices(name: str | None) -> list[torch.device]:
    """The devices of a name such as `cpu`, `cuda:1` or `cuda:2,5`."""
    # Under a driver that is too old, cards are counted although CUDA cannot start on them.
    cards = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if name in (None, "auto"):
        return [torch.device("cuda" if cards else "cpu")]
    counts = {"cuda": cards, "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    kind, _, listed = name.lower().partition(":")
    indices = listed.split(",") if listed else ["0"]
    if not all(index.isdecimal() and int(index) < counts.get(kind, 0) for index in indices):
        present = [f"cuda:0 to cuda:{cards - 1}" if each == "cuda" else each for each in counts if counts[each]]
        raise ConfigError(f"the device '{name}' is not there; this machine has: {', '.join(present)}")
    if not listed:
        return [torch.device(kind)]
    return [torch.device(kind, index) for index in dict.fromkeys(map(int, indices))]


def worker_device(name: str | None, place: int, workers: int) -> torch.device:
    """The device of one of this machine's workers. `cuda:2` gives them cards 2, 3 and on, and a list one each."""
    devices = named_devices(name)
    first = devices[0]
    if first.type == "cpu":
        return first
    if first.type != "cuda":
        raise ConfigError(f"several workers cannot share the device '{first}'; pass --device cpu")
    if len(devices) == 1:
        devices = named_devices("cuda:" + ",".join(str((first.index or 0) + each) for each in range(workers)))
    if len(devices) != workers:
        raise ConfigError(f"'{name}' names {len(devices)} cards for {workers} workers; name one for each")
    return devices[place]


def choose_precision(name: str, device: torch.device) -> str:
    """`auto` is bf16 where the hardware has it, and fp32 elsewhere: emulated bf16 is slower than fp32."""
    if name == "auto":
        if device.type == "cuda":
            return "bf16" if torch.cuda.get_device_capability(device)[0] >= 8 else "fp32"
        return "bf16" if device.type == "cpu" and has_native_bf16(_cpu_description()) else "fp32"
    if name not in DTYPES:
        raise ConfigError(f"unknown precision '{name}'; choose auto, {', '.join(DTYPES)}")
    return name


def has_native_bf16(cpu_description: str) -> bool:
    """torch's own check also says yes for emulation, so the processor's flags decide."""
    return not {"amx_bf16", "avx512_bf16"}.isdisjoint(cpu_description.split())


def autocast(device: torch.device, precision: str) -> AbstractContextManager[Any]:
    return nullcontext() if precision == "fp32" else torch.autocast(device.type, DTYPES[precision])


def flush_denormals() -> None:
    """Treats numbers below 1e-38 as zero. Gradients that fade along a sequence get there, and are slow to multiply.

    The setting outlasts a run, so only the command makes it.
    """
    torch.set_flush_denormal(True)


class _FullPrecision:
    """Keeps cuDNN from rounding fp32 to ten bits, which would make an answer depend on its batch.

    The settings belong to the whole process. The first thread to enter changes them, and the last to leave puts
    them back.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._changed: list[Any] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                cudnn: Any = torch.backends.cudnn
                self._changed = [kernels for kernels in (cudnn.rnn, cudnn.conv) if kernels.fp32_precision == "tf32"]
                for kernels in self._changed:
                    kernels.fp32_precision = "ieee"
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users:
                return
            for kernels in self._changed:
                kernels.fp32_precision = "none"  # If it followed a wider setting before, it does so again.
                if kernels.fp32_precision != "tf32":
                    kernels.fp32_precision = "tf32"


_FULL_PRECISION = _FullPrecision()


def full_fp32(device: torch.device) -> AbstractContextManager[None]:
    return _FULL_PRECISION if device.type == "cuda" else nullcontext()


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    lines = (line.partition(":") for line in _cpu_description().splitlines())
    fields = {key.strip(): value.strip() for key, _, value in lines}
    if "model name" not in fields:
        return platform.processor() or platform.machine()
    return f"{fields['model name']} (family {fields.get('cpu family')}, model {fields.get('model')})"


@functools.cache
def _cpu_description() -> str:
    path = Path("/proc/cpuinfo")
    return path.read_text(encoding="utf-8").split("\n\n")[0] if path.exists() else ""
