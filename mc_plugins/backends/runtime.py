"""Where and how a model is asked to run, and which back end follows from that. Deciding seldom imports torch."""

import dataclasses
import shutil

from mc_plugins.errors import ConfigError, has_torch

DEFAULT_BATCH_SIZE = 32
TORCH, ONNXRUNTIME = "torch", "onnxruntime"
_PRECISIONS = ("auto", "fp32", "bf16", "fp16", "int8")


@dataclasses.dataclass(frozen=True)
class Runtime:
    """None leaves a choice to us. `torch_threads` sets those of the whole process, so only a command gives it."""

    device: str | None = None
    precision: str | None = None
    backend: str | None = None
    batch_size: int = DEFAULT_BATCH_SIZE
    torch_threads: int | None = None

    def __post_init__(self) -> None:
        if self.precision not in (None, *_PRECISIONS):
            raise ConfigError(f"unknown precision '{self.precision}'; choose {', '.join(_PRECISIONS)}")
        if self.backend not in (None, TORCH, ONNXRUNTIME):
            raise ConfigError(f"unknown backend '{self.backend}'; choose {ONNXRUNTIME} or {TORCH}")
        if self.needs_torch and self.needs_onnxruntime:
            raise ConfigError(
                "onnxruntime runs on the CPU in fp32 or int8, and torch on any device in fp32, bf16 or fp16; "
                "ask for one or the other"
            )

    @property
    def needs_torch(self) -> bool:
        names_a_gpu = self.device is not None and self.device.lower() not in ("auto", "cpu", "cpu:0")
        return self.backend == TORCH or self.precision in ("bf16", "fp16") or names_a_gpu

    @property
    def needs_onnxruntime(self) -> bool:
        return self.backend == ONNXRUNTIME or self.precision == "int8"

    def wants_int8(self, model_prefers_int8: bool) -> bool:
        return self.precision == "int8" or (model_prefers_int8 and self.precision != "fp32")

    def wants_conversion(self, model_prefers_int8: bool) -> bool:
        """Whether a model that came without a graph should get one. In fp32 a transformer would gain nothing by it."""
        if self.needs_torch or self.needs_onnxruntime:
            return self.needs_onnxruntime
        if model_prefers_int8 and self.precision == "fp32":
            return False
        return self.device not in (None, "auto") or not _has_gpu()


def _has_gpu() -> bool:
    """Importing torch takes seconds, so it is asked only where NVIDIA's driver is installed."""
    if not shutil.which("nvidia-smi") or not has_torch():
        return False
    from mc_plugins.backends.hardware import choose_device

    return choose_device().type != "cpu"
