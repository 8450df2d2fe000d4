"""Tuning the process for tensor work. Only the command does this: a library must leave its host's settings alone."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Has glibc reuse large blocks. Otherwise each is mapped afresh, and the kernel zeroes it page by page."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def flush_denormals() -> None:
    """Treats numbers below 1e-38 as zero. Gradients that fade along a sequence get there, and are slow to multiply."""
    import torch

    torch.set_flush_denormal(True)
