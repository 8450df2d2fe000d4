"""Choosing a device, and the precision that suits it."""

import functools
import platform
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch

from mc_plugins.errors import ConfigError

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or the best there is."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    present = [kind for kind, count in counts.items() if count]
    if name in (None, "auto"):
        return torch.device(present[0])
    kind, _, index = name.lower().partition(":")
    if (index and not index.isdecimal()) or int(index or 0) >= counts.get(kind, 0):
        there = ", ".join(f"cuda:0 to cuda:{counts[kind] - 1}" if kind == "cuda" else kind for kind in present)
        raise ConfigError(f"the device '{name}' is not there; this machine has: {there}")
    return torch.device(name.lower())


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
