"""Importing onnxruntime without its telemetry.

As published, it stores an id for the machine and reports its use to Microsoft. The thread that does so also keeps a
forked child from ending.
"""

import functools
import importlib
import os
import threading
from types import ModuleType

_SWITCH = "ORT_DISABLE_TELEMETRY"
_LOCK = threading.Lock()


@functools.cache
def import_onnxruntime() -> ModuleType:
    """The switch is read once, as the library starts, so the environment can be put back as it was."""
    with _LOCK:
        is_ours = _SWITCH not in os.environ
        os.environ.setdefault(_SWITCH, "1")
        try:
            return importlib.import_module("onnxruntime")
        finally:
            if is_ours:
                del os.environ[_SWITCH]
